"""In a file separated by commas, a decimal comma pushes the end of a row into a column that nobody reads."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError

_FOR_WORDS = re.compile(r"note|comment|remark|descr|text|info|bemerk|kommentar|^\W*$", re.IGNORECASE)
_WHOLE = re.compile(r"[-+]?\d+")
_NUMBER = re.compile(r"[-+]?[\d.]+([eE][-+]?\d+)?")


class Spills:
    """Watches the column after the last used one. A number is out of place there if the column is one for words."""

    def __init__(self, titles: Sequence[str], used: Sequence[int]) -> None:
        self._column = max(used, default=len(titles)) + 1
        self._title = titles[self._column].strip() if self._column < len(titles) else None
        self._for_words = self._title is not None and bool(_FOR_WORDS.search(self._title))
        self._suspect: str | None = None

    def possible(self, cells: NDArray[np.float64]) -> bool:
        """For a block of plain numbers."""
        return self._for_words and bool(np.any(cells[:, : self._column] % 1 == 0))

    def watch(self, rows: Sequence[tuple[int, list[str]]]) -> None:
        for line, cells in rows if self._title is not None else ():
            cells = [cell.strip() for cell in cells[: self._column + 1]]
            if not _NUMBER.fullmatch(cells[-1]):
                self._for_words = True
            elif self._suspect is None:
                pairs = [f"{a},{b}" for a, b in pairwise(cells) if _WHOLE.fullmatch(a) and b.isdigit()]
                self._suspect = f"line {line}: {pairs[-1]}" if pairs else None

    def finish(self) -> None:
        if self._suspect and self._for_words:
            raise InputError(
                f"{self._suspect} could be one number with a decimal comma, which spills into the column "
                f"{self._title or self._column + 1}",
                hint="Write decimals with a point, or separate the columns by semicolons. If the row is right, give "
                'the file as { file = "...", decimal = "." }.',
            )
