from typing import Annotated

import typer


def check(
    problem: Annotated[str, typer.Argument(help="A problem file, or the name of a built-in problem.")],
    settings: Annotated[
        list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Override a constant. May be repeated.")
    ] = None,
) -> None:
    """Print a problem as it was understood, or say what is wrong with it.

    Example: pinnsmith check burgers
    """
    from solvers.problem.describe import describe
    from solvers.problem.load import load_problem
    from solvers.problem.overrides import parse_settings

    print(describe(load_problem(problem, parse_settings(settings))))
