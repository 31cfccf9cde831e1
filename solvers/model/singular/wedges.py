"""The singular functions that a diffusing field has where two straight edges of a plane outline meet.

In a wedge of angle ω the field goes as r^λ, with λ = π/ω, or half that if just one edge prescribes its value. That has
an infinite gradient at an inward corner, and where a prescribed value ends along a wall; it becomes an input.
Where the prescribed value jumps, the field goes as the polar angle. That part is known, and is added to the output.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from solvers.model.singular.vertices import NEAR, Plane, Vertices
from solvers.network.jets import Jets
from solvers.problem.algebra.probe import evaluate
from solvers.problem.algebra.symbols import axis_symbol, jets_in
from solvers.problem.operator import Operator
from solvers.problem.problem import Array, Problem

_MOST = 12
_SINGULAR_BELOW = 0.85
_NEARER, _ROUNDING = 1e-10, 1e-9


@dataclass(frozen=True)
class _Harmonic:
    """The real part of a function of (z - tip) / (z - pole), which is cut only from tip to pole."""

    tip_x: float
    tip_y: float
    pole_x: float
    pole_y: float

    def jets(self, problem: Problem, points: Array, jets: Jets) -> Array:
        x, y = problem.space
        z = points[:, x] + 1j * points[:, y]
        near, far = z - complex(self.tip_x, self.tip_y), z - complex(self.pole_x, self.pole_y)
        derivatives = {n: self._derivative(n, near, far) for n in {orders[x] + orders[y] for orders in jets.orders}}
        out = np.zeros((len(jets), len(points)))
        for row, orders in zip(out, jets.orders, strict=True):
            if orders[x] + orders[y] == sum(orders):
                row[:] = (1j ** orders[y] * derivatives[sum(orders)]).real
        return out

    @abstractmethod
    def _derivative(self, n: int, near: Plane, far: Plane) -> Plane: ...


@dataclass(frozen=True)
class Wedge(_Harmonic):
    exponent: float
    phase: float

    def _derivative(self, n: int, near: Plane, far: Plane) -> Plane:
        leibniz = sum(
            math.comb(n, k) * _falling(self.exponent, k) * _falling(-self.exponent, n - k) / near**k / far ** (n - k)
            for k in range(n + 1)
        )
        return np.exp(1j * self.phase) * (near / far) ** self.exponent * leibniz


@dataclass(frozen=True)
class Jump(_Harmonic):
    unknown: int
    rise: float
    """Of the unknown, for each radian round the tip."""

    def _derivative(self, n: int, near: Plane, far: Plane) -> Plane:
        return -1j * self.rise * (_falling(-1, n - 1) * (near**-n - far**-n) if n else np.log(near / far))


def _falling(start: float, count: int) -> float:
    return math.prod(start - step for step in range(count))


def wedges_of(problem: Problem) -> tuple[Wedge, ...]:
    """The strongest singularities first."""
    operator = Operator(problem)
    if not (unknowns := _diffusing(operator)):
        return ()
    vertices, singular = Vertices(problem), set()
    for unknown in unknowns:
        first, last = (
            sum((covers for _, covers in vertices.held(unknown, edge)), 0 * vertices.angles) > 0 for edge in (0, 1)
        )
        exponents = np.pi / vertices.angles / (1 + (first != last))
        phases = exponents * vertices.angles / 2 - np.pi / 2 * first
        singular |= {
            (float(exponents[i]), i, float(phases[i])) for i in np.flatnonzero(exponents < _SINGULAR_BELOW).tolist()
        }
    return tuple(Wedge(*vertices.cut(i), exponent, phase) for exponent, i, phase in sorted(singular)[:_MOST])


def jumps_of(problem: Problem) -> tuple[Jump, ...]:
    """Of steady fields alone: at a start in time, the network would have to undo the jump."""
    operator = Operator(problem)
    unknowns = [unknown for unknown in _diffusing(operator) if _linear_in_its_derivatives(operator, unknown)]
    if problem.time is not None or not unknowns:
        return ()
    vertices, jumps = Vertices(problem), []
    for unknown in unknowns:
        near, nearer = ([_value(operator, vertices, unknown, edge, at) for edge in (0, 1)] for at in (NEAR, _NEARER))
        rises = nearer[1] - nearer[0]
        # A continuous value's difference shrinks with the distance.
        jumping = np.abs(rises) > np.abs(near[1] - near[0]) / 2 + _ROUNDING * np.abs(nearer).sum(0)
        jumps += [(i, unknown, float(rises[i] / vertices.angles[i])) for i in np.flatnonzero(jumping).tolist()]
    return tuple(Jump(*vertices.cut(i), unknown, rise) for i, unknown, rise in jumps[:_MOST])


def _linear_in_its_derivatives(operator: Operator, unknown: int) -> bool:
    """And in one equation alone. Otherwise the field is another function of the angle, as under a cavity's lid."""
    entries = [entry for entry in operator.entries if entry.jet.unknown == unknown and any(entry.jet.orders)]
    own = [jet for jet in jets_in(*(entry.coefficient for entry in entries)).values() if jet.unknown == unknown]
    return len({entry.equation for entry in entries}) == 1 and not own


def _value(operator: Operator, vertices: Vertices, unknown: int, edge: int, distance: float) -> Array:
    """What is prescribed along an edge; NaN unless that is a function of position alone."""
    symbol, points = operator.value_symbol(unknown), vertices.along(edge, distance)
    values, position = np.full(len(points), np.nan), set(map(axis_symbol, operator.problem.space))
    for condition, covers in vertices.held(unknown, edge):
        slope = condition.residual.diff(symbol)
        if slope.is_number and slope != 0 and condition.residual.free_symbols <= position | {symbol}:
            values[covers] = -evaluate(condition.residual, points[covers], given={symbol: 0.0}) / float(slope)
    return values


def _diffusing(operator: Operator) -> list[int]:
    """The unknowns whose Laplacian in a plane is, up to a factor, all the highest derivatives of some equation."""
    problem, unknowns = operator.problem, set()
    if len(problem.space) != 2 or problem.switches:
        return []
    x, y = problem.space
    for equation in range(len(problem.equations)):
        highest = [e for e in operator.entries if e.equation == equation and e.jet.orders[x] + e.jet.orders[y] > 1]
        if sorted((e.jet.orders[x], e.jet.orders[y]) for e in highest) == [(0, 2), (2, 0)]:
            one, other = (operator.values(entry.coefficient, operator.points) for entry in highest)
            if highest[0].jet.unknown == highest[1].jet.unknown and np.allclose(one, other, atol=0, equal_nan=True):
                unknowns.add(highest[0].jet.unknown)
    return sorted(unknowns)
