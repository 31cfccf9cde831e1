"""pinnsmith compare"""

import json
from pathlib import Path
from typing import Annotated

import typer

from pinnsmith import defaults
from pinnsmith.commands import shared


def compare(
    problem: Annotated[str, typer.Argument(help="A problem file, or the name of a built-in problem.")],
    recipes: Annotated[str, typer.Option(metavar="A,B,C", help="Names or files. Times are relative to the first.")],
    seeds: Annotated[int, typer.Option(help="Runs of each recipe.")] = defaults.SEEDS,
    budget: shared.Budget = defaults.BUDGET,
    settings: shared.Constants = None,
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
    from pinnsmith.api import compare as comparing
    from solvers.problem.overrides import parse_settings

    with shared.guarded(resumable=False):
        comparison = comparing.compare(
            problem,
            recipes,
            seeds=seeds,
            budget=budget,
            constants=parse_settings(settings),
            out=out,
            overwrite=overwrite,
            workers=workers,
            ray=ray,
            device=device,
            gpu_share=gpu_share,
        ).attrs["comparison"]

    from pinnsmith.pages.comparison import comparison_table

    print(json.dumps(comparison, indent=2) if as_json else comparison_table(comparison).text())
