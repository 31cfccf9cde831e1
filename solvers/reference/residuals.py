"""A problem's expressions as functions of numbers, and what the solvers must know of its coefficients."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import sympy

from solvers.problem.algebra.calculus import partial
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.probe import evaluate, evaluate_in
from solvers.problem.algebra.symbols import axis_symbol, jets_in, normal_symbol, switch_symbol
from solvers.problem.geometry.domain import domain_of, spread
from solvers.problem.geometry.surface import Surface
from solvers.problem.problem import Array, Problem
from solvers.reference.effort import Effort, Unsolved

Values = dict[sympy.Symbol, Any]

INSET = 1e-12
"""Coefficients are read this share inside an end, where 1/r is still finite."""


class Residuals:
    """Expressions with their slopes by the derivatives `by`, or by all that they use."""

    def __init__(
        self, expressions: Iterable[sympy.Expr], effort: Effort, by: Sequence[sympy.Symbol] | None = None
    ) -> None:
        expressions = list(expressions)
        self.jets = jets_in(*expressions)
        self.by = list(self.jets if by is None else by)
        self.entries = [(row, symbol) for row, e in enumerate(expressions) for symbol in self.by if e.has(symbol)]
        slopes = [partial(expressions[row], symbol) for row, symbol in self.entries]
        self._linear = not any(slope.has(*self.by) for slope in slopes)
        self._residuals, self._slopes, self._count = Formulas(expressions), Formulas(slopes), len(expressions)
        self._effort = effort
        self._nodes = len({node for e in expressions for node in sympy.preorder_traversal(e)})

    def __call__(self, values: Values, shape: tuple[int, ...]) -> Array:
        """[expressions, *shape]"""
        self._effort.spend(10 + self._nodes * (1 + np.prod(shape) / 1000))
        residuals = np.empty((self._count, *shape))
        for row, residual in enumerate(self._residuals(values)):
            residuals[row] = residual
        return residuals

    def slopes(self, values: Values) -> list[Any]:
        """One for each of `entries`."""
        return self._slopes(values)

    def step(self, values: Values, count: int) -> Array:
        """Newton's step for `by` at each of `count` points by itself: [by, count]."""
        matrix = np.zeros((count, self._count, len(self.by)))
        for (row, symbol), slope in zip(self.entries, self.slopes(values), strict=True):
            matrix[:, row, self.by.index(symbol)] = slope
        self._effort.spend(30 + count * self._count / 10)
        try:
            return np.asarray(np.linalg.solve(matrix, -self(values, (count,)).T[..., None])[..., 0].T)
        except np.linalg.LinAlgError:
            raise Unsolved("the equations cannot be solved for these derivatives") from None

    def solve(self, values: Values, count: int) -> Array:
        """The values of `by` that make every expression zero."""
        found = np.full((len(self.by), count), 0.0 if self._linear else 1.0)
        for _ in range(60):
            step = self.step(values | dict(zip(self.by, found, strict=True)), count)
            found += step
            if self._linear or np.all(np.abs(step) <= 1e-12 * np.abs(found).max(axis=1, keepdims=True)):
                return found
        raise Unsolved("Newton's method does not converge")


def setting(problem: Problem, coordinates: Mapping[int, Any]) -> Values:
    """The switches at points that lie clear of them, and the normals of their surfaces."""
    columns = np.broadcast_arrays(*(np.atleast_1d(coordinates[axis]) for axis in range(len(problem.axes))))
    points = np.column_stack([column.ravel() for column in columns])
    values: Values = {normal_symbol(axis): 1.0 for axis in range(len(problem.axes))}
    for index, switch in enumerate(problem.switches):
        values[switch_symbol(index)] = (evaluate(switch.level, points) > 0).astype(float).reshape(columns[0].shape)
    return values


def crossings(problem: Problem, axis: int) -> dict[float, tuple[sympy.Expr, ...]]:
    """Where along an axis the equations switch, in order, with what is continuous there."""
    found: dict[float, tuple[sympy.Expr, ...]] = {}
    for switch in problem.switches:
        if len(switch.level.free_symbols) > 1:
            raise Unsolved("a moving interface")
        if switch.level.has(axis_symbol(axis)):
            found |= dict.fromkeys(_roots(problem, switch.level, axis), switch.continuous)
    return dict(sorted(found.items()))


def restarts(problem: Problem, axis: int) -> list[float]:
    """Where an equation or a condition changes abruptly along the axis of integration."""
    switches = crossings(problem, axis)
    if not all(quantity.is_Symbol for continuous in switches.values() for quantity in continuous):
        raise Unsolved("the solution itself jumps")
    tests = {test for c in problem.conditions for test in c.residual.atoms(sympy.core.relational.Relational)}
    levels = [test.lhs - test.rhs for test in tests if test.free_symbols == {axis_symbol(axis)}]
    return sorted({*switches, *(root for level in levels for root in _roots(problem, level, axis))})


def _roots(problem: Problem, level: sympy.Expr, axis: int) -> list[float]:
    domain = domain_of(problem)
    roots = np.sort(Surface(domain, level).locate(spread(4096, len(domain.axes)))[0][:, axis])
    return roots[np.diff(roots, prepend=-np.inf) > 1e-6 * domain.length[axis]].tolist()


def resolution(problem: Problem, axis: int) -> int:
    """How many even steps along an axis it takes to see every source: coarser grids would agree on missing one."""
    domain, fine = domain_of(problem), 1 << 14
    along = (np.arange(fine + 1) + 0.5) / (fine + 1)
    steps = 16
    for constraint in (*problem.equations, *problem.conditions):
        if axis in constraint.place.fixed or not constraint.residual.has(axis_symbol(axis)):
            continue
        for through in spread(16 if constraint.place.dimension > 1 else 1, len(domain.axes)):
            points = domain.low + np.where(np.arange(len(through)) == axis, along[:, None], through) * domain.length
            points[:, list(constraint.place.fixed)] = list(constraint.place.fixed.values())
            given = dict.fromkeys(jets_in(constraint.residual), 0.0)
            source = np.nan_to_num(evaluate_in(problem, constraint.residual, points, given=given), posinf=0, neginf=0)
            while steps < fine and (
                np.std(source - np.interp(along, along[:: fine // steps], source[:: fine // steps]))
                > 0.3 * source.std()
            ):
                steps *= 2
    return steps
