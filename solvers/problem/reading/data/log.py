"""One file of measurements or points, with its columns named and in the problem's units."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.io.table import HEADER_WITHIN, Block, Header, Sheet, find_header
from solvers.io.times import is_time, seconds
from solvers.io.units import conversion
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.problem import Array, Problem
from solvers.problem.reading.data.layout import Column, Layout, Wanted
from solvers.problem.reading.data.scales import Scales
from solvers.problem.reading.data.titles import parse_title, unit_in
from solvers.problem.reading.schema import DataFile

Lines = NDArray[np.int_]


class Log:
    def __init__(self, text: Iterable[str], entry: DataFile, wanted: Wanted, problem: Problem, scales: Scales) -> None:
        self._entry, self._wanted, self._problem, self._scales = entry, wanted, problem, scales
        self._axes = {axis.name: axis for axis in problem.axes}
        text = iter(text)
        head = list(islice(text, HEADER_WITHIN))
        header = self._header(head)
        self._titles = [title.strip() for title in header.titles]
        self._layout = Layout(self._renamed(header.titles), wanted)
        try:
            self._layout.refuse_twins()
        except InputError as error:
            raise InputError(f"line {header.line}: {error.cause}") from None
        self._sheet = Sheet(header, chain(head[header.line :], text), [c.index for c in self._layout.columns])
        # COMSOL states the unit of its coordinates above the header.
        length = re.search(r"(?m)^%\s*Length unit[:,]\s*(\S+)", "".join(head[: header.line]))
        self._length_unit = length[1] if length else ""
        self._stamped = self._stamp_columns()
        self._origin = ""

    def coordinates(self) -> Iterator[tuple[Lines, dict[str, Array]]]:
        """For a file of points: block by block."""
        if self._stamped:
            raise InputError("its times are dates or clock times", hint="Give t in the problem's own unit.")
        columns = self._layout.axes
        for lines, numbers, _ in self._sheet.blocks([column.index for column in columns]):
            yield lines, {c.name: self._scaled(c, cells) for c, cells in zip(columns, numbers.T, strict=True)}

    def sensors(self) -> Iterator[tuple[Lines, dict[str, Array], Array, Array]]:
        """For each position that titles name, or else once: lines, coordinates, and [rows, unknowns] twice."""
        lines, read = self._whole()
        layout, unknowns = self._layout, self._wanted.unknowns
        shared = {column.name: self._scaled(column, read[column.index]) for column in layout.axes}
        for at in {str(sorted(column.at.items())): column.at for column in layout.values}.values():
            values, sigmas = np.full((2, len(lines), len(unknowns)), np.nan)
            for column in (column for column in layout.values if column.at == at):
                values[:, unknowns.index(column.name)] = self._scaled(column, read[column.index])
                sigmas[:, unknowns.index(column.name)] = self._sigmas(column, read, lines)
            own = {name: self._scales.of(name, unit)(np.array(value)) for name, (value, unit) in at.items()}
            yield lines, shared | own, values, sigmas

    def notes(self) -> Iterator[str]:
        layout = self._layout
        for column in (*layout.axes, *layout.values):
            where = ", ".join(f"{name} = {value:g} {unit}".strip() for name, (value, unit) in column.at.items())
            unit = self._scales.words(column.name, self._unit(column))
            since = f", counted from {self._origin}" * (column.index in self._stamped)
            yield f"column {self._titles[column.index]!r} is {column.name}{f' at {where}' * bool(where)}{unit}{since}"
        for sigma in layout.sigmas:
            of = dict.fromkeys(value.name for value in layout.values if layout.sigma_of(value) is sigma)
            yield f"column {self._titles[sigma.index]!r} is the standard deviation of {', '.join(of) or 'nothing'}"
        if left := [self._titles[index] for index in self._left()]:
            yield f"not used: {', '.join(map(repr, left))}"

    def _header(self, head: list[str]) -> Header:
        def count(cells: list[str], whole: bool = True) -> int:
            layout = Layout(self._renamed(cells), self._wanted)
            return 0 if whole and layout.missing else len(layout.columns)

        if (header := find_header(head, count)) is not None:
            titles = [title.strip() for title in header.titles]
            for title in self._entry.columns.keys() - {*titles, *(parse_title(t, ()).name for t in titles)}:
                raise InputError(f"line {header.line} has no column {title!r}", hint=did_you_mean(title, titles))
            return header
        closest = find_header(head, lambda cells: count(cells, whole=False))
        missing = Layout(self._renamed(closest.titles) if closest else [], self._wanted).missing
        names = [*self._wanted.axes, *self._wanted.unknowns]
        hint = f"Start the file with a line like: {','.join(names)}"
        if self._wanted.unknowns and closest and missing:
            title = closest.titles[-1].strip()[:40]
            place = ", ".join(f"{name} = {self._axes[name].high:g}" for name in missing)
            meaning = f'columns = {{ "{title}" = "{names[-1]} at {place}" }}'
            hint += f'. Or say what a column holds: {{ file = "...", {meaning} }}.'
        missing = missing or names
        raise InputError(f"no header names the column{'s' * (len(missing) > 1)} {', '.join(missing)}", hint=hint)

    def _renamed(self, cells: list[str]) -> list[str]:
        """With the meanings that the entry gives its columns. A title keeps its unit unless its meaning has one."""

        def renamed(cell: str) -> str:
            title = parse_title(cell, ())
            meaning = self._entry.columns.get(cell.strip(), self._entry.columns.get(title.name))
            if meaning is None:
                return cell
            own = parse_title(meaning, self._wanted.axes).unit
            return f"{meaning} [{title.unit}]" if meaning and title.unit and not own else meaning

        return list(map(renamed, cells)) if self._entry.columns else cells

    def _stamp_columns(self) -> list[int]:
        """The column of t if it holds dates or clock times, after a column of dates that goes with it."""
        first = self._sheet.first
        time = [column.index for column in self._layout.axes if column.name == "t"]
        if not (first and time and is_time(first[1][time[0]])):
            return []
        titles = [parse_title(title, ()).name.lower() for title in self._titles]
        return [i for i, title in enumerate(titles) if title == "date" and i != time[0]][:1] + time

    def _whole(self) -> tuple[Lines, dict[int, Array]]:
        numeric = [column.index for column in self._layout.columns if column.index not in self._stamped]
        namesakes = self._namesakes()
        blocks, stamps = [], []
        for block in self._sheet.blocks([*numeric, *namesakes], self._entry.decimal):
            if self._stamped:  # A row without a time counts only if it has a value.
                cells = [" ".join(row[index].strip() for index in self._stamped).strip() for _, row in block.rows]
                keep = np.array(list(map(bool, cells))) | np.isfinite(block.numbers).any(axis=1)
                stamps += [cell for cell, kept in zip(cells, keep, strict=True) if kept]
                block = Block(block.lines[keep], block.numbers[keep], [])
            blocks.append(block[:2])
        lines, numbers = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        read = dict(zip([*numeric, *namesakes], numbers.T, strict=True))
        for index, name in namesakes.items():
            _refuse_other_experiments(name, self._problem.constants[name], read[index])
        if self._stamped:
            (time,) = (column for column in self._layout.axes if column.name == "t")
            read[time.index], self._origin = seconds(stamps, lines, time.unit, self._entry.start)
            read[time.index] = read[time.index] + self._axes["t"].low / self._scales.of("t", "s").factor
        return lines, read

    def _left(self) -> list[int]:
        used = {*self._stamped, *(column.index for column in self._layout.columns)}
        return [index for index, title in enumerate(self._titles) if title and index not in used]

    def _namesakes(self) -> dict[int, str]:
        """Unused columns of numbers that are named after a constant."""
        first, titles = self._sheet.first, self._renamed(self._titles)
        numeric = [index for index in self._left() if first and re.match(r"\s*[-+.]?\d", first[1][index])]
        return {i: plain(titles[i]) for i in numeric if plain(titles[i]) in self._problem.constants}

    def _unit(self, column: Column) -> str:
        if column.index in self._stamped:
            return "s"
        in_space = column.name in (self._problem.axes[axis].name for axis in self._problem.space)
        return column.unit or unit_in(self._sheet.units[column.index]) or self._length_unit * in_space

    def _scaled(self, column: Column, values: Array) -> Array:
        return self._scales.of(column.name, self._unit(column), self._axes.get(column.name), values)(values)

    def _sigmas(self, column: Column, read: dict[int, Array], lines: Lines) -> Array:
        """Without a unit of its own, a standard deviation has that of its measurements."""
        sigma, values, unit = self._layout.sigma_of(column), read[column.index], self._unit(column)
        if sigma is None:
            return np.where(np.isnan(values), np.nan, self._entry.sigma or np.nan)
        sigmas, own = read[sigma.index], self._unit(replace(sigma, name="")) or unit
        if own == "%" != unit:
            sigmas, own = sigmas * np.abs(values) / 100, unit
        if len(bad := np.flatnonzero(np.isfinite(values) & ~(sigmas > 0))):
            raise InputError(f"line {lines[bad[0]]}: the standard deviation of {column.name} must be a positive number")
        factor = conversion(own, unit).factor if unit else 1.0
        return np.where(np.isnan(values), np.nan, sigmas * factor * self._scales.of(column.name, unit or own).factor)


def _refuse_other_experiments(name: str, value: float, column: Array) -> None:
    held = np.unique(column[np.isfinite(column)])
    if 2 * len(held) <= len(column) and not np.allclose(held, value, rtol=0.01, atol=0):
        shown = f"{held[0]:g}" + f" to {held[-1]:g}" * (len(held) > 1)
        raise InputError(
            f"its column {name} holds {shown}, and the problem's constant {name} is {value:g}",
            hint=f"For several experiments, give {name} a range in [domain]. To leave the column out, write "
            f'{{ file = "...", columns = {{ {name} = "" }} }}.',
        )
