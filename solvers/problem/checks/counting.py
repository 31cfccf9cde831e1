"""Enough conditions, and not too many, counted by the order of the equations along each axis.

The bounds are those that hold for every well-posed problem of the kind, so some ill-posed ones pass.
"""

from functools import cached_property

import numpy as np

from solvers.errors import InputError
from solvers.problem.algebra.naming import jet_name
from solvers.problem.algebra.symbols import Jet, jets_in
from solvers.problem.checks.structure import counted
from solvers.problem.geometry.places import Patch
from solvers.problem.operator import Entry, Operator, degree, patch_of, unknowns_in
from solvers.problem.problem import Array
from solvers.problem.reading.places import faces


def check(operator: Operator) -> None:
    problem = operator.problem
    if len(problem.equations) == len(problem.unknowns) and degree(operator.entries, lambda _: 1) < len(
        problem.unknowns
    ):
        raise InputError("some share too few unknowns, so that others are left undetermined", key="equations")
    spare = sum(_Count(operator, group).check() for group in operator.groups)
    if sum(not constant.modes for constant in problem.inferred) > spare and problem.data is None:
        hint = 'Name a CSV file of measurements, data = "FILE.csv", or move the constant to [constants].'
        raise InputError("there are no data to infer from", key="infer", hint=hint)


def _is_sure(entry: Entry) -> bool:
    return sum(entry.jet.orders) > 1 or not entry.coefficient.free_symbols


