"""How busy many workers stay on one PostgreSQL, with sleeping trials, and what a trial costs the database.

python -m benchmarks.scale --workers 32 --seconds 10
"""

import argparse
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.harness import Bench, assert_whole, setbacks
from tests.support.postgres import Postgres


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workers", type=int, default=32)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=8, help="trials for each worker")
    options = parser.parse_args()
    count = options.workers * options.rounds
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres, Bench(Path(folder)) as bench:
        url = postgres.new_database("scale")
        bench.gate.touch()  # so that start-up is not measured
        sizes = f"--trials={count}", f"--workers={options.workers}", f"--seconds={options.seconds}"
        search = bench.sleeping(url, *sizes, "--no-pruning", "--model-bytes=100000", "--grace=60")
        while len(bench.began()) < options.workers:
            assert search.popen.poll() is None, search.err.read_text()
            time.sleep(1)
        server = psutil.Process(int((postgres.folder / "data" / "postmaster.pid").read_text().split()[0]))
        cpu_before, opened = _cpu_seconds(server), time.time()
        bench.gate.unlink()
        connections = 0
        while "reruns" not in search.err.read_text() and search.popen.poll() is None:
            (now,) = postgres.query("SELECT count(*) FROM pg_stat_activity WHERE datname = 'scale'")[0]
            connections = max(connections, now)
            time.sleep(2)
        cpu = _cpu_seconds(server) - cpu_before
        search.wait()
        trials = assert_whole(url, count)

    # From the time when every worker has finished its first trial until the last trial is handed out.
    start = max(trial.datetime_complete for trial in trials[: options.workers]).timestamp()
    end = trials[-1].datetime_start.timestamp()
    spans = [(trial.datetime_start.timestamp(), trial.datetime_complete.timestamp()) for trial in trials]
    slept = sum(options.seconds * max(0, min(b, end) - max(a, start)) / (b - a) for a, b in spans if a > opened)
    print(f"{options.workers} workers were {slept / (end - start) / options.workers:.1%} busy over {end - start:.0f} s")
    print(f"at most {connections} connections; {len(setbacks(trials))} attempts lost")
    print(f"PostgreSQL: {1000 * cpu / count:.0f} ms of CPU a trial")


def _cpu_seconds(server: psutil.Process) -> float:
    return sum(server.cpu_times()[:4]) + sum(sum(child.cpu_times()[:2]) for child in server.children())


if __name__ == "__main__":
    main()
