"""pinnsmith sweep"""

from pathlib import Path
from typing import Annotated

import typer

from pinnsmith.commands import shared

_UNTRUSTED = 3
_SET = "A constant's values: h=50,100,200, or h=50:200:4 for four from 50 to 200. May be repeated."


def sweep(
    problem: Annotated[str, typer.Argument(help="A problem file, or the name of a built-in problem.")],
    settings: Annotated[list[str], typer.Option("--set", metavar="NAME=A,B,C", help=_SET)],
    out: Annotated[Path, typer.Option(help="The directory for each case's solution, sweep.csv and index.html.")],
    recipe: Annotated[str, typer.Option(help="A built-in recipe, or a recipe file.")] = "auto",
    seconds: Annotated[float | None, typer.Option(help="The most wall time for training a case. Default: 50.")] = None,
    budget: Annotated[float | None, typer.Option(help="The most counted work for a case.")] = None,
    tol: Annotated[float | None, typer.Option(help="End a case once its estimated error is below this.")] = None,
    seed: Annotated[int, typer.Option(help="For the first weights and the points of every case.")] = 0,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Solve again the cases that are out of date.")] = False,
    workers: shared.Workers = None,
    ray: shared.Ray = None,
    device: shared.Device = "auto",
    gpu_share: shared.GpuShare = None,
    as_json: shared.Json = False,
) -> None:
    """Solve each combination of some constants' values, and tabulate and plot the outputs.

    The same command again resumes. The exit status is 3 if any case is not trusted.

    Example: pinnsmith sweep burgers --set nu=0.01,0.03,0.1 --tol 1e-4 --out viscosities
    """
    from pinnsmith.api.sweep import solved_cases
    from solvers.problem.overrides import parse_settings
    from worker.messages import Placement

    limits = {"seconds": seconds, "budget": budget, "tol": tol, "seed": seed}
    placement = Placement(ray, workers, device, gpu_share, mixed=True)
    with shared.guarded(resumable=True, kept="cases"):
        solved = solved_cases(problem, parse_settings(settings), out, recipe, limits, overwrite, placement)

    from pinnsmith.pages.sweep import sweep_table
    from study.sweep.directory import SUMMARY

    if as_json:
        print((out / SUMMARY).read_text())
    else:
        print(f"{sweep_table(solved).text()}\n\nThe table is {out / 'sweep.csv'}, and the page {out / 'index.html'}.")
    if not all(each.result["trusted"] for each in solved):
        raise typer.Exit(_UNTRUSTED)
