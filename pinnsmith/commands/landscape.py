"""pinnsmith landscape"""

from pathlib import Path
from typing import Annotated

import typer

from pinnsmith import defaults
from pinnsmith.commands import shared


def landscape(
    problem: Annotated[str, typer.Argument(help="A problem file, or the name of a built-in problem.")],
    out: Annotated[Path, typer.Option(help="The directory for a page, the figure as PNG and PDF, and its numbers.")],
    recipe: Annotated[
        str, typer.Option(help="A built-in recipe or a recipe file, for the network and Adam.")
    ] = "hybrid",
    budget: shared.Budget = defaults.BUDGET,
    seed: Annotated[int, typer.Option(help="For the first weights and the points.")] = 0,
    device: shared.Device = "auto",
    overwrite: shared.Overwrite = False,
) -> None:
    """Draw a slice of the loss where Adam stalls, with the paths of Adam and of the rescue.

    Example: pinnsmith landscape allen-cahn --out landscape
    """
    from solvers.io.atomic import check_writable, write_directory
    from solvers.problem.load import load_problem
    from solvers.progress import Budget
    from solvers.recipe import load_recipe

    defaults.check_limits(budget=budget, seed=seed)
    check_writable(out, overwrite)
    loaded, chosen = load_problem(problem), load_recipe(recipe)
    with shared.guarded(resumable=False):
        from pinnsmith.pages.landscape import landscape_files
        from solvers.training.landscape import landscape as slice_loss

        typer.echo(f"Training with {budget:g} units of work, then measuring the slice.", err=True)
        found = slice_loss(loaded, chosen, Budget(work=budget), seed, device)
        facts = {"recipe": recipe, "budget": f"{budget:g} units of work", "seed": str(seed)}
        write_directory(out, landscape_files(loaded.name, found, facts), overwrite)
    print(out / "index.html")
