"""A solution's directory: claimed before the work begins, and written so that no work and no input is lost."""

import json
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from solvers.errors import InputError
from solvers.exits import signals_held
from solvers.io.atomic import claimed, fill, same_file, spare_inputs
from solvers.layout import HISTORY, MODEL, PAGE, RECIPE, RESULT, path_of

if TYPE_CHECKING:
    from solvers.solution import Solution

UNFINISHED = "unfinished"


@dataclass(frozen=True)
class Destination:
    path: Path
    keeps_recipe: bool
    """The run's recipe is this directory's own recipe.toml, which then stays as its author wrote it."""

    def place(self, finished: bool) -> Path:
        """A run that was cut short does not take the place of a trusted answer."""
        with suppress(OSError, ValueError, LookupError, TypeError):
            if not finished and json.loads((self.path / RESULT).read_bytes())["trusted"]:
                return self.path / UNFINISHED
        return self.path

    def write(self, solution: "Solution", place: Path) -> None:
        """The model is safe on disk before the first picture is drawn."""
        with signals_held():
            from pinnsmith.pages.solution import plain_page, solution_page
            from solvers.assessment import failure

            files = {PAGE: plain_page(solution, "They have not been drawn.").encode()} | solution.files()
            try:
                kept = RECIPE if self.keeps_recipe and place == self.path else None
                fill(place, {name: content for name, content in files.items() if name != kept})
            except InputError as error:
                refuge = Path(tempfile.mkdtemp(prefix="pinnsmith-"))
                fill(refuge, files)
                raise InputError(error.cause, error.file, hint=f"The result was saved in {refuge} instead.") from None
        try:
            page = solution_page(solution)
        except Exception as error:
            page = plain_page(solution, failure("Drawing the page", error))
        fill(place, {PAGE: page.encode()})


@contextmanager
def destination(
    out: str | Path, overwrite: bool, inputs: Collection[Path] = (), recipe: Path | None = None
) -> Iterator[Destination]:
    """`inputs` are the other files that the run reads."""
    with claimed(path_of(out, "out"), overwrite) as path:
        keeps_recipe = recipe is not None and same_file(path / RECIPE, recipe)
        spare_inputs([path / name for name in (MODEL, RESULT, HISTORY, PAGE)], [*inputs, *filter(None, [recipe])])
        spare_inputs([path / RECIPE], inputs)
        if not keeps_recipe and _written_by_hand(path / RECIPE):
            hint = "Move it, give it as --recipe, or choose another --out."
            raise InputError("it is no part of an earlier result, so it is not replaced", path / RECIPE, hint=hint)
        yield Destination(path, keeps_recipe)


def _written_by_hand(recipe: Path) -> bool:
    return recipe.is_file() and not (recipe.with_name(MODEL).exists() and recipe.read_bytes().startswith(b"format = "))
