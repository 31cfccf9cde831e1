"""The comparison of recipes, from Python."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinnsmith import defaults
from solvers.io.atomic import check_writable, write_directory
from worker.messages import Placement
from worker.pool import TRAINING, Pool

if TYPE_CHECKING:
    import pandas as pd

    from solvers.problem.load import Statement

_NOT_JSON = ("history", "model", "parts", "code")


def compare(
    problem: "Statement",
    recipes: str | Sequence[str | Path] | Mapping[str, Any],
    *,
    seeds: int = defaults.SEEDS,
    budget: float = defaults.BUDGET,
    constants: Mapping[str, float | str] | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    workers: int | None = None,
    ray: str | None = None,
    device: str = "auto",
    gpu_share: float | None = None,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Train each recipe on each seed at equal work. Returns a row for each recipe.

    `recipes` are names or files, or a dictionary from your own labels to recipes. The other arguments are the options
    of `pinnsmith compare`. The table's `attrs["comparison"]` holds all of comparison.json, with every run.
    """
    defaults.check_limits(seeds=seeds, budget=budget)
    if out is not None:
        check_writable(out, overwrite)
    with Pool(Placement(ray, workers, device, gpu_share), defaults.GRACE, preload=(TRAINING,)) as pool:
        from pinnsmith.terminal.search import progress_display
        from solvers.problem.load import load_problem
        from study.objective import check_models, objective_for
        from worker.compare import compare_recipes, named_recipes

        loaded, named = load_problem(problem, constants), named_recipes(recipes)
        check_models(loaded, named.values())
        with progress_display(quiet) as show:
            objective = objective_for(loaded, budget)
            comparison: dict[str, Any] = {"problem": loaded.name, "budget": float(budget), "scoring": objective.scoring}
            comparison |= compare_recipes(pool, objective, named, seeds, show)

    import pandas as pd

    from study.comparison import details_of

    for run in comparison["runs"]:
        run["code"] = named[run["recipe"]].code
        run |= details_of(run, objective.reference)
    runs = [{key: run[key] for key in run if key not in _NOT_JSON} for run in comparison["runs"]]
    plain = json.dumps(comparison | {"runs": runs}, indent=2)
    if out is not None:
        from pinnsmith.pages.comparison import comparison_files

        write_directory(out, comparison_files(comparison) | {"comparison.json": plain.encode()}, overwrite)
    table = pd.DataFrame(comparison["recipes"]).rename(columns={"name": "recipe"})
    table.attrs["comparison"] = json.loads(plain)
    return table
