"""A solution as Python's users get it: one that can also be saved and drawn."""

from pathlib import Path

from pinnsmith.api.destination import destination
from solvers import solution


class Solution(solution.Solution):
    def save(self, directory: str | Path, overwrite: bool = False) -> None:
        """Write what `solve` writes to `out`, for `pinnsmith.load` and the commands."""
        with destination(directory, overwrite) as target:
            target.write(self, target.path)
