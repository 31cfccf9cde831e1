"""The equations seen as a differential operator: which derivatives they take, and with what coefficients."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from itertools import permutations
from typing import Any, NamedTuple, cast

import numpy as np
import sympy

from solvers.problem.algebra.calculus import partial
from solvers.problem.algebra.probe import evaluate_in
from solvers.problem.algebra.symbols import Jet, jet_symbol, jets_in
from solvers.problem.geometry.domain import domain_of
from solvers.problem.geometry.places import Patch
from solvers.problem.problem import Array, Constraint, Problem


class Entry(NamedTuple):
    """How much one equation changes with one derivative."""

    equation: int
    jet: Jet
    coefficient: sympy.Expr

    @property
    def is_known(self) -> bool:
        return not any(symbol.name.startswith(("jet", "inferred")) for symbol in self.coefficient.free_symbols)


def patch_of(constraint: Constraint) -> Patch:
    return cast(Patch, constraint.place)


def unknowns_in(constraint: Constraint) -> set[int]:
    return {jet.unknown for jet in jets_in(constraint.residual).values()}


def coupled(expressions: Iterable[sympy.Expr]) -> list[set[int]]:
    """The unknowns, split into sets that none of the expressions joins."""
    groups: list[set[int]] = []
    for joined in ({jet.unknown for jet in jets_in(expression).values()} for expression in expressions):
        groups = [*(g for g in groups if not g & joined), joined.union(*(g for g in groups if g & joined))]
    return list(filter(None, groups))


class Operator:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.domain = domain_of(problem)
        self.points = patch_of(problem.equations[0]).probe[0][:256]
        self.entries = [
            Entry(index, jet, partial(equation.residual, symbol))
            for index, equation in enumerate(problem.equations)
            for symbol, jet in jets_in(equation.residual).items()
        ]
        self.axes = [axis for axis in range(len(problem.axes)) if any(e.jet.orders[axis] for e in self.entries)]
        """Those that are differentiated along."""

    @cached_property
    def groups(self) -> list[set[int]]:
        return coupled(constraint.residual for constraint in (*self.problem.equations, *self.problem.conditions))

    def values(self, expression: sympy.Expr, points: Array, given: Mapping[sympy.Symbol, Any] | None = None) -> Array:
        return evaluate_in(self.problem, expression, points, given=given)

    def value_symbol(self, unknown: int) -> sympy.Symbol:
        return jet_symbol(unknown, (0,) * len(self.problem.axes))

    def near(self, axis: int, end: float) -> Array:
        """The trial points, moved to just inside one end of an axis."""
        points = self.points.copy()
        points[:, axis] = end + 1e-9 * (points[:, axis] - end)
        return points

    def degenerates(self, entries: Sequence[Entry], axis: int, end: float) -> bool:
        """Whether an equation's highest derivative along an axis fades at one end, as at r = 0."""

        def size(own: list[Entry], points: Array) -> float:
            return max((float(np.nan_to_num(np.abs(self.values(e.coefficient, points))).max()) for e in own), default=0)

        near = self.near(axis, end)
        for equation in {entry.equation for entry in entries}:
            own = [entry for entry in entries if entry.equation == equation]
            order = max(entry.jet.orders[axis] for entry in own)
            top = [entry for entry in own if entry.jet.orders[axis] == order]
            fading = size(top, near) / (np.median([size(top, point[None]) for point in self.points[:3]]) or 1)
            growth = max(size([entry], near) / (size([entry], self.points) or 1) for entry in own)
            if order and (fading < 1e-4 or (growth > 1e3 and fading < 10)):
                return True
        return False

    def starting_value(self, unknown: int, points: Array) -> Array | None:
        """The unknown at the first time, where a condition gives it outright."""
        symbol, time = self.value_symbol(unknown), self.problem.time
        for condition in self.problem.conditions:
            if time is not None and condition.place.fixed == {time: self.problem.axes[time].low}:
                slope = partial(condition.residual, symbol)
                if jets_in(condition.residual).keys() == {symbol} and slope.is_Number:
                    start = points.copy()
                    start[:, time] = self.problem.axes[time].low
                    return -self.values(condition.residual, start, {symbol: np.zeros(len(start))}) / float(slope)
        return None


def degree(entries: Sequence[Entry], weight: Callable[[Entry], int], complete: bool = False) -> int:
    """The largest sum of weights when each equation is paired with an unknown of its own.

    With derivative orders for weights, that is the order of the system. `complete` leaves no equation unpaired.
    """
    equations, unknowns = sorted({e.equation for e in entries}), sorted({e.jet.unknown for e in entries})
    table = np.full((len(equations), len(unknowns)), -1000 if complete else 0)
    for entry in entries:
        cell = equations.index(entry.equation), unknowns.index(entry.jet.unknown)
        table[cell] = max(table[cell], weight(entry))
    if len(equations) == len(unknowns) <= 6:  # Trying every pairing is quicker than importing scipy.
        return max(int(table[range(len(table)), pairing].sum()) for pairing in permutations(range(len(table))))
    from scipy.optimize import linear_sum_assignment

    return int(table[linear_sum_assignment(table, maximize=True)].sum())
