"""The cases of a sweep as jobs. Each is one `solve`, on a worker."""

import json
import math
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from pinnsmith import defaults
from pinnsmith.api.solve import solve
from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.layout import RESULT
from solvers.problem.load import Statement, load_problem, parse_problem
from solvers.problem.overrides import with_constants
from solvers.problem.problem import Source
from solvers.recipe import Recipe, load_recipe
from study.devices import DeviceRace
from study.identity import fingerprint
from study.sweep.directory import Directory
from study.sweep.grid import Case, Value, cases_of, grid_of
from study.sweep.table import Solved
from worker.messages import Progress, Show
from worker.pool import Pool
from worker.retries import run_batch


@dataclass(frozen=True)
class Sweep:
    source: Source
    grid: dict[str, list[Value]]
    recipe: Recipe
    limits: dict[str, Any]
    """Keyword arguments of `solve`."""
    with_pages: bool
    devices: DeviceRace = field(default_factory=DeviceRace)

    @classmethod
    def of(
        cls, problem: Statement, constants: Any, recipe: Any, limits: Mapping[str, Any], with_pages: bool
    ) -> "Sweep":
        """Checks the first case, and every value that is an expression. A later case may still turn out invalid."""
        given = {name: value for name, value in limits.items() if value is not None}
        defaults.check_limits(**given)
        grid = grid_of(constants)
        first = {name: values[0] for name, values in grid.items()}
        source = load_problem(problem, first).source
        for name, values in grid.items():
            for expression in (value for value in values[1:] if isinstance(value, str)):
                with located(key=f"--set {name}"):
                    parse_problem(with_constants(source, {name: expression}), check=False)
        plain = {name: int(value) if name == "seed" else float(value) for name, value in given.items()}
        return cls(source, grid, load_recipe(recipe), plain, with_pages)

    def __setstate__(self, state: dict[str, object]) -> None:
        """A worker loads torch as it starts, not within its first case's seconds."""
        import_module("pinnsmith.api.attempt")
        vars(self).update(state)

    def settings(self) -> object:
        """All that a case's answer depends on, beside its own values."""
        unset = with_constants(self.source, dict.fromkeys(self.grid, "swept"))
        recipe = self.recipe.model_dump(mode="json", exclude_defaults=True)
        return json.dumps([fingerprint(unset), recipe, dict(self.recipe.code), self.limits], sort_keys=True)

    def solve_all(self, pool: Pool, directory: Directory, show: Show) -> list[Solved]:
        """Each case is kept as it ends. One that cannot be solved gets a row with the cause, and is tried next time."""
        cases = cases_of(self.grid)
        earlier = ((index, case, directory.result(case)) for index, case in enumerate(cases))
        solved = {index: Solved(case, result, directory.place(case)) for index, case, result in earlier if result}
        waiting = [index for index in range(len(cases)) if index not in solved]
        if waiting:
            pool.start(self)
        show(Progress("cases", len(solved), len(cases)))
        for position, outcome in run_batch(pool, [partial(_solve_case, cases[index]) for index in waiting]):
            case = cases[index := waiting[position]]
            if isinstance(outcome.value, dict):
                solved[index] = Solved(case, directory.keep(case, outcome.value), directory.place(case))
            else:
                solved[index] = Solved.failed(case, str(outcome.value or outcome.failure))
            show(Progress("cases", len(solved), len(cases)))
        return [solved[index] for index in range(len(cases))]


def _solve_case(case: Case, sweep: Sweep, worker: str, device: str) -> dict[str, bytes] | str:
    """The solution's files, or why these values make no valid problem."""
    try:
        problem = parse_problem(with_constants(sweep.source, case))
        device = sweep.devices.choose(device, problem, sweep.recipe, sweep.limits.get("budget", math.inf))
        solution = solve(problem, recipe=sweep.recipe, threads=1, device=device, **sweep.limits)
    except InputError as error:
        return str(error)
    if not sweep.with_pages:
        return {RESULT: solution.files()[RESULT]}
    with tempfile.TemporaryDirectory() as folder:
        solution.save(folder)
        return {file.name: file.read_bytes() for file in Path(folder).iterdir()}
