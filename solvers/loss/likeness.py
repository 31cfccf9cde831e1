"""What a term with nonlocal values needs before any fields are known."""

from typing import cast

import numpy as np
import sympy

from solvers.loss.residual import Residual
from solvers.problem.algebra.symbols import jets_in, nonlocals_in, normal_symbol, varies_with
from solvers.problem.geometry.places import Patch
from solvers.problem.nonlocals import Elsewhere, Integral
from solvers.problem.problem import Array, Place, Problem

_FEWEST_SUMS, _ROWS_A_SUM = 96, 16


def local_likeness(problem: Problem, expression: sympy.Expr) -> sympy.Expr:
    """The expression as it would be for fields that are the same everywhere."""
    stand_ins = {symbol: _stand_in(problem, index) for symbol, index in nonlocals_in(expression).items()}
    likeness = expression.xreplace(stand_ins)
    # In u - u(t - 1) nothing would be left.
    if jets_in(expression, *stand_ins.values()).keys() - jets_in(likeness).keys():
        return expression.xreplace({symbol: value / 2 for symbol, value in stand_ins.items()})
    return likeness


def _stand_in(problem: Problem, index: int) -> sympy.Expr:
    entry = problem.nonlocals[index]
    operand = local_likeness(problem, entry.operand)
    if isinstance(entry, Elsewhere):
        return operand
    if isinstance(entry, Integral):
        return (entry.high - entry.low) * operand.xreplace({entry.variable: 0.49 * entry.low + 0.51 * entry.high})
    patch = cast(Patch, entry.place)
    measure = patch.measure if problem.space else float(patch.domain.length[list(entry.over)].prod())
    normals = {normal_symbol(axis): sympy.Float(0.5) for axis in range(len(problem.axes))}
    return (measure if entry.kind == "integral" else 1) * operand.xreplace(normals)


def sharing_sums(problem: Problem, residual: Residual, place: Place, points: Array) -> Array:
    """The points, moved onto a few values of an axis where an integral varies with that axis alone.

    An integral over space is then taken at some times, and not once for each row. Each draw has other times.
    """
    if not residual.nonlocals or place.dimension < 2 or len(points) <= _FEWEST_SUMS:
        return points
    points, size = points.copy(), min(_ROWS_A_SUM, len(points) // _FEWEST_SUMS)
    summed = [s for s, index in residual.nonlocals.items() if not isinstance(problem.nonlocals[index], Elsewhere)]
    for axis in {axis for symbol in summed if len(axes := varies_with(symbol)) == 1 for axis in axes}:
        if isinstance(place, Patch) and (axis not in problem.space or place.domain.region is place.pieces is None):
            order = np.argsort(points[:, axis])
            middles = (np.arange(len(order)) // size * size + size // 2).clip(max=len(order) - 1)
            points[order, axis] = points[order[middles], axis]
    return points
