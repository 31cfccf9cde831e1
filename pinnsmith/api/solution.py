"""A solution as Python's users get it: one that can also be saved and drawn."""

from pathlib import Path
from typing import TYPE_CHECKING

from pinnsmith.api.destination import destination
from solvers import solution
from solvers.errors import InputError

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Solution(solution.Solution):
    def save(self, directory: str | Path, overwrite: bool = False) -> None:
        """Write what `solve` writes to `out`, for `pinnsmith.load` and the commands."""
        with destination(directory, overwrite) as target:
            target.write(self, target.path)

    def plot(self, picture: str = "solution") -> "Figure":
        """One of the page's pictures as a matplotlib figure, which a notebook shows and `savefig` writes."""
        from dashboards.picture import styled
        from pinnsmith.pages.solution import main_picture, pictures_of, views_of

        views = views_of(self)
        pictures = (
            {"solution": main_picture(views)}
            if picture == "solution"
            else pictures_of(self, views) | {"residual": views.residual()}
        )
        if not isinstance(picture, str) or picture not in pictures:
            raise InputError(f"there is no picture {picture!r:.60}", hint=f"This solution has {', '.join(pictures)}.")
        with styled():
            return pictures[picture].draw()

    def _repr_html_(self) -> str:
        from pinnsmith.pages.solution import notebook_view

        return notebook_view(self)
