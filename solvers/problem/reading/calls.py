"""The calls that reach beyond one point or one formula: tables, shapes, integrals and other coordinates."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra import complexes
from solvers.problem.algebra.functions import ONE, ZERO, reciprocal
from solvers.problem.algebra.laws import Law
from solvers.problem.algebra.naming import written
from solvers.problem.algebra.nodes import Choice, number
from solvers.problem.algebra.symbols import axis_symbol, jets_in, nonlocals_in, variable_symbol
from solvers.problem.algebra.tables import tabulated
from solvers.problem.algebra.tensors import Value, components, each, scalar
from solvers.problem.geometry.domain import Domain
from solvers.problem.geometry.places import Patch
from solvers.problem.nonlocals import Aggregate
from solvers.problem.problem import Axis
from solvers.problem.reading.fields import Fields
from solvers.problem.reading.gathering import Gatherer
from solvers.problem.reading.materials import shape_test
from solvers.problem.reading.places import Geometry

_MOST_STEPS = 16


class Calls:
    def __init__(
        self,
        axes: Sequence[str],
        space: Sequence[int],
        fields: Fields,
        laws: Mapping[str, Law],
        geometry: Geometry | None,
    ) -> None:
        self.gatherer = Gatherer(axes, fields)
        self.variables: dict[str, sympy.Symbol] = {}
        """The new variables of the integrals that are being read."""
        self.stepped: list[sympy.Expr] = []
        """The uses of tables that were written out as choices."""
        self.missed_geometry = False
        """Whether a stand-in took the place of the region or a shape, so that all must be read again."""
        self._axes, self._laws, self._geometry = list(axes), laws, geometry
        stand_in = Domain(tuple(Axis(name, 0, 1) for name in axes), tuple(space))
        self._region = self._place = Patch(geometry.domain if geometry else stand_in)
        self._running: list[str] = []
        self._tests: dict[str, sympy.Expr] = {}

    def settle(self, geometry: Geometry) -> None:
        self._geometry = geometry
        self._region = self._place = Patch(geometry.domain)

    @contextmanager
    def reading(self, text: str, place: Patch | None = None) -> Iterator[None]:
        """While one entry is read. Its integrals, means and extremes are taken over `place`, or else the region."""
        self.gatherer.text, self._place = text, place or self._region
        yield
        self._place = self._region

    @contextmanager
    def running_over(self, name: str) -> Iterator[None]:
        self._running.append(name)
        if name not in self._axes:
            self.variables[name] = variable_symbol(len(self._running) - 1)
        yield
        self.variables.pop(self._running.pop(), None)

    def inside(self, name: str) -> sympy.Expr:
        if self._geometry is None:
            self.missed_geometry = True
            return Choice(sympy.Symbol(f"inside_{name}"), ONE, ZERO)
        if name not in self._tests:
            self._tests[name] = shape_test(name, self._geometry.shapes[name], self._geometry.domain)
        return self._tests[name]

    def gathered(self, kind: Any, operand: Value, *others: Value) -> Value:
        if not others:
            self.missed_geometry |= self._geometry is None
            return each(lambda component: self.gatherer.aggregate(kind, component, self._place), operand)
        if len(others) != 3 or not self._running:
            raise InputError(f"write {kind}(f), or {kind}(f, s, a, b) for s from a to b")
        variable, (low, high) = variable_symbol(len(self._running) - 1), map(scalar, others[1:])
        if (name := self._running[-1]) in self._axes:
            operand = each(lambda part: self.gatherer.elsewhere(part, {self._axes.index(name): variable}), operand)
        weight = reciprocal(high - low) if kind == "mean" else ONE
        return each(lambda component: weight * self.gatherer.integral(component, variable, low, high), operand)

    def extreme_between(self, kind: str, operand: Value, *others: Value) -> Value | None:
        """max(f, t, a, b). None if the arguments are no axis with two numbers, and so are meant to be compared."""
        axes = list(map(axis_symbol, range(len(self._axes))))
        if len(others) != 3 or others[0] not in axes or not all(getattr(end, "is_Number", False) for end in others[1:]):
            return None
        (along, low, high), operand, domain = map(scalar, others), scalar(operand), self._region.domain
        axis, name = axes.index(along), self._axes[axes.index(along)]
        varying = self.gatherer.axes_of(operand) & set(domain.space)
        if varying if name == "t" else list(domain.space) != [axis]:
            raise InputError(
                f"{kind}(f, {name}, a, b) runs along time if f does not vary in space, or along the one axis of space",
                hint=f"Write {kind}({kind}(f), t, a, b) for a span of time, or {kind}(f) in SHAPE for a part of space.",
            )
        hair = 1e-9 * domain.length[axis]
        if not low < high or (self._geometry and not domain.low[axis] - hair <= low < high <= domain.high[axis] + hair):
            raise InputError(f"{name} from {float(low):g} to {float(high):g} is no part of its range in [domain]")
        nearest = Choice(low - along, low, Choice(along - high, high, along))
        there = self.gatherer.elsewhere(operand, {axis: nearest})
        # Beyond the ends it falls away from the extreme, which leads the search into even a narrow range.
        fall = complexes.modulus(there * (along - nearest) / (high - low))
        return self.gathered(kind, there - fall if kind == "max" else there + fall)

    def at_place(self, definition: Value) -> Value:
        """A definition, with what it takes over the region taken over the present place."""
        if self._place is self._region:
            return definition
        entries = {s: self.gatherer.entries[i] for s, i in nonlocals_in(*components(definition)).items()}
        moved = {
            symbol: self.gatherer.aggregate(entry.kind, entry.operand, self._place)
            for symbol, entry in entries.items()
            if isinstance(entry, Aggregate)
        }
        return each(lambda component: component.xreplace(moved), definition) if moved else definition

    def at_coordinates(self, name: str, value: Value, *arguments: Value) -> Value:
        """One coordinate for each axis, or for each of those that the field has."""
        coordinates = list(map(scalar, arguments))
        own = sorted(self.gatherer.axes_of(*components(value)))
        if jets_in(*coordinates) or nonlocals_in(*coordinates):
            hint = f"Write a product with a star: {name}*(...)."
            raise InputError(f"the coordinates in {name}(...) may not depend on an unknown", hint=hint)
        if len(coordinates) not in (len(own), len(self._axes)):
            hint = f"Write {name}({', '.join(self._axes[axis] for axis in own)}), or a product with a star."
            raise InputError(f"{name}(...) takes a coordinate for each of its axes", hint=hint)
        axes = own if len(coordinates) == len(own) else range(len(self._axes))
        moved = {axis: at for axis, at in zip(axes, coordinates, strict=True) if at != axis_symbol(axis)}
        return each(lambda component: self.gatherer.elsewhere(component, moved), value) if moved else value

    def look_up(self, name: str, *values: Value) -> sympy.Expr:
        law, arguments = self._laws[name], [complexes.real(scalar(value), "a table's argument") for value in values]
        if len(arguments) != len(law.ranges):
            hint = "The last column of its file is the value, and each other column is an argument."
            raise InputError(
                f"the table {name} takes {len(law.ranges)} argument{'s' * (len(law.ranges) > 1)}", hint=hint
            )
        given = [written(argument, self._axes) for argument in arguments]
        *titles, last = law.titles
        if given != titles and sorted(given) == sorted(titles):
            raise InputError(f"the table {name} has its arguments in the order {', '.join(titles)}")
        if (last in given and last not in titles) or (name in titles and name != last):
            hint = "Move the column of values to the end."
            raise InputError(f"the last column of the table {name} is {last}, which looks like an argument", hint=hint)
        excess = tabulated(law, None)(*arguments)
        if excess.is_Number and excess > 1e-9:
            raise InputError(f"{name}({', '.join(f'{float(a):g}' for a in arguments)}) lies outside its table")
        node = tabulated(law, (0,) * len(arguments))(*arguments)
        steps = np.flatnonzero(np.diff(law.values)) + 1
        by_position = node.free_symbols and node.free_symbols <= set(map(axis_symbol, range(len(self._axes))))
        if law.between != "hold" or len(arguments) > 1 or len(steps) > _MOST_STEPS or not by_position:
            return node
        # As choices, a few steps become switches, which the network need not resolve.
        self.stepped.append(node)
        result = number(law.values[0])
        for row in steps:
            result = Choice(number(law.points[row, 0]) - arguments[0], result, number(law.values[row]))
        return result
