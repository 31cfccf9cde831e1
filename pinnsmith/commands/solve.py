"""pinnsmith solve"""

import json
from pathlib import Path
from typing import Annotated

import typer

from pinnsmith.commands import shared

_UNTRUSTED = 3


def solve(
    problem: Annotated[str, typer.Argument(help="A problem file, or the name of a built-in problem.")],
    out: Annotated[Path, typer.Option(help="The directory for the model, result.json and report.html.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Override a constant. May be repeated.")
    ] = None,
    start: Annotated[Path | None, typer.Option("--from", metavar="DIR", help="Go on from a saved model.")] = None,
    recipe: Annotated[str, typer.Option(help="auto, hybrid, adam-lbfgs, adam, lbfgs, or a recipe file.")] = "auto",
    seconds: Annotated[float | None, typer.Option(help="The most wall time for training. Default: 50.")] = None,
    budget: Annotated[float | None, typer.Option(help="The most counted work; a seed reproduces such a run.")] = None,
    tol: Annotated[float | None, typer.Option(help="Stop once the estimated error is below this.")] = None,
    seed: Annotated[int, typer.Option(help="For the first weights and the points.")] = 0,
    threads: Annotated[int | None, typer.Option(help="CPU threads. By default, one for each core, up to 8.")] = None,
    device: shared.Device = "auto",
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Train one PINN and say how right it is. The exit status is 3 if the answer is not trusted.

    Example: pinnsmith solve burgers --out result --tol 1e-4
    """
    from pinnsmith.api import solve as solving
    from solvers.problem.overrides import parse_settings

    try:
        solution = solving.solve(
            problem,
            out,
            constants=parse_settings(settings) or None,
            start=start,
            recipe=recipe,
            seconds=seconds,
            budget=budget,
            tol=tol,
            seed=seed,
            threads=threads,
            device=device,
            overwrite=overwrite,
            progress=True,
        )
    except solving.Interrupted as interrupt:
        solution = interrupt.solution
    except KeyboardInterrupt:
        typer.echo("Stopped before the first step of training. Nothing was written.", err=True)
        raise typer.Exit(1) from None

    from pinnsmith.terminal.summary import summary

    print(json.dumps(solution.result, indent=2) if as_json else summary(solution))
    if not solution.trusted:
        raise typer.Exit(_UNTRUSTED)
