"""Tables of numbers, as people, spreadsheets and instruments save them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError
from solvers.io.numbers import MISSING, Numbers
from solvers.io.spills import Spills

HEADER_WITHIN = 100
BLOCK = 20_000
SEPARATORS = ",;\t| "

Row = tuple[int, list[str]]
"""A line's number and its cells."""

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#+\d)|```|%")  # but not a spreadsheet's #DIV/0! or ####
_CONTINUES = re.compile(r"[(\[@=/]|(at|in)$")
_UNFINISHED = re.compile(r"([@=,/]| at| in)$")


class Header(NamedTuple):
    line: int
    """Its number, from 1; 0 for a table that starts with its first row."""
    separator: str
    titles: list[str]


class Block(NamedTuple):
    lines: NDArray[np.int_]
    numbers: NDArray[np.float64]
    """[rows, columns asked for]; a missing value is NaN."""
    rows: list[Row]
    """The cells as text. Empty where the block held nothing but plain numbers."""


def find_header(head: Sequence[str], named: Callable[[list[str]], int]) -> Header | None:
    """The line in which `named` finds the most columns."""
    found = []
    for number, line in enumerate(head, 1):
        for separator in SEPARATORS if re.search(r"[^\W\deE]|\b[eE]", line) else ():
            titles = titles_of(line, separator)
            if count := named(titles):
                found.append(((-count, len(titles) == 1 or separator == " ", number), separator, titles))
    if not found:
        return None
    (_, _, number), separator, titles = min(found, key=lambda candidate: candidate[0])
    # In a table of one column, a comma can only be part of a number.
    return Header(number, "\t" if len(titles) == 1 else separator, titles)


def titles_of(line: str, separator: str) -> list[str]:
    """A header's cells. Brackets keep a title whole, and so does the shape of `T (K) @ t=1` between spaces."""
    try:
        _, cells = next(split([line.lstrip("#% ")], separator), (0, []))
    except csv.Error:
        return []
    titles: list[str] = []
    for cell in cells:
        last = titles[-1] if titles else ""
        unclosed = last.count("(") + last.count("[") > last.count(")") + last.count("]") and len(last) < 200
        if unclosed or (titles and separator == " " and (_CONTINUES.match(cell) or _UNFINISHED.search(last))):
            titles[-1] += separator + cell
        else:
            titles.append(cell)
    return titles


def split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        return enumerate((line.split() for line in lines), 1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    return ((reader.line_num, cells) for cells in reader)


class Sheet:
    """The rows below a header, read once and in blocks. `used` are the columns that matter."""

    def __init__(self, header: Header, below: Iterable[str], used: Sequence[int]) -> None:
        self.header, self._used = header, list(used)
        below = iter(below)
        self._start = list(islice(below, HEADER_WITHIN))
        self._read, self.units = header.line, [""] * len(header.titles)
        """What a row such as s, K, m/s2 below the header says of each column."""
        self.first = self._first()
        if self.first and _holds_units([self.first[1][column] for column in used]):
            line, self.units = self.first
            self._start, self._read = self._start[line - header.line :], line
            self.first = self._first()
        self._lines = chain(self._start, below)

    def rows(self) -> Iterator[Row]:
        return self._rows(self._lines)

    def blocks(self, columns: Sequence[int], decimal: str | None = None) -> Iterator[Block]:
        """The numbers in some columns. What is ambiguous is refused, at the latest after the last block."""
        (_, separator, titles), empty = self.header, True
        spills = Spills(titles, self._used if separator == "," and decimal != "." else ())
        # A plain file is read several times faster by numpy. From the first block that is not, cells go one by one.
        while (lines := list(islice(self._lines, BLOCK))) and (cells := _plain(lines, self.header)) is not None:
            if spills.possible(cells):
                spills.watch(list(self._rows(lines)))
            yield Block(self._read + 1 + np.arange(len(lines)), cells[:, list(columns)], [])
            self._read, empty = self._read + len(lines), False
        numbers, rows = Numbers(separator, decimal), self._rows(chain(lines, self._lines))
        while some := list(islice(rows, BLOCK)):
            spills.watch(some)
            places, table = np.array([line for line, _ in some]), np.empty((len(some), len(columns)))
            for index, column in enumerate(columns):
                table[:, index] = numbers.column([cells[column] for _, cells in some], places, titles[column].strip())
            empty = False
            yield Block(places, table, some)
        numbers.finish()
        spills.finish()
        if empty:
            raise InputError("it has no rows below its header")

    def _first(self) -> Row | None:
        """The first row with something in a column that matters."""
        rows = self._rows(self._start)
        return next((row for row in rows if any(row[1][i].strip().lower() not in MISSING for i in self._used)), None)

    def _rows(self, lines: Iterable[str]) -> Iterator[Row]:
        """Rows as wide as the header, without empty ones, comments and repeats of the header."""
        _, separator, titles = self.header
        skipped = line = self._read
        width = len(titles)
        try:
            for read, cells in split(lines, separator):
                line = skipped + read
                joined = "".join(cells).strip()
                if not joined or cells == titles or _COMMENT.match(joined):
                    continue
                if len(cells) != width:
                    if "".join(cells[width:]).strip() or (separator == " " and len(cells) < width):
                        hint = "With decimal commas, separate the columns by semicolons." if separator == "," else None
                        raise InputError(f"line {line} has {len(cells)} cells and the header has {width}", hint=hint)
                    cells += [""] * (width - len(cells))
                yield line, cells
        except csv.Error as error:
            raise InputError(f"line {line + 1}: {error}", hint="Look for a stray quotation mark.") from None


def _plain(lines: list[str], header: Header) -> NDArray[np.float64] | None:
    """The lines' numbers, if they hold nothing but finite numbers and commas."""
    if header.separator != "," or not lines[0].strip():
        return None
    try:
        cells = np.loadtxt(lines, delimiter=",", comments=None, ndmin=2)
    except ValueError:
        return None
    return cells if cells.shape == (len(lines), len(header.titles)) and np.isfinite(cells).all() else None


def _holds_units(cells: list[str]) -> bool:
    return not any(re.match(r"#|\W*\d(?!\s*/\s*\D)", cell) for cell in cells) and any(
        cell.strip().lower() not in MISSING and "inf" not in cell.lower() for cell in cells
    )
