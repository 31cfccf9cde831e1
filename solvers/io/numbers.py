"""Numbers as they stand in the cells of a table."""

import math
import re

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError

MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "?"}
_SPACED = re.compile(r"(?<=\d)[ \u00a0\u202f'’](?=\d{3}(?!\d))")
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:\{mark}\d{{3}})+") for mark in ",."}
_HUNDREDS = re.compile(r"[-+]?[1-9]\d\d")


class Numbers:
    """Reads cells as numbers, and sees to it that a comma or a point means one thing throughout the file."""

    def __init__(self, separator: str, decimal: str | None = None) -> None:
        self._separator, self._decimal = separator, decimal
        self._certain: dict[str, str] = {}
        self._doubtful: dict[str, str] = {}
        # A column with both 987 and 1.234 looks like one that counts past a thousand.
        self._with_hundreds: set[str] = set()
        self._with_groups: set[str] = set()

    def column(self, cells: list[str], lines: NDArray[np.int_], name: str) -> NDArray[np.float64]:
        text = "".join(cells)
        if self._separator == "," and "," not in text and "_" not in text and self._decimal != ",":
            try:
                values = np.array(cells, dtype=float)
                if not np.isinf(values).any():
                    return values
            except ValueError:
                pass
        return np.array([self._cell(cell, line, name) for cell, line in zip(cells, lines.tolist(), strict=True)])

    def finish(self) -> None:
        marks = self._certain | self._doubtful
        unsure = [mark for mark in marks if mark not in self._certain]
        # Semicolons go with decimal commas, and other separators with decimal points.
        unusual = "." if self._separator == ";" else ","
        counting = self._separator != "," and self._with_hundreds & self._with_groups
        if not self._decimal and (len(marks) > 1 or unusual in unsure or (unsure and counting)):
            raise InputError(
                f"{marks[(unsure or [','])[0]]} could hold a decimal mark or a thousands separator",
                hint="Save the file with one kind of decimal mark and no thousands separators, or name the mark: "
                '{ file = "...", decimal = "." }.',
            )

    def _cell(self, cell: str, line: int, name: str) -> float:
        text = _SPACED.sub("", cell.strip().replace("−", "-"))
        if text.lower() in MISSING:
            return math.nan
        if self._decimal or ("," in text and "." in text):
            decimal = self._decimal or max(",.", key=text.rfind)
            whole, mark, fraction = text.partition(decimal)
            group = ",.".replace(decimal, "")
            text = whole.replace(group, "" if _GROUPED[group].fullmatch(whole) else "?") + mark + fraction
        for mark in ",.":
            if mark in text:
                grouped = _GROUPED[mark].fullmatch(text)
                seen = self._doubtful if grouped else self._certain
                if mark not in seen:
                    seen[mark] = f"line {line}: {cell.strip()!r}"
                if grouped:
                    self._with_groups.add(name)
        if _HUNDREDS.fullmatch(text):
            self._with_hundreds.add(name)
        try:
            value = float(text.replace(",", ".").replace("_", "?"))
        except ValueError:
            value = math.inf
        if math.isinf(value):
            hint = "Leave the cell empty if there is no value, and put a unit in the header."
            raise InputError(f"line {line}: {cell.strip()[:40]!r} in column {name} is not a finite number", hint=hint)
        return value
