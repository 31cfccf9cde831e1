"""Tables of numbers, as people and spreadsheets save them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError
from solvers.io.numbers import MISSING, Numbers
from solvers.io.spelling import plain

HEADER_WITHIN = 100
BLOCK = 20_000

_COMMENT = re.compile(r"#(?!N/A|[A-Z/0]+[!?]|#+\d)|```")  # but not a spreadsheet's #DIV/0! or ####


def read_table(
    lines: Iterable[str], required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[tuple[NDArray[np.int_], NDArray[np.float64]]]:
    """Blocks of rows: their line numbers, and the named columns in the order asked for. A missing value is NaN."""
    lines = iter(lines)
    head = list(islice(lines, HEADER_WITHIN))
    names = [*required, *optional]
    start, separator, header, columns = _find_header(head, names, len(required))
    body, read, empty = chain(head[start + 1 :], lines), start + 1, True
    # A plain file is read several times faster by numpy. From the first block that is not plain, cells go one by one.
    while (block := list(islice(body, BLOCK))) and (cells := _plain(block, separator, len(header))) is not None:
        table = np.full((len(block), len(names)), np.nan)
        table[:, list(columns)] = cells[:, list(columns.values())]
        yield read + 1 + np.arange(len(block)), table
        read, empty = read + len(block), False

    numbers, rows = Numbers(separator), _rows(chain(block, body), separator, read, header)
    first = list(islice(rows, 1))
    if not (empty and first and _holds_units([first[0][1][column] for column in columns.values()])):
        rows = chain(first, rows)
    while some := list(islice(rows, BLOCK)):
        places = np.array([line for line, _ in some])
        table = np.full((len(some), len(names)), np.nan)
        for index, column in columns.items():
            table[:, index] = numbers.column([cells[column] for _, cells in some], places, names[index])
        used = ~np.isnan(table).all(axis=1) if optional else np.ones(len(some), dtype=bool)
        gaps = np.argwhere(np.isnan(table[:, : len(required)]) & used[:, None])
        if len(gaps):
            raise InputError(f"line {places[gaps[0, 0]]}: {names[gaps[0, 1]]} is missing")
        empty = False
        yield places[used], table[used]
    numbers.finish()
    if empty:
        raise InputError("it has no rows below its header")


def _plain(lines: list[str], separator: str, width: int) -> NDArray[np.float64] | None:
    """The lines' numbers, if they hold nothing but finite numbers and commas."""
    if separator != "," or not lines[0].strip():
        return None
    try:
        cells = np.loadtxt(lines, delimiter=",", comments=None, ndmin=2)
    except ValueError:
        return None
    return cells if cells.shape == (len(lines), width) and np.isfinite(cells).all() else None


def _split(lines: Iterable[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows, each with the number of lines read so far."""
    if separator == " ":
        return enumerate((line.split() for line in lines), 1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    return ((reader.line_num, cells) for cells in reader)


def _find_header(head: list[str], names: list[str], required: int) -> tuple[int, str, list[str], dict[int, int]]:
    """The line that names the most columns, with its separator, its cells and the column of each name."""
    found = []
    for start, line in enumerate(head):
        for separator in ",;\t| " if names[0].lower() in plain(line).lower() else ():
            try:
                _, cells = next(_split([line.lstrip("#% ")], separator), (0, []))
            except csv.Error:
                continue
            matches = [_matches(name, cells, names) for name in names]
            if all(matches[:required]):
                unsplit = len(cells) == 1 or separator == " "
                found.append(((-sum(map(bool, matches)), unsplit, start), separator, cells, matches))
    if not found:
        raise InputError(
            f"no header names the column{'s' * (required > 1)} {', '.join(names[:required])}",
            hint=f"Start the file with a line like: {','.join(names)}",
        )
    (_, _, start), separator, cells, matches = min(found, key=lambda candidate: candidate[0])
    for name, columns in zip(names, matches, strict=True):
        if len(columns) > 1:
            raise InputError(f"line {start + 1}: two columns are named {name}")
    # In a table of one column, a comma can only be part of a number.
    return start, ";" if len(cells) == 1 else separator, cells, {i: m[0] for i, m in enumerate(matches) if m}


def _matches(name: str, cells: list[str], names: list[str]) -> list[int]:
    """Units in brackets are passed over, and so is letter case unless it tells two names apart, as in t and T."""
    titles = [re.split(r"[(\[]", plain(cell[:200]))[0].strip(" \t\"'") for cell in cells]
    exact = [index for index, title in enumerate(titles) if title == name]
    if exact or sum(other.lower() == name.lower() for other in names) > 1:
        return exact
    return [index for index, title in enumerate(titles) if title.lower() == name.lower()]


def _holds_units(cells: list[str]) -> bool:
    """Whether the row below the header is one such as s, K, m/s2."""
    return not any(re.match(r"#|\W*\d(?!\s*/)", cell) for cell in cells) and any(
        cell.strip().lower() not in MISSING and "inf" not in cell.lower() for cell in cells
    )


def _rows(lines: Iterable[str], separator: str, skipped: int, header: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Rows as wide as the header, without empty ones, comments and repeats of the header."""
    line, width = skipped, len(header)
    try:
        for read, cells in _split(lines, separator):
            line = skipped + read
            joined = "".join(cells).strip()
            if not joined or cells == header or _COMMENT.match(joined):
                continue
            if len(cells) != width:
                if "".join(cells[width:]).strip() or (separator == " " and len(cells) < width):
                    hint = "With decimal commas, separate the columns by semicolons." if separator == "," else None
                    raise InputError(f"line {line} has {len(cells)} cells and the header has {width}", hint=hint)
                cells += [""] * (width - len(cells))
            yield line, cells
    except csv.Error as error:
        raise InputError(f"line {line + 1}: {error}", hint="Look for a stray quotation mark.") from None
