"""Many short trials under seeded random faults. The study must end whole.

python -m benchmarks.soak --trials 500 --seed 0 [--sqlite]
"""

import argparse
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import psutil
from optuna.trial import FrozenTrial, TrialState

from tests.support.harness import Bench, assert_whole, setbacks, stored_trials
from tests.support.postgres import Postgres

GRACE = 10
FAULTS = {"kill worker": 6, "freeze worker": 2, "out of memory": 2, "outage": 3, "kill Ray": 1, "kill search": 1}
FAULTS |= {"Ctrl-C": 1, "SIGTERM": 1}


def soak(bench: Bench, url: str, postgres: Postgres | None, trials: int, workers: int, seed: int) -> None:
    chance, struck = random.Random(seed), Counter[str]()
    faults = {name: weight for name, weight in FAULTS.items() if postgres or name != "outage"}
    command = url, f"--trials={trials}", f"--workers={workers}", "--seconds=0.2", f"--grace={GRACE}"
    search = bench.sleeping(*command)
    finished: dict[int, FrozenTrial] = {}
    while search.popen.poll() != 0:
        if search.popen.returncode is not None:
            search.wait(search.popen.returncode)
            search = bench.sleeping(*command)
        strike_at = len(bench.began()) + chance.randint(5, 25)
        while len(bench.began()) < strike_at and search.popen.poll() is None:
            time.sleep(0.1)
        if search.popen.returncode is not None:
            assert search.popen.returncode == 0, search.err.read_text()
            continue
        finished = {trial.number: trial for trial in stored_trials(url) if trial.state.is_finished()} | finished
        (fault,) = chance.choices(list(faults), list(faults.values()))
        struck[fault] += 1
        print(f"{len(finished)} finished: {fault}", flush=True)
        with suppress(psutil.NoSuchProcess):
            if fault in ("kill worker", "freeze worker"):
                psutil.Process(bench.began()[-1]).send_signal(signal.SIGKILL if "kill" in fault else signal.SIGSTOP)
            elif fault == "out of memory":
                bench.fault.write_text("memory once")
            elif fault == "kill Ray":
                for raylet in search.named("raylet"):
                    raylet.kill()
            elif fault == "outage" and postgres:
                postgres.stop()
                time.sleep(chance.uniform(0, 1.5 * GRACE))
                postgres.start()
            else:
                search.popen.send_signal(
                    {"Ctrl-C": signal.SIGINT, "SIGTERM": signal.SIGTERM}.get(fault, signal.SIGKILL)
                )
                search.popen.wait(60)
    search.wait()
    failed = sum(trial.state == TrialState.FAIL for trial in stored_trials(url))
    whole = assert_whole(url, trials, failed)
    assert all(whole[number] == trial for number, trial in finished.items()), "a finished trial changed"
    print(f"{trials} trials, {failed} failed, {len(setbacks(whole))} attempts lost; faults: {dict(struck)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=500)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sqlite", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Postgres(durable=True) as postgres, Bench(Path(folder)) as bench:
        url = f"{folder}/soak.db" if options.sqlite else postgres.new_database()
        soak(bench, url, None if options.sqlite else postgres, options.trials, options.workers, options.seed)


if __name__ == "__main__":
    main()
