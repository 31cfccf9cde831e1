"""Jets of known functions of the coordinates."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import scipy
import sympy

from solvers.network.jets import Jets
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import Orders, axis_symbol
from solvers.problem.problem import Array, Axis

_GRID = 4096


@lru_cache(maxsize=4096)
def derivative(expression: sympy.Expr, orders: Orders) -> sympy.Expr:
    for axis, order in enumerate(orders):
        if order:
            lower = tuple(count - (index == axis) for index, count in enumerate(orders))
            return derivative(expression, lower).diff(axis_symbol(axis))
    return expression


@lru_cache(maxsize=256)
def _compiled(expressions: tuple[sympy.Expr, ...], jets: Jets) -> Formulas:
    return Formulas(derivative(expression, orders) for expression in expressions for orders in jets.orders)


def known_jets(
    expressions: tuple[sympy.Expr, ...], jets: Jets, points: Array, others: Mapping[sympy.Symbol, Any] | None = None
) -> Array:
    """[expressions, channels, points], in the problem's own units."""
    out = np.empty((len(expressions) * len(jets), len(points)))
    with np.errstate(all="ignore"):
        for row, values in zip(
            out, _compiled(expressions, jets)({**coordinates(points), **(others or {})}), strict=True
        ):
            row[:] = values
    return out.reshape(len(expressions), len(jets), len(points))


def coordinates(points: Array) -> dict[sympy.Symbol, Array]:
    return {axis_symbol(axis): column for axis, column in enumerate(np.ascontiguousarray(points.T))}


def flips(levels: Iterable[sympy.Expr], index: int, axis: Axis) -> list[float]:
    """Where, inside an axis, those levels that depend on it alone change sign."""
    x, length, roots = axis_symbol(index), axis.high - axis.low, set()
    grid = axis.low + length * (np.arange(_GRID) + 0.382) / _GRID
    for formula in (Formulas([level]) for level in levels if level.free_symbols == {x}):
        with np.errstate(all="ignore"):
            for i in np.flatnonzero(np.diff(np.sign(formula({x: grid})[0])) ** 2 == 4):
                root = scipy.optimize.brentq(
                    lambda at, f=formula: f({x: np.float64(at)})[0], *grid[i : i + 2], xtol=1e-15 * length
                )
                roots.add(float(f"{root:.14g}"))
    return sorted(roots)
