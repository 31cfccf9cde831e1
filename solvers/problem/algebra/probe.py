"""Expressions evaluated at trial values, to learn what algebra would be slow or unsure to tell."""

import zlib
from collections.abc import Mapping

import numpy as np
import sympy
from numpy.typing import NDArray

from solvers.problem.algebra.calculus import expand, finish
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import axis_symbol, inferred_symbol, normal_symbol, switch_symbol
from solvers.problem.problem import Array, Problem

_LADDER = np.concatenate([-np.logspace(15, -15, 151), np.logspace(-15, 15, 151)]) * 1.0137
"""Trial values of every size and sign."""


def evaluate(
    expression: sympy.Expr,
    points: Array,
    normals: Array | None = None,
    given: Mapping[sympy.Symbol, float | Array] | None = None,
) -> Array:
    """Its values at the points. Symbols that are not given take fixed pseudo-random values between 0.2 and 0.8."""
    expression = finish(expression)
    values: dict[sympy.Symbol, Array] = {axis_symbol(axis): column for axis, column in enumerate(points.T)}
    if normals is not None:
        values |= {normal_symbol(axis): column for axis, column in enumerate(normals.T)}
    values |= {symbol: np.broadcast_to(value, len(points)) for symbol, value in (given or {}).items()}
    for symbol in expression.free_symbols - values.keys():
        trial = np.random.default_rng(zlib.crc32(symbol.name.encode())).uniform(0.2, 0.8, len(points))
        values[symbol] = (trial > 0.5).astype(float) if symbol.name.startswith("switch") else trial
    with np.errstate(all="ignore"):
        return np.broadcast_to(Formulas([expression])(values)[0], len(points)).astype(float)


def evaluate_in(
    problem: Problem,
    expression: sympy.Expr,
    points: Array,
    normals: Array | None = None,
    given: Mapping[sympy.Symbol, float | Array] | None = None,
) -> Array:
    """As `evaluate`, with the problem's switches set by position and its inferred constants at their guesses."""
    known: dict[sympy.Symbol, float | Array] = {inferred_symbol(i): c.guess for i, c in enumerate(problem.inferred)}
    for index, switch in enumerate(problem.switches):
        if expression.has(switch_symbol(index)):
            known[switch_symbol(index)] = (evaluate(switch.level, points) > 0).astype(float)
    return evaluate(expression, points, normals, known | dict(given or {}))


def is_continuous(expression: sympy.Expr, level: sympy.Expr, points: Array) -> bool:
    """Whether an expression keeps its value, to a thousandth, where a level in the unknowns changes sign."""
    level = expand(level)
    moved = min((s for s in level.free_symbols if not s.name.startswith(("axis", "switch"))), key=str, default=None)
    if moved is None:
        return False
    points = np.resize(points, (8 * len(_LADDER), points.shape[1]))
    low, high = np.tile(_LADDER, 8), np.tile(np.roll(_LADDER, -1), 8)

    def positive(at: Array) -> NDArray[np.bool_]:
        return evaluate(level, points, given={moved: at}) > 0

    start = positive(low)
    crossing = start != positive(high)
    for _ in range(60):
        middle = (low + high) / 2
        same = positive(middle) == start
        low, high = np.where(same, middle, low), np.where(same, high, middle)
    step = np.abs(low) + 1e-12
    near, far = (
        np.array([evaluate(expression, points, given={moved: low + side * gap * step}) for side in (-1, 1)])[
            :, crossing
        ]
        for gap in (1e-9, 1e-5)
    )
    jump = np.abs(near[1] - near[0])
    # Where the expression passes through zero, it is enough that the difference shrinks with the distance.
    meets = (jump <= 1e-3 * np.abs(near).max(axis=0)) | (jump <= 0.1 * np.abs(far[1] - far[0])) | np.isnan(jump)
    return bool(crossing.any() and meets.all())


def proportional(a: Array, b: Array) -> bool:
    """Whether one set of values is a multiple of the other, where both are finite."""
    finite = np.isfinite(a) & np.isfinite(b)
    a, b = a[finite], b[finite]
    if not a.any() or not b.any():
        return not a.any() and not b.any()
    largest = np.argmax(np.abs(a))
    return bool(b[largest]) and np.allclose(a / a[largest], b / b[largest], rtol=1e-9, atol=1e-14)
