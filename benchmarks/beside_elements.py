"""CPU seconds to each linear engineering case's target: pinnsmith beside scikit-fem, in turns on one core.

python -m benchmarks.beside_elements

Finite elements count only the one grid and degree that get there soonest, with assembly and the solve. pinnsmith counts
reading the file and every pass. Both are warm: imports and a first run are done.
"""

import time
import tomllib
from collections.abc import Callable
from itertools import count
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.elements import CASES, solved
from benchmarks.runs import pin
from solvers.compute.device import limited_threads
from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train

FOLDER = Path(__file__).with_name("problems") / "engineering"
Meets = Callable[[Callable], bool]


def ours(name: str, meets: Meets) -> float:
    origin, times = time.process_time(), [np.inf]

    def watch(_: object, model: Callable) -> bool:
        nonlocal origin
        paused = time.process_time()
        if met := meets(model().values):
            times.append(paused - origin)
        origin += time.process_time() - paused
        return met

    with limited_threads(1):
        train(load_problem(FOLDER / f"{name}.toml"), Recipe(), Budget(seconds=60), watch=watch)
    return times[-1]


def theirs(name: str, meets: Meets) -> float:
    best = 3.0
    for degree in (4, 3, 2) if len(CASES[name].breaks) == 2 else (2,):
        for step in count():
            began, field = time.process_time(), solved(CASES[name], int(np.ceil(1.2**step)), degree)
            if (seconds := time.process_time() - began) > best or meets(field):
                best = min(best, seconds)
                break
    return best


def main() -> None:
    pin(0)
    targets = tomllib.loads((FOLDER / "targets.toml").read_text())
    for name, case in CASES.items():
        points, right = np.split(pd.read_csv(FOLDER / f"{name}.expected.csv").to_numpy(), [len(case.breaks)], axis=1)

        def meets(field: Callable, points=points, right=right, target=targets[name]["error"]) -> bool:
            return bool((np.sqrt(np.mean((field(points) - right) ** 2, axis=0)) < target * right.std(axis=0)).all())

        own, other = min(ours(name, meets) for _ in range(3)), theirs(name, meets)
        print(f"| `{name}` | {targets[name]['error']:g} | {own:.2g} | {other:.2g} | {own / other:.1f} |", flush=True)


if __name__ == "__main__":
    main()
