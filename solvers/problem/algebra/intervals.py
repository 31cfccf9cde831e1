"""Bounds of expressions over boxes, by interval arithmetic on many boxes at once.

The bounds hold every value that an expression takes in a box, up to rounding. They are too wide where a symbol occurs
twice, by an amount that shrinks with the box. A function that is not listed here bounds itself, with a method
`bounds(*intervals)` on its node; without one it is unbounded.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import Any

import numpy as np
import sympy

from solvers.problem.algebra.symbols import axis_symbol, switch_symbol
from solvers.problem.problem import Array

Interval = tuple[Any, Any]
"""The least and the greatest value. Those of a test are 0 or 1."""

_ANYTHING = (-np.inf, np.inf)


def bounds(
    expression: sympy.Expr,
    low: Array,
    high: Array,
    given: Mapping[sympy.Symbol, Any] | None = None,
    levels: Sequence[sympy.Expr] = (),
) -> tuple[Array, Array]:
    """The least and the greatest value of a finished expression in each box, for corners [boxes, axes].

    `given` holds a value or a pair (least, greatest) for other symbols, and `levels` the levels of the problem's
    switches. Any other symbol may have any value.
    """
    known: dict[sympy.Basic, Interval] = {axis_symbol(i): (low[:, i], high[:, i]) for i in range(low.shape[1])}
    known |= {symbol: value if isinstance(value, tuple) else (value, value) for symbol, value in (given or {}).items()}
    switches = {switch_symbol(index): level for index, level in enumerate(levels)}

    def visit(node: sympy.Basic) -> Interval:
        if node not in known:
            known[node] = rule(node)
        return known[node]

    def rule(node: sympy.Basic) -> Interval:
        if node in switches:
            return _above(visit(switches[node]), (0.0, 0.0))
        if node.is_Symbol:
            return _ANYTHING
        if not node.free_symbols:
            return (np.float64(node if isinstance(node, sympy.Expr) else bool(node)),) * 2
        if isinstance(node, sympy.Piecewise):
            return _piecewise([(visit(value), visit(test)) for value, test in node.args])
        if node.is_Pow and node.exp.is_number:
            return _power(visit(node.base), float(node.exp))
        operation = getattr(node, "bounds", None) or _RULES.get(type(node).__name__)
        return _defined(operation(*map(visit, node.args))) if operation else _ANYTHING

    with np.errstate(all="ignore"):
        least, greatest = visit(expression)
    return np.zeros(len(low)) + least, np.zeros(len(low)) + greatest


def cosine(x: Interval) -> Interval:
    """Between its values at the ends, unless a crest or a trough lies between them."""
    ends = np.cos(x[0]), np.cos(x[1])
    trough, crest = (_passes(x, at, 2 * np.pi) for at in (np.pi, 0.0))
    return np.where(trough, -1.0, np.minimum(*ends)), np.where(crest, 1.0, np.maximum(*ends))


def sine(x: Interval) -> Interval:
    return cosine((x[0] - np.pi / 2, x[1] - np.pi / 2))


def product(a: Interval, b: Interval) -> Interval:
    """Zero times infinity counts as zero: the infinity is an overflow, or the end of an open range."""
    corners = [np.where(np.isnan(corner := x * y), 0.0, corner) for x in a for y in b]
    return reduce(np.minimum, corners), reduce(np.maximum, corners)


def _defined(x: Interval) -> Interval:
    return np.fmax(x[0], -np.inf), np.fmin(x[1], np.inf)


def _passes(x: Interval, at: float, period: float) -> Any:
    return ~(np.ceil((x[0] - at) / period) > (x[1] - at) / period)


def _size(x: Interval) -> Interval:
    return np.maximum(0.0, np.maximum(x[0], -x[1])), np.maximum(-x[0], x[1])


def _power(x: Interval, exponent: float) -> Interval:
    if exponent < 0:
        least, greatest = _power(x, -exponent)
        across = (least < 0) & (greatest > 0)
        return np.where(across | (greatest == 0), -np.inf, 1 / greatest), np.where(
            across | (least == 0), np.inf, 1 / least
        )
    if exponent % 2 == 0:
        x = _size(x)
    elif exponent % 1:
        x = np.maximum(x[0], 0.0), np.maximum(x[1], 0.0)
    return np.power(x[0], exponent), np.power(x[1], exponent)


def _rising(function: Callable[[Any], Any], low: float = -np.inf, high: float = np.inf) -> Callable[..., Interval]:
    return lambda x: (function(np.clip(x[0], low, high)), function(np.clip(x[1], low, high)))


def _special(name: str, x: Interval) -> Interval:
    from scipy import special

    return _rising(getattr(special, name))(x)


def _tangent(x: Interval) -> Interval:
    pole = _passes(x, np.pi / 2, np.pi)
    return np.where(pole, -np.inf, np.tan(x[0])), np.where(pole, np.inf, np.tan(x[1]))


def _angle(y: Interval, x: Interval) -> Interval:
    corners = [np.arctan2(up, along) for up in y for along in x]
    cut = (x[0] < 0) & (y[0] < 0) & (y[1] >= 0)
    return np.where(cut, -np.pi, reduce(np.minimum, corners)), np.where(cut, np.pi, reduce(np.maximum, corners))


def _above(a: Interval, b: Interval) -> Interval:
    return 1.0 * (a[0] > b[1]), 1.0 * (a[1] > b[0])


def _not(test: Interval) -> Interval:
    return 1 - test[1], 1 - test[0]


def _piecewise(pieces: Sequence[tuple[Interval, Interval]]) -> Interval:
    least, greatest = pieces[-1][0]
    for (low, high), (surely, possibly) in pieces[-2::-1]:
        least = np.where(surely, low, np.where(possibly, np.minimum(low, least), least))
        greatest = np.where(surely, high, np.where(possibly, np.maximum(high, greatest), greatest))
    return least, greatest


def _endwise(function: Callable[[Any, Any], Any]) -> Callable[..., Interval]:
    return lambda *parts: (reduce(function, (x[0] for x in parts)), reduce(function, (x[1] for x in parts)))


_least, _greatest, _exp, _log = _endwise(np.minimum), _endwise(np.maximum), _rising(np.exp), _rising(np.log, 0.0)

_RULES: dict[str, Callable[..., Interval]] = {
    "Add": _endwise(np.add),
    "Mul": lambda *factors: reduce(product, factors),
    "Pow": lambda base, exponent: _exp(product(_log(base), exponent)),
    **{name: _rising(getattr(np, name)) for name in ("atan", "sinh", "tanh", "asinh", "sign", "floor")},
    "ceiling": _rising(np.ceil),
    "exp": _exp,
    "log": _log,
    "asin": _rising(np.asin, -1.0, 1.0),
    "acos": lambda x: _rising(np.acos, -1.0, 1.0)(x)[::-1],
    "acosh": _rising(np.acosh, 1.0),
    "atanh": _rising(np.atanh, -1.0, 1.0),
    "erf": lambda x: _special("erf", x),
    "erfc": lambda x: _special("erfc", x)[::-1],
    "Abs": _size,
    "cosh": lambda x: _rising(np.cosh)(_size(x)),
    "cos": cosine,
    "sin": sine,
    "tan": _tangent,
    "atan2": _angle,
    "Heaviside": lambda x, at_zero: (np.heaviside(x[0], at_zero[0]), np.heaviside(x[1], at_zero[1])),
    **dict.fromkeys(("Min", "And"), _least),
    **dict.fromkeys(("Max", "Or"), _greatest),
    "Not": _not,
    "ITE": lambda test, yes, no: _piecewise([(yes, test), (no, (1, 1))]),
    "StrictGreaterThan": _above,
    "StrictLessThan": lambda a, b: _above(b, a),
    "GreaterThan": lambda a, b: _not(_above(b, a)),
    "LessThan": lambda a, b: _not(_above(a, b)),
    "Unequality": lambda a, b: _greatest(_above(a, b), _above(b, a)),
    "Equality": lambda a, b: _not(_greatest(_above(a, b), _above(b, a))),
}
