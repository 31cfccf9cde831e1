"""`pinnsmith.solve` and `pinnsmith.load`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

from solvers.errors import InputError
from solvers.io.atomic import check_writable
from solvers.problem.load import load_problem
from solvers.problem.problem import Problem
from solvers.progress import Budget
from solvers.recipe import Recipe, load_recipe

if TYPE_CHECKING:
    from solvers.solution import Solution


def solve(
    problem: str | Path | Problem,
    out: str | Path | None = None,
    *,
    recipe: str | Path | Recipe = "auto",
    seconds: float | None = None,
    budget: float | None = None,
    tol: float | None = None,
    seed: int = 0,
    threads: int | None = None,
    device: str = "auto",
    overwrite: bool = False,
    progress: bool = False,
) -> "Solution":
    """Train one PINN and judge it. With `out`, also write the model, result.json and report.html there.

    Training ends after `seconds`, after `budget` units of counted work, or once the estimated error is under `tol`,
    whichever comes first. With neither of the first two, it takes at most 50 s.
    """
    for name, value in {"seconds": seconds, "budget": budget, "tol": tol, "threads": threads}.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"it must be a positive number, not {value}", key=name)
    if seed < 0:
        raise InputError(f"it must not be negative, and is {seed}", key="seed")
    problem, recipe = load_problem(problem), load_recipe(recipe)
    if out is not None:
        check_writable(out, overwrite)

    # Only now, so that bad input is refused before torch has loaded.
    from pinnsmith.terminal.training import training_display
    from solvers.compute.device import limited_threads
    from solvers.solution import Solution
    from solvers.training.train import train

    with limited_threads(threads):
        with training_display(quiet=not progress) as watch:
            run = train(problem, recipe, Budget(budget, seconds, tol), seed=seed, device=device, watch=watch)
        facts = {"status": run.status, "seconds": run.seconds, "work": run.work, "seed": seed}
        solution = Solution.assess(run.model, run.history, recipe, facts, seconds and seconds / 4, run.estimate)
    if out is not None:
        from pinnsmith.pages.output import write_solution

        write_solution(solution, out, overwrite)
    return solution


def load(directory: str | Path) -> "Solution":
    """The solution that `solve` or `best` wrote to a directory."""
    from solvers.solution import Solution

    return Solution.load(directory)
