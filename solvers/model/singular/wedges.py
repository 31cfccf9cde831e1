"""The singular functions of plane corners that models of format 2 hold. Nothing makes new ones: cells resolve corners.

A wedge, r^λ, is an input of the network. A jump, the polar angle, is added to its output.
"""

import math
from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import sympy
from numpy.typing import NDArray

from solvers.network.jets import Jets
from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.problem import Array, Problem

Plane = NDArray[np.complex128]
"""Points, as x + iy."""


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

    def _polar(self, problem: Problem) -> tuple[sympy.Expr, sympy.Expr]:
        """The squared size of (z - tip) / (z - pole), and its angle."""
        x, y = map(axis_symbol, problem.space)
        a, b, c, d = x - self.tip_x, y - self.tip_y, x - self.pole_x, y - self.pole_y
        return (a**2 + b**2) / (c**2 + d**2), sympy.atan2(b * c - a * d, a * c + b * d, evaluate=False)

    @abstractmethod
    def _derivative(self, n: int, near: Plane, far: Plane) -> Plane: ...


@dataclass(frozen=True)
class Wedge(_Harmonic):
    exponent: float
    phase: float

    def formula(self, problem: Problem) -> sympy.Expr:
        square, angle = self._polar(problem)
        return square ** (self.exponent / 2) * sympy.cos(self.exponent * angle + self.phase, evaluate=False)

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

    def formula(self, problem: Problem) -> sympy.Expr:
        return self.rise * self._polar(problem)[1]

    def _derivative(self, n: int, near: Plane, far: Plane) -> Plane:
        return -1j * self.rise * (_falling(-1, n - 1) * (near**-n - far**-n) if n else np.log(near / far))


def _falling(start: float, count: int) -> float:
    return math.prod(start - step for step in range(count))
