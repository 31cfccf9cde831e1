"""pinnsmith compare"""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from pinnsmith import defaults
from pinnsmith.commands import shared


def compare(
    problem: Annotated[str, typer.Argument(help="A problem file, or the name of a built-in problem.")],
    recipes: Annotated[str, typer.Option(metavar="A,B,C", help="Names or files. Times are relative to the first.")],
    seeds: Annotated[int, typer.Option(help="Runs of each recipe.")] = defaults.SEEDS,
    budget: shared.Budget = defaults.BUDGET,
    out: Annotated[Path | None, typer.Option(help="A directory for the table, the figures and a page.")] = None,
    overwrite: shared.Overwrite = False,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
    device: shared.Device = "auto",
    gpu_share: shared.GpuShare = None,
    as_json: shared.Json = False,
) -> None:
    """Train each recipe on each seed at equal work, and print medians, spreads and time ratios.

    Example: pinnsmith compare burgers --recipes adam,hybrid,auto --seeds 5 --out comparison
    """
    from solvers.io.atomic import check_writable, write_directory
    from worker.messages import Placement
    from worker.pool import Pool

    defaults.check_limits(seeds=seeds, budget=budget)
    if out is not None:
        check_writable(out, overwrite)
    with shared.guarded(resumable=False), Pool(Placement(ray, workers, device, gpu_share), defaults.GRACE) as pool:
        from pinnsmith.terminal.search import progress_display
        from solvers.problem.load import load_problem
        from study.objective import objective_for
        from worker.compare import compare_recipes, named_recipes

        loaded, named = load_problem(problem), named_recipes(recipes.split(","))
        with progress_display() as show:
            objective = objective_for(loaded, budget)
            comparison: dict[str, Any] = {"problem": loaded.name, "budget": budget, "scoring": objective.scoring}
            comparison |= compare_recipes(pool, objective, named, seeds, show)

    from pinnsmith.pages.comparison import comparison_files, comparison_table
    from study.comparison import details_of

    comparison["runs"] = [run | details_of(run, objective.reference) for run in comparison["runs"]]
    runs = [{key: run[key] for key in run if key not in ("history", "model")} for run in comparison["runs"]]
    plain = json.dumps(comparison | {"runs": runs}, indent=2)
    print(plain if as_json else comparison_table(comparison).text())
    if out is not None:
        write_directory(out, comparison_files(comparison) | {"comparison.json": plain.encode()}, overwrite)