class _Count:
    """The conditions on one group of coupled unknowns."""

    def __init__(self, operator: Operator, group: set[int]) -> None:
        self.operator, self.problem, self.group = operator, operator.problem, sorted(group)
        self.entries = [entry for entry in operator.entries if entry.jet.unknown in group]
        self.axes = [axis for axis in operator.axes if any(entry.jet.orders[axis] for entry in self.entries)]
        self.conditions = [condition for condition in self.problem.conditions if unknowns_in(condition) & group]
        data = self.problem.data
        self.measured = 0 if data is None else int(np.isfinite(data.values[:, self.group]).sum())
        self._integrals = sum(condition.place.dimension == len(self.problem.axes) for condition in self.conditions)
        """Conditions such as mean(u) = 0, which belong to no one place."""

    def check(self) -> int:
        """Returns how many conditions there are beyond those that the equations need."""
        if not self.measured and not self._marches:
            self._each_face()
        plain = self.operator.domain.region is None
        spare = sum(self._along(axis) for axis in self.axes if plain or axis == self.problem.time)
        spare += self._integrals * (len(self.axes) != 1)
        return spare + sum(patch_of(c).dimension < len(self.problem.axes) - 1 for c in self.conditions)

    def _along(self, index: int) -> int:
        axis, ordinary, scalar = self.problem.axes[index], len(self.axes) == 1, len(self.group) == 1
        given = self._given(index) + self._integrals * ordinary
        order = degree(
            self.entries, lambda e: e.jet.orders[index], complete=index != self.problem.time and not ordinary
        )
        if axis.periodic:
            if given and scalar and not ordinary:
                raise InputError(
                    f"{axis.name} is periodic and also has a condition", key="conditions", hint="Keep one."
                )
            return given
        if given + self.measured < self._fewest(index, order) and (ordinary or not self.measured):
            raise self._miscount(index, order, given, self._what_to_add(index))
        # Other systems and odd orders are often given more than they need, from one known solution.
        timelike = order == 1 and self.problem.time is None and any(max(e.jet.orders) > 1 for e in self.entries)
        exact = ordinary or index == self.problem.time or (scalar and (order % 2 == 0 or timelike))
        if exact and given > self._most(index) + sum(not c.modes for c in self.problem.inferred):
            hint = "Remove one, or give a wide condition only its own part of the boundary."
            if timelike:
                hint = f"If {axis.name} is time, name it t: otherwise both its ends are part of the boundary."
            raise self._miscount(index, order, given, hint)
        return max(given - order, 0)

    def _fewest(self, index: int, order: int) -> int:
        axis, time = self.problem.axes[index], self.problem.time
        if len(self.axes) == 1:
            order = degree(self.entries, lambda e: e.jet.orders[index], complete=True)
        elif index != time:
            if len(self.group) == 1 and order == 1 and time in self.axes:
                return 0  # The direction of flow decides: see `_inflow`.
            # A speed that depends on the solution may be zero at one end, or point outwards at both.
            sure = degree(self.entries, lambda e: e.jet.orders[index] * _is_sure(e), complete=True)
            order = max(sure, min(order, 1))
        excused = sum(self.operator.degenerates(self.entries, index, end) for end in (axis.low, axis.high))
        return order - excused * ((order + 1) // 2)

    def _most(self, index: int) -> int:
        """An unknown without a derivative may be stated all the same, and one with only derivatives may be pinned."""
        orders = [[entry.jet.orders for entry in self.entries if entry.jet.unknown == u] for u in self.group]
        pins = sum(
            all(map(any, own)) and self._is_pinned(unknown, index)
            for unknown, own in zip(self.group, orders, strict=True)
            if self.axes == [index] != [self.problem.time]
        )
        # Between two conditions on the flux, an integral may fix the size of a density.
        ends = [c for c in self.conditions if index in c.place.fixed]
        sealed = all(any(jet.orders[index] for jet in jets_in(c.residual).values()) for c in ends)
        pins = max(
            pins, min(self._integrals, len(self.group)) * (sealed and self.axes == [index] != [self.problem.time])
        )
        return pins + sum(max([1, *(order[index] for order in own)]) for own in orders)

    def _is_pinned(self, unknown: int, index: int) -> bool:
        """Whether one condition gives its value, and the others are fluxes, alike at both ends."""
        axis, value = self.problem.axes[index], self.operator.value_symbol(unknown)
        others = [condition for condition in self.conditions if not condition.residual.has(value)]
        low, high = (
            [
                max(jet.orders[index] for jet in jets_in(c.residual).values())
                for c in others
                if c.place.fixed == {index: end}
            ]
            for end in (axis.low, axis.high)
        )
        balanced = len(low) == len(high) == len(others) / 2 and max(low, default=0) == max(high, default=0)
        return len(others) == len(self.conditions) - 1 and (balanced or len(self.group) > 1)

    def _given(self, index: int) -> int:
        """How many conditions hold on whole sections across an axis."""
        axis, domain = self.problem.axes[index], self.operator.domain
        values = {c.place.fixed[index] for c in self.conditions if index in c.place.fixed} | {axis.low, axis.high}
        sections = [Patch(domain, {index: value}) for value in values]
        return sum(int(self._cover(s, *s.probe).min()) for s in sections if len(s.probe[0]))

    def _cover(self, face: Patch, points: Array, normals: Array) -> Array:
        """How many conditions hold at each point of a face."""
        same = [patch_of(c) for c in self.conditions if c.place.dimension == face.dimension]
        if self.problem.time in face.fixed:
            same = [patch for patch in same if patch.fixed.keys() == face.fixed.keys()]
        return np.sum([np.zeros(len(points)), *(patch.covers(points, normals) for patch in same)], axis=0)

    @cached_property
    def _marches(self) -> bool:
        """Whether a steady problem may have all its conditions at one end, as if that axis were time."""
        if len(self.axes) == 1 or self.problem.time in self.axes:
            return len(self.axes) == 1
        pure = [entry for entry in self.entries if max(entry.jet.orders) == sum(entry.jet.orders) == 2]
        signs = np.array([self.operator.values(entry.coefficient, self.operator.points) > 0 for entry in pure])
        second_order = len(self.group) == 1 and max(sum(entry.jet.orders) for entry in self.entries) == 2
        return second_order and bool(np.any(signs != signs[:1]))

    def _at_each_end(self, index: int) -> int:
        return degree(self.entries, lambda entry: entry.jet.orders[index] // 2)

    def _each_face(self) -> None:
        domain = self.operator.domain
        for face in faces(domain, {}):
            points, normals = face.probe
            needed = np.full(len(points), np.inf)
            for index in domain.space:
                share = np.full(len(points), self._at_each_end(index))
                for end in (domain.low[index], domain.high[index]):
                    on_end = np.abs(points[:, index] - end) < domain.hair
                    if on_end.any() and self.operator.degenerates(self.entries, index, end):
                        share[on_end] = 0
                needed = np.where(np.abs(normals[:, index]) > 1e-9, np.minimum(needed, share), needed)
            needed = np.maximum(needed, self._inflow(points, normals))
            given = self._cover(face, points, normals)
            if self._takes_one and np.mean(given > 1) > 0.01:
                where = domain.label(points[np.argmax(given)])
                cause = f"the boundary at {where} has {int(given.max())} conditions on {self._names} and takes one"
                raise InputError(cause, key="conditions", hint="Remove one of them.")
            if len(short := np.flatnonzero(given < needed)):
                worst = short[len(short) // 2]
                where = ", ".join(f"{domain.axes[i].name} = {points[worst, i]:.4g}" for i in face.fixed or domain.space)
                raise InputError(
                    f"the boundary at {where} needs {counted(int(needed[worst]), 'condition')} on {self._names} "
                    f"and has {int(given[worst]) or 'none'}",
                    key="conditions",
                    hint="Say what holds there; no boundary is insulated or open by default."
                    + " An outlet takes a condition on the flow along it too, like v = 0 or v_x = 0." * self._is_flow,
                )

    @property
    def _takes_one(self) -> bool:
        """Whether each point of a region's boundary takes just one condition. On a box, `_along` counts them."""
        order = max(sum(entry.jet.orders[axis] for axis in self.problem.space) for entry in self.entries)
        return len(self.group) == 1 and order == 2 and bool(self.operator.domain.region) and not self.problem.inferred

    @property
    def _is_flow(self) -> bool:
        """Whether some unknowns diffuse and another, like a pressure, does not."""
        diffusing = {entry.jet.unknown for entry in self.entries if sum(entry.jet.orders) > 1}
        return 1 < len(diffusing) < len(self.group)

    def _inflow(self, points: Array, normals: Array) -> Array:
        """Where a single first-order equation in time carries its unknown into the domain."""
        time, operator = self.problem.time, self.operator
        first = [entry for entry in self.entries if any(entry.jet.orders)]
        if len(self.group) > 1 or time not in self.axes or any(sum(entry.jet.orders) > 1 for entry in first):
            return np.zeros(len(points))
        start = operator.starting_value(self.group[0], points)
        if start is None:
            return np.zeros(len(points))
        given = {operator.value_symbol(self.group[0]): start}
        if any(jets_in(entry.coefficient).keys() - given.keys() for entry in first):
            return np.zeros(len(points))
        speeds = {entry.jet.orders.index(1): entry.coefficient for entry in first}
        rate = speeds.pop(time)
        outwards = sum(operator.values(speed / rate, points, given) * normals[:, i] for i, speed in speeds.items())
        usual = max(np.nanmax(np.abs(operator.values(speed / rate, operator.points))) for speed in speeds.values())
        return np.asarray(outwards < -1e-6 * usual, dtype=float)

    @property
    def _names(self) -> str:
        return ", ".join(self.problem.unknowns[unknown] for unknown in self.group)

    def _miscount(self, index: int, order: int, given: int, hint: str) -> InputError:
        name = self.problem.axes[index].name
        cause = (
            f"the problem for {self._names} is of order {order} in {name}, so it takes {counted(order, 'condition')}"
        )
        return InputError(f"{cause} at fixed {name}, and it has {given or 'none'}", key="conditions", hint=hint)

    def _what_to_add(self, index: int) -> str:
        axis = self.problem.axes[index]
        if index != self.problem.time:
            bare = [
                f"{axis.name} = {end:g}"
                for end in (axis.low, axis.high)
                if not any(c.place.fixed.get(index) == end for c in self.conditions)
            ]
            return f"Add what holds at {' and at '.join(bare) or 'the ends'}, or make {axis.name} periodic."
        stated = jets_in(*(c.residual for c in self.conditions if index in c.place.fixed)).values()
        wanted = [
            Jet(entry.jet.unknown, tuple(lower * (i == index) for i in range(len(self.problem.axes))))
            for entry in self.entries
            for lower in range(entry.jet.orders[index])
        ]
        missing = [jet_name(self.problem, jet) for jet in dict.fromkeys(wanted) if jet not in stated]
        return f"Give {' and '.join(missing) or 'the rest'} at t = {axis.low:g}."
