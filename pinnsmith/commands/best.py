"""pinnsmith best"""

import json
import shlex
from pathlib import Path
from typing import Annotated

import typer

from pinnsmith.commands import shared
from study.options import Storage

_CODE = "The file that defines the winner's network, where that is one of your own."


def best(
    out: Annotated[Path, typer.Option(help="The directory for the model, its recipe, result.json and report.html.")],
    study: Annotated[str | None, typer.Option(help="Needed only where several studies are stored.")] = None,
    storage: Storage = None,
    code: Annotated[list[Path] | None, typer.Option(metavar="FILE.py", help=_CODE)] = None,
    overwrite: shared.Overwrite = False,
    as_json: shared.Json = False,
) -> None:
    """Write a study's winning model as `solve` would, with a recipe file that `solve --recipe` takes.

    Example: pinnsmith best --out winner
    """
    from solvers.io.atomic import check_writable
    from study.store.storage import find_study, open_storage
    from study.winner import stored_winners

    check_writable(out, overwrite)
    database = open_storage(storage)
    winners = stored_winners(database, find_study(database, study))

    from pinnsmith.pages.solution import write_solution
    from solvers.model.model import Model
    from solvers.solution import Solution
    from solvers.user_code import read_code

    results = {}
    for problem, winner in winners.items():
        model = Model.from_bytes(winner.model, code=read_code(code or ()))
        solution = Solution.assess(model, winner.history, winner.recipe, winner.facts)
        write_solution(solution, out / problem, overwrite)
        results[problem] = solution.result
    if as_json:
        print(json.dumps(results.get("", results), indent=2))
        return
    print(winner.description)
    for problem, result in results.items():
        print(f"Its model is {'' if result['trusted'] else 'NOT '}trusted, and is in {out / problem}.")
    recipe = shlex.quote(str(out / problem / "recipe.toml"))
    print(f"To train it for longer: pinnsmith solve PROBLEM --recipe {recipe} --out DIR")
