"""The files of [tables]: the last column is the value, and the others are the arguments."""

import re
from collections.abc import Mapping, Sequence
from itertools import chain, islice

import numpy as np

from solvers.errors import InputError
from solvers.io.table import HEADER_WITHIN, SEPARATORS, Header, Sheet, titles_of
from solvers.io.textfile import located
from solvers.io.units import is_celsius
from solvers.problem.algebra.laws import Law
from solvers.problem.problem import Array
from solvers.problem.reading.data.samples import text_of
from solvers.problem.reading.data.scales import ASSUMED, Scales, undeclared
from solvers.problem.reading.data.titles import match, parse_title, unit_in
from solvers.problem.reading.schema import ProblemFile, TableFile

MAX_ARGUMENTS = 3
MAX_ROWS = 1_000_000
_NUMBER = re.compile(r"\s*[-+−]?(\d[\d.,'’\s]*|[.,]\d+)([eE][-+]?\d+)?\s*")


def read_laws(file: ProblemFile, files: Mapping[str, str]) -> tuple[dict[str, Law], list[str]]:
    """The tables, and for each a line on how it was read."""
    laws, notes = {}, []
    for name, entry in file.tables.items():
        with located(key=f"tables.{name} {entry.key!r}"):
            laws[name], note = _read(name, entry, file, files)
            notes.append(note)
    return laws, notes


def _read(name: str, entry: TableFile, file: ProblemFile, files: Mapping[str, str]) -> tuple[Law, str]:
    text = text_of(entry.key, files)
    head = list(islice(text, HEADER_WITHIN))
    header, used = _header(head)
    sheet = Sheet(header, chain(head[header.line :], text), used)
    lines, rows = map(np.concatenate, zip(*(block[:2] for block in sheet.blocks(used, entry.decimal)), strict=True))
    titles, units = [header.titles[index].strip() for index in used], [sheet.units[index] for index in used]
    if header.line and len(titles) > 2 and all(_NUMBER.fullmatch(title) for title in titles[1:]):
        lines, rows = _unfolded(lines, rows, titles[1:])
        titles, units = [*re.split(r"\s*\\\s*", titles[0] + "\\")[:2], ""], [""] * 3
    if not 2 <= len(titles) <= MAX_ARGUMENTS + 1 or len(rows) > MAX_ROWS:
        raise InputError(
            f"it has {len(titles)} columns and {len(rows):,} rows",
            hint=f"A table has 1 to {MAX_ARGUMENTS} arguments, then the value, in up to {MAX_ROWS:,} rows.",
        )
    words = []
    for index, (title, unit) in enumerate(zip(titles, units, strict=True)):
        rows[:, index], word = _scaled(rows[:, index], title, unit, name if index == len(titles) - 1 else None, file)
        words.append(word or f"column {index + 1}")
    rows = _distinct(lines, rows)
    law = Law(name, rows[:, :-1], rows[:, -1], entry.between, [parse_title(title, ()).name for title in titles])
    law.verify()
    ranges = "; ".join(f"{word} from {low:g} to {high:g}" for word, (low, high) in zip(words, law.ranges, strict=False))
    kind = f"{len(rows):,} {'scattered ' * (law.breakpoints is None)}rows, {entry.between}"
    note = f"the table {name} gives {words[-1]} against {ranges} ({kind})"
    return law, note.replace(ASSUMED, "") + "; its units are taken to be the problem's" * (ASSUMED in note)


def _header(head: Sequence[str]) -> tuple[Header, list[int]]:
    """What stands above the first row of numbers, and the columns that hold numbers in it."""
    for start, line in enumerate(head):
        if line.lstrip().startswith(("#", "%")):
            continue
        # Commas come last, since they may be decimal ones.
        for separator in sorted(SEPARATORS, key=lambda mark: (mark in ", ", mark == " " and ", " in line, mark == ",")):
            cells = titles_of(line, separator)
            used = [index for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell)]
            if len(used) < 2:
                continue
            folded = used == list(range(1, len(cells))) and (not cells[0].strip() or "\\" in cells[0])
            if folded and not _starts_empty(head[start + 1 : start + 2], separator):
                return Header(start + 1, separator, cells), [0, *used]
            if not any(cell.strip() for cell in cells[: used[0]]) and used[-1] - used[0] < len(used):
                return _titled(head[:start], separator, len(cells), used), used
    raise InputError("it has no row of two or more numbers", hint="Write rows like T,k with the value last.")


def _starts_empty(lines: Sequence[str], separator: str) -> bool:
    return any(not (titles_of(line, separator) or [""])[0].strip() for line in lines)


def _titled(above: Sequence[str], separator: str, width: int, used: list[int]) -> Header:
    """The nearest line that has a title for each column, or the one before it if that one holds their units."""
    found = [
        Header(n, separator, titles_of(line, separator)) for n, line in enumerate(above, 1) if line.strip(" ,;\t\n")
    ]
    fitting = [h for h in found[-2:] if len(h.titles) > used[-1] and any(h.titles[index].strip() for index in used[1:])]
    if len(fitting) == 2 and not all(fitting[0].titles[index].strip() for index in used):
        return fitting[1]
    return fitting[0] if fitting else Header(len(above), separator, [""] * width)


def _unfolded(lines: Array, rows: Array, titles: Sequence[str]) -> tuple[Array, Array]:
    """A table of two arguments that has the first down its side and the second along its top."""
    across = [float(title.replace(",", ".").replace("−", "-")) for title in titles]
    first, second = np.meshgrid(rows[:, 0], across, indexing="ij")
    return np.repeat(lines, len(across)), np.column_stack([first.ravel(), second.ravel(), rows[:, 1:].ravel()])


def _scaled(values: Array, text: str, below: str, table: str | None, file: ProblemFile) -> tuple[Array, str]:
    """[units] may name the column, the axis or field that it stands for, or for the values the table itself."""
    title = parse_title(text, ())
    names = list(dict.fromkeys([*file.units, *file.domain, *file.fields, *filter(None, [table])]))
    fits = [(fit, name) for name in names if (fit := match(title, name, names))]
    if fits:
        (_, unit), name = min(fits)
    else:
        # Such as load/kW or load_kW.
        stem = re.split(r"\s*/|\s+in\s|_(?=[^_]*$)", title.name)[0]
        (_, unit), name = (fit, stem) if (fit := match(title, stem, [stem])) else ((0, title.unit), title.name)
    name, unit = table if table in file.units else name, unit or unit_in(below)
    if name not in file.units and unit and is_celsius(unit):
        raise undeclared(name, unit)
    scales = Scales(file.units)
    return scales.of(name, unit)(values), title.name + scales.words(name, unit)


def _distinct(lines: Array, rows: Array) -> Array:
    """Without rows that have no value, and without exact repeats."""
    lines, rows = lines[~np.isnan(rows[:, -1])], rows[~np.isnan(rows[:, -1])]
    if len(gaps := np.flatnonzero(np.isnan(rows).any(axis=1))):
        raise InputError(f"line {lines[gaps[0]]}: an argument is missing")
    rows, first = np.unique(rows, axis=0, return_index=True)
    if len(twins := np.flatnonzero(~np.diff(rows[:, :-1], axis=0).any(axis=1))):
        one, other = sorted(lines[first[twins[0] : twins[0] + 2]])
        hint = 'For steps, give each argument once and write { file = "...", between = "hold" }.'
        raise InputError(f"lines {one} and {other} give two values for the same argument", hint=hint)
    if len(rows) < 2:
        raise InputError("it needs at least two rows")
    return rows
