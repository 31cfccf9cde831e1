"""`pinnsmith.solve` and `pinnsmith.load`."""

import math
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pinnsmith.api.destination import destination
from pinnsmith.pages.results import remarks_of
from solvers.errors import InputError
from solvers.exits import signals_interrupt
from solvers.layout import path_of
from solvers.problem.load import Statement, input_files, load_problem
from solvers.problem.problem import Problem
from solvers.progress import Budget
from solvers.recipe import BUILT_IN, Recipe, load_recipe

if TYPE_CHECKING:
    from pinnsmith.api.solution import Solution
    from solvers.model.model import Model


class Interrupted(KeyboardInterrupt):
    """Ctrl-C or SIGTERM, raised again once the best model so far is safe."""

    def __init__(self, solution: "Solution") -> None:
        saved = f", and in {solution.directory}" if solution.directory else " (in a notebook, sys.last_value.solution)"
        super().__init__(f"The best model so far is in this exception's `solution`{saved}.")
        self.solution = solution


def solve(
    problem: Statement,
    out: str | Path | None = None,
    *,
    constants: Mapping[str, Any] | None = None,
    start: "str | Path | Solution | None" = None,
    recipe: str | Path | Recipe | Mapping[str, Any] = "auto",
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
    whichever comes first. With neither of the first two, it takes at most 50 s. `constants` override the problem's,
    and `start` is a solution, or its directory, to go on from.
    """
    limits = Budget(_positive("budget", budget), _positive("seconds", seconds), _positive("tol", tol))
    seed, threads = _whole("seed", seed, 0), None if threads is None else _whole("threads", threads, 1)
    for name, flag in {"overwrite": overwrite, "progress": progress}.items():
        if not isinstance(flag, int | np.bool_):
            raise InputError(f"it must be True or False, not {flag!r:.60}", key=name)

    with signals_interrupt(), ExitStack() as stack:
        loaded, chosen = load_problem(problem, constants), load_recipe(recipe)
        target = None
        if out is not None:
            target = stack.enter_context(destination(out, overwrite, input_files(problem), recipe_file(recipe)))
        for remark in remarks_of(loaded) if progress else ():
            print(f"Note: {remark}", file=sys.stderr)

        # Only now, so that bad input is refused before torch has loaded.
        from pinnsmith.api.attempt import Attempt
        from solvers.compute.device import limited_threads
        from solvers.training.train import train

        stack.enter_context(limited_threads(threads))
        first = None if start is None else _model_of(start, loaded, chosen)
        attempt = Attempt(chosen, seed, progress, str(problem) if isinstance(problem, str | Path) else None)
        solution = attempt.run(
            lambda watch: train(loaded, chosen, limits, seed=seed, device=device, watch=watch, start=first),
            limits.seconds and limits.seconds / 4,
        )
        try:
            if target:
                judged, place = solution, target.place(attempt.finished)
                solution = replace(judged, directory=place)
                target.write(judged, place)
        except KeyboardInterrupt:
            raise Interrupted(solution) from None
    if attempt.interrupted:
        raise Interrupted(solution)
    return solution


def load(directory: str | Path, code: str | Path | Sequence[str | Path] | None = None) -> "Solution":
    """The solution that `solve` or `best` wrote to a directory. `code` is the file of a network of your own."""
    from pinnsmith.api.solution import Solution

    return Solution.load(directory, code)


def recipe_file(recipe: object) -> Path | None:
    return Path(recipe) if isinstance(recipe, str | Path) and str(recipe).lower() not in BUILT_IN else None


def _model_of(start: object, problem: Problem, recipe: Recipe) -> "Model":
    """A network of the user's own is opened with the code that the recipe names."""
    from solvers.model.model import Model
    from solvers.solution import Solution
    from solvers.training.resuming import check_start

    solution = start if isinstance(start, Solution) else Solution.load(path_of(start, "start"))
    check_start(problem, solution.model)
    return Model.from_bytes(solution.model.to_bytes(), code=recipe.code) if recipe.code else solution.model


def _positive(name: str, value: object) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise InputError(f"it must be a positive number, not {value!r:.60}", key=name)
    return float(value)


def _whole(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"it must be a whole number from {least} up, not {value!r:.60}", key=name)
    return int(value)
