"""Which columns of a header hold the axes, the measured fields and their standard deviations."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from solvers.errors import InputError
from solvers.problem.reading.data.titles import Amount, Title, match, parse_title

_SIGMA = "(?i:sigma|sd|std|stdev|stddev)"


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    """The axis or unknown. For a standard deviation, the unknown that it is of, or nothing if it is of all."""
    unit: str = ""
    at: Mapping[str, Amount] = field(default_factory=dict)


@dataclass(frozen=True)
class Wanted:
    """What a problem looks for in a file."""

    axes: Sequence[str]
    unknowns: Sequence[str] = ()
    given: Sequence[str] = ()
    """The axes whose one value is stated outside the file."""
    lacking: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The axes that an unknown does not depend on."""


class Layout:
    def __init__(self, cells: Sequence[str], wanted: Wanted) -> None:
        self._wanted, self._names = wanted, [*wanted.axes, *wanted.unknowns]
        titles = dict(enumerate(parse_title(cell, wanted.axes) for cell in cells))
        placeless = {index: title for index, title in titles.items() if not title.at}
        self.axes = [column for name in wanted.axes for column in self._best(placeless, name)]
        free = [name for name in wanted.axes if name not in (*wanted.given, *(column.name for column in self.axes))]
        taken = {column.index for column in self.axes}
        rest = {index: self._sensor(cells[index], titles[index], free) for index in titles.keys() - taken}
        if _only_numbered(list(rest.values())):
            rest = {index: titles[index] for index in rest}
        self.values = [column for name in wanted.unknowns for column in self._best(rest, name)]
        taken |= {column.index for column in self.values}
        self.sigmas = [sigma for index in sorted(rest.keys() - taken) if (sigma := self._sigma(index, rest[index]))]
        self.missing = [
            name
            for name in free
            if not self.values or any(name not in (*c.at, *wanted.lacking.get(c.name, ())) for c in self.values)
        ]

    @property
    def columns(self) -> list[Column]:
        return [*self.axes, *self.values, *self.sigmas]

    def refuse_twins(self) -> None:
        for columns, kind in ((self.axes, ""), (self.values, ""), (self.sigmas, "sigma of ")):
            seen = set()
            for column in columns:
                if (key := (column.name, *sorted(column.at.items()))) in seen:
                    raise InputError(f"two columns are named {kind}{column.name}".removesuffix(" of "))
                seen.add(key)

    def sigma_of(self, value: Column) -> Column | None:
        """The column that names it most closely."""
        fitting = [s for s in self.sigmas if s.name in ("", value.name) and s.at in ({}, value.at)]
        return max(fitting, key=lambda sigma: (bool(sigma.at), bool(sigma.name)), default=None)

    def _sensor(self, cell: str, title: Title, free: Sequence[str]) -> Title:
        """A title that is no name by itself may hold a position."""
        if free and (title.name not in self._names or re.search(r"[(\[]\s*[-+.\d]", cell)):
            title = parse_title(cell, self._wanted.axes, free)
        alone = title.at and not title.name and len(self._wanted.unknowns) == 1
        return replace(title, name=self._wanted.unknowns[0]) if alone else title

    def _best(self, titles: Mapping[int, Title], name: str) -> list[Column]:
        found = [(fit, index) for index, title in sorted(titles.items()) if (fit := match(title, name, self._names))]
        closest = min((fit[0] for fit, _ in found), default=0)
        return [Column(i, name, fit[1], titles[i].at) for fit, i in found if fit[0] == closest or titles[i].at]

    def _sigma(self, index: int, title: Title) -> Column | None:
        for name in (*self._wanted.unknowns, "") if self.values else ():
            # In sigma(T) the bracket names the field, not the tesla.
            bracketed = name and title.unit.split(" ")[0] == name
            own = re.escape(name)
            pattern = f"{_SIGMA}[_ ]?{own}|{own}[_ ]{_SIGMA}" if name and not bracketed else _SIGMA
            if found := re.fullmatch(rf"(?:{pattern})(?:\s*/\s*(.+))?", title.name):
                unit = title.unit.removeprefix(name).strip() if bracketed else title.unit
                return Column(index, name, found[1] or unit, title.at)
        return None


def _only_numbered(titles: Sequence[Title]) -> bool:
    """Whether positions such as those of T1, T2 and T3 merely count the sensors."""
    placed = [title for title in titles if title.at]
    numbers = sorted({value for title in placed for value, _ in title.at.values()})
    return bool(placed) and all(title.numbered for title in placed) and numbers[-1] - numbers[0] < len(numbers)
