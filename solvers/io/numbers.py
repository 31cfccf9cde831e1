"""Numbers as they stand in the cells of a table."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?"}
_SPACED = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ",."}


class Numbers:
    """Reads cells as numbers, and sees to it that a comma or a point means one thing throughout the file."""

    def __init__(self, separator: str) -> None:
        self._separator = separator
        self._certain: dict[str, str] = {}
        self._doubtful: dict[str, str] = {}

    def column(self, cells: list[str], lines: NDArray[np.int_], name: str) -> NDArray[np.float64]:
        text = "".join(cells)
        if self._separator == "," and "," not in text and "_" not in text:
            try:
                values = np.array(cells, dtype=float)
                if not np.isinf(values).any():
                    return values
            except ValueError:
                pass
        return np.array([self._cell(cell, line, name) for cell, line in zip(cells, lines.tolist(), strict=True)])

    def finish(self) -> None:
        marks = self._certain | self._doubtful
        mixed = "," in marks and "." in marks
        if mixed or ("," in self._doubtful and "," not in self._certain and self._separator != ";"):
            mark = next((mark for mark in marks if mark not in self._certain), ",")
            raise InputError(
                f"{marks[mark]} could hold a decimal mark or a thousands separator",
                hint="Save the file with one kind of decimal mark and no thousands separators.",
            )

    def _cell(self, cell: str, line: int, name: str) -> float:
        text = _SPACED.sub("", cell.strip().replace("−", "-"))
        if text.lower() in MISSING:
            return math.nan
        if "," in text and "." in text:
            decimal = max(",.", key=text.rfind)
            whole, _, fraction = text.rpartition(decimal)
            group = ",.".replace(decimal, "")
            if _GROUPED[group].fullmatch(whole):
                text = whole.replace(group, "") + decimal + fraction
        for mark in ",.":
            if mark in text:
                seen = self._doubtful if _GROUPED[mark].fullmatch(text) else self._certain
                if mark not in seen:
                    seen[mark] = f"line {line}: {cell.strip()!r}"
        try:
            value = float(text.replace(",", ".").replace("_", "?"))
        except ValueError:
            value = math.inf
        if math.isinf(value):
            hint = "Leave the cell empty if there is no value."
            raise InputError(f"line {line}: {cell.strip()[:40]!r} in column {name} is not a finite number", hint=hint)
        return value
