"""What the service adds to real trainings: start-up, time a trial, memory, and the gain from a second worker.

python -m benchmarks.overhead [--workers 1 2]
"""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from study.store import records
from tests.support.harness import PINNSMITH, Bench, stored_trials


def measure(problem: str, space: str, workers: int, trials: int, budget: float) -> float:
    """Prints one line, and returns the units of work done an hour."""
    with tempfile.TemporaryDirectory() as folder, Bench(Path(folder)) as bench:
        began = time.time()
        sizes = f"--trials={trials}", f"--budget={budget}", f"--workers={workers}"
        search, peak = bench.start(PINNSMITH, "search", problem, f"--space={space}", *sizes), 0
        while search.popen.poll() is None:
            for process in search.family():
                with suppress(psutil.Error):
                    peak = max(peak, process.memory_info().rss)
            time.sleep(1)
        search.wait()
        done = stored_trials(f"{folder}/pinnsmith.db")

    # The first trial of each worker also loads torch.
    warm = done[workers:]
    training = sum(trial.user_attrs[records.SECONDS] for trial in warm)
    first_step = done[0].datetime_complete.timestamp() - done[0].user_attrs[records.SECONDS] - began
    start, end = max(trial.datetime_complete for trial in done[:workers]), done[-1].datetime_start
    idle = sum((t.datetime_complete - t.datetime_start).total_seconds() for t in warm) - training
    covered = [max(0, (min(t.datetime_complete, end) - max(t.datetime_start, start)).total_seconds()) for t in warm]
    between = workers * (end - start).total_seconds() - sum(covered)
    work = sum(t.user_attrs[records.WORK] * c / t.duration.total_seconds() for t, c in zip(warm, covered, strict=True))
    print(
        f"{workers} workers: first trial claimed after {done[0].datetime_start.timestamp() - began:.1f} s and training "
        f"after {first_step:.1f} s; {(idle + between) / len(warm):.2f} s a trial outside training; "
        f"{training / sum(t.user_attrs[records.WORK] for t in warm):.2f} s a unit of work, scoring included; "
        f"largest process {peak / 2**20:.0f} MB",
        flush=True,
    )
    return 3600 * work / (end - start).total_seconds()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--problem", default="allen-cahn")
    parser.add_argument("--space", default="hybrid")
    parser.add_argument("--workers", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--trials", type=int, default=16)
    parser.add_argument("--budget", type=float, default=4)
    options = parser.parse_args()
    rates = [measure(options.problem, options.space, n, options.trials, options.budget) for n in options.workers]
    for workers, rate in zip(options.workers, rates, strict=True):
        print(f"{workers} workers: {rate:.0f} units of work an hour, {rate / rates[0]:.2f} times the first")


if __name__ == "__main__":
    main()
