"""Jets of known functions of the coordinates."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from solvers.network.jets import Jets
from solvers.problem.formula import Formulas
from solvers.problem.problem import Array
from solvers.problem.symbols import Orders, axis_symbol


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
