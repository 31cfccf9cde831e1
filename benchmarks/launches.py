"""What training asks of a GPU, counted on a pretend card: launches and waits. These are counts, and not timings.

python -m benchmarks.launches
"""

from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import BUILT_IN, Recipe
from solvers.training.train import train
from tests.support.pretend_card import PretendCard

RUNS = {
    "adam": ("burgers", BUILT_IN["adam"], 2.0),
    "lbfgs": ("burgers", BUILT_IN["lbfgs"], 2.0),
    "hybrid": ("burgers", BUILT_IN["hybrid"], 4.0),
    "gauss-newton": ("burgers", Recipe(march=False, grow=False), 1.0),
    "cells": ("burgers", Recipe(), 1.0),
    "cells, a flow": ("cavity", Recipe(), 3.0),
    "cells, three axes": ("cube", Recipe(), 3.0),
}
ITERATIONS_A_RECORD = {"adam": 10, "lbfgs": 20, "gauss-newton": 1}


def count(name: str) -> None:
    problem, recipe, work = RUNS[name]
    seen: list[tuple[int, int]] = []
    with PretendCard() as card:

        def watch(*_: object) -> None:
            seen.append((card.launches, card.waits))

        run = train(load_problem(problem), recipe, Budget(work=work), device="cuda", watch=watch)
    line = f"{name}: {card.launches / run.work:,.0f} launches and {card.waits / run.work:,.0f} waits a unit of work"
    if name in ITERATIONS_A_RECORD:
        iterations = ITERATIONS_A_RECORD[name] * (len(seen) - 1)
        launches, waits = ((last - first) / iterations for first, last in zip(seen[0], seen[-1], strict=True))
        line += f"; {launches:.0f} and {waits:.2f} an iteration, new points included"
    print(line, flush=True)


if __name__ == "__main__":
    for name in RUNS:
        count(name)
