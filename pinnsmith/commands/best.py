"""pinnsmith best"""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from pinnsmith.commands import shared
from study.options import Storage


def best(
    out: Annotated[Path, typer.Option(help="The directory for the model, its recipe, result.json and report.html.")],
    study: Annotated[str | None, typer.Option(help="Needed only where several studies are stored.")] = None,
    storage: Storage = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Write a study's winning model as `solve` would, with a recipe file that `solve --recipe` takes.

    Example: pinnsmith best --out winner
    """
    from solvers.io.atomic import check_writable
    from study.store.storage import find_study, open_storage
    from study.winner import stored_winner

    check_writable(out, overwrite)
    database = open_storage(storage)
    winner = stored_winner(database, find_study(database, study))

    from pinnsmith.pages.solution import write_solution
    from solvers.model.model import Model
    from solvers.solution import Solution

    solution = Solution.assess(Model.from_bytes(winner.model), winner.history, winner.recipe, winner.facts)
    write_solution(solution, out, overwrite)
    if as_json:
        print(json.dumps(solution.result, indent=2))
        return
    print(winner.description)
    print(f"Its model is {'' if solution.result['trusted'] else 'NOT '}trusted, and is in {out}.")
    print(f"To train it for longer: pinnsmith solve PROBLEM --recipe {shlex.quote(str(out / 'recipe.toml'))} --out DIR")
