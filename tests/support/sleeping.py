"""A search whose trials sleep, for faults and scale: the whole service without torch.

    python -m tests.support.sleeping URL FOLDER --trials 20 --seconds 0.5

Each training first writes its process id to FOLDER/PID-SEED.began. If FOLDER/gate exists, it then waits halfway until
the file is gone. FOLDER/fault, which holds the name of a fault, makes trainings go wrong.
"""

import argparse
import math
import os
import random
import signal
import time
from dataclasses import dataclass
from pathlib import Path

from pinnsmith.commands.shared import guarded
from pinnsmith.defaults import GRACE
from pinnsmith.terminal.search import progress_display
from solvers.exits import exit_on_bad_input
from study.built_in_spaces import SPACES
from study.devices import SHARE_VARIABLE
from study.identity import ensure_study
from study.objective import Result
from study.plan import Plan, Timing
from study.store.location import resolve_url
from study.store.records import STEPS, Settings
from study.store.storage import find_study, open_storage
from study.trial import run_trial
from study.tuning import Tuning
from worker.messages import Placement
from worker.pool import Pool
from worker.search import run_search

NAME = "sleeping"
SETTINGS = Settings(NAME, "none", SPACES["hybrid"].as_json(), 1.0, 0, "exact")


def true_error(recipe, seed):
    return 1e-3 * (1 + math.log(recipe.weight_ratio / 10) ** 2) * random.Random(seed).uniform(1, 1.5)


@dataclass(frozen=True)
class Sleeper:
    folder: Path
    seconds: float = 0.0
    model_bytes: int = 1000
    prunable: bool = True

    def __call__(self, recipe, seed, device, checkpoint):
        (self.folder / f"{os.getpid()}-{seed}.began").touch()
        began, curve, status = time.monotonic(), [], "out of budget"
        for step in range(1, STEPS + 1):
            time.sleep(self.seconds / STEPS)
            while step == STEPS // 2 and (self.folder / "gate").exists():
                time.sleep(0.05)
            self._go_wrong()
            curve.append((step, true_error(recipe, seed) * STEPS / step))
            if step < STEPS and checkpoint(step, curve[-1][1]) and self.prunable:
                status = "stopped"
                break
        model = random.Random(seed).randbytes(self.model_bytes)
        return Result(curve[-1][1], status, step, time.monotonic() - began, curve, model=model)

    def doubts(self, model, code):
        return ["It only slept."]

    def _go_wrong(self):
        marker = self.folder / "fault"
        fault = marker.read_text() if marker.exists() else None
        if fault == "raise":
            raise RuntimeError("the trial is broken")
        if fault == "memory once":
            marker.unlink(missing_ok=True)
            bytearray(2**60)
        if fault == "die":
            os.kill(os.getpid(), signal.SIGKILL)


def tell_device(folder, worker, device):
    """A job that waits until one on another worker has begun."""
    (Path(folder) / f"{os.getpid()}.began").touch()
    while len(list(Path(folder).glob("*.began"))) < 2:
        time.sleep(0.1)
    return device, os.environ["CUDA_VISIBLE_DEVICES"], os.environ.get(SHARE_VARIABLE, "")


def plan_for(url, objective, trials, grace=GRACE):
    return Plan(resolve_url(url), NAME, Tuning(SPACES["hybrid"], objective), trials, seed=0, timing=Timing(grace))


def begin(url, objective, trials):
    """A study and a plan, for trials without Ray."""
    storage = open_storage(url, create=True)
    ensure_study(storage, NAME, SETTINGS)
    return plan_for(url, objective, trials), find_study(storage)


def fill(plan, name="worker"):
    for number in range(plan.trials):
        run_trial(plan, f"{name}-{number}", "cpu")


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("url")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--trials", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=0)
    parser.add_argument("--model-bytes", type=int, default=1000)
    parser.add_argument("--no-pruning", action="store_true")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--ray")
    parser.add_argument("--grace", type=int, default=GRACE)
    options = parser.parse_args()
    objective = Sleeper(options.folder.resolve(), options.seconds, options.model_bytes, not options.no_pruning)
    plan = plan_for(options.url, objective, options.trials, options.grace)
    placement = Placement(options.ray, options.workers)
    with (
        exit_on_bad_input(),
        guarded(resumable=True),
        progress_display() as show,
        Pool(placement, options.grace) as pool,
    ):
        run_search(plan, SETTINGS, pool, show)


if __name__ == "__main__":
    # Workers must find the objective under its module's name, not as __main__.
    from tests.support import sleeping

    sleeping.main()
