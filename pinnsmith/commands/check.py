from typing import Annotated

import typer


def check(problem: Annotated[str, typer.Argument(help="A problem file, or the name of a built-in problem.")]) -> None:
    """Print a problem as it was understood, or say what is wrong with it.

    Example: pinnsmith check burgers
    """
    from solvers.problem.describe import describe
    from solvers.problem.load import load_problem

    print(describe(load_problem(problem)))
