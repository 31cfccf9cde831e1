"""Gives a symbol to each integral, extreme and field at other coordinates, and keeps what it stands for."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal

import sympy

from solvers.errors import InputError
from solvers.problem.algebra import complexes
from solvers.problem.algebra.calculus import finish
from solvers.problem.algebra.symbols import axis_symbol, jets_in, nonlocal_symbol, nonlocals_in, varies_with
from solvers.problem.geometry.places import Patch
from solvers.problem.nonlocals import Aggregate, Elsewhere, Integral, Nonlocal
from solvers.problem.reading.fields import Fields
from solvers.problem.reading.places import with_normals

MAX_NONLOCALS = 500


class Gatherer:
    def __init__(self, axes: Sequence[str], fields: Fields) -> None:
        self.entries: list[Nonlocal] = []
        self.text = ""
        """The entry of the file that is being read."""
        self._axes, self._fields = list(axes), fields
        self._symbols: dict[object, sympy.Symbol] = {}

    def axes_of(self, *expressions: sympy.Expr) -> set[int]:
        """Those along which any of the expressions changes."""
        found = {axis for axis in range(len(self._axes)) if any(e.has(axis_symbol(axis)) for e in expressions)}
        found |= {axis for jet in jets_in(*expressions).values() for axis in self._fields.axes_of(jet.unknown)}
        return found.union(*map(varies_with, nonlocals_in(*expressions)))

    def within(self, *expressions: sympy.Expr) -> list[Nonlocal]:
        """The entries that the expressions use, directly or through others."""
        found = [self.entries[index] for index in nonlocals_in(*expressions).values()]
        return [*found, *(self.within(*(entry.operand for entry in found)) if found else ())]

    def elsewhere(self, operand: sympy.Expr, moved: dict[int, sympy.Expr]) -> sympy.Expr:
        """`moved` has the coordinates that differ from those of the point that asks."""
        moved = {axis: finish(complexes.real(value, "a coordinate")) for axis, value in moved.items()}

        def one(part: sympy.Expr) -> sympy.Expr:
            part = self._finished(part)
            if not jets_in(part) and not nonlocals_in(part):
                return part.xreplace({axis_symbol(axis): value for axis, value in moved.items()})
            at = tuple(moved.get(axis, axis_symbol(axis)) for axis in range(len(self._axes)))
            return self._symbol(Elsewhere("", part, at), self.axes_of(*(at[axis] for axis in self.axes_of(part))))

        return complexes.linear(one, operand)

    def integral(self, operand: sympy.Expr, variable: sympy.Symbol, low: sympy.Expr, high: sympy.Expr) -> sympy.Expr:
        low, high = (finish(complexes.real(end, "the end of an integral")) for end in (low, high))
        if jets_in(low, high) or nonlocals_in(low, high) or low.has(variable) or high.has(variable):
            raise InputError("the ends of an integral may use only axes and constants")

        def one(part: sympy.Expr) -> sympy.Expr:
            part = self._finished(part)
            return self._symbol(Integral("", part, variable, low, high), self.axes_of(part, low, high))

        return complexes.linear(one, operand)

    def aggregate(
        self, kind: Literal["integral", "mean", "max", "min"], operand: sympy.Expr, place: Patch
    ) -> sympy.Expr:
        def one(part: sympy.Expr) -> sympy.Expr:
            # A definition may be meant for another place than the region, so a normal is not refused here.
            part = self._finished(part)
            part = with_normals(part, place) if place.probe[1].any() else part
            space, varying = place.domain.space, self.axes_of(part)
            # What is the same all over space, as max(T) or a field of time alone, is gathered over time.
            timed = "t" in self._axes and not varying & set(space) and self._axes.index("t") in varying
            over = (self._axes.index("t"),) if timed and (kind != "integral" or not space) else space
            if not over:
                raise InputError(f"there is no axis of space or time for {kind}(...) to run over")
            where = place if over == space else Patch(place.domain, place.fixed)
            return self._symbol(Aggregate("", part, kind, where, over), varying - {*over, *place.fixed})

        if kind in ("max", "min"):
            return one(complexes.real(operand, f"what {kind} takes"))
        return complexes.linear(one, operand)

    def _finished(self, operand: sympy.Expr) -> sympy.Expr:
        return self._fields.reduced(finish(operand))

    def _symbol(self, entry: Nonlocal, axes: Iterable[int]) -> sympy.Symbol:
        key = (entry.operand, entry.kind, entry.over, id(entry.place)) if isinstance(entry, Aggregate) else entry
        if key not in self._symbols:
            if len(self.entries) == MAX_NONLOCALS:
                raise InputError(f"a problem may have {MAX_NONLOCALS} integrals and values at other coordinates")
            self._symbols[key] = nonlocal_symbol(len(self.entries), axes)
            self.entries.append(replace(entry, text=self.text))
        return self._symbols[key]
