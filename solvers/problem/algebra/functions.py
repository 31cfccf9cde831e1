"""The arithmetic and the functions of the notation. Constant parts become plain numbers at once."""

import math
from collections.abc import Callable
from functools import partial, reduce

import sympy
from sympy import Expr

from solvers.errors import InputError
from solvers.problem.algebra.nodes import Choice, exp, number, rewrite

MAX_POWER = 1000

ZERO, ONE = sympy.S.Zero, sympy.S.One


def power(base: Expr, exponent: Expr) -> Expr:
    if base.is_Number and exponent.is_Number:
        return _computed("a power", math.pow, base, exponent)
    if base.is_Number:
        return exp(exponent * _computed("a power", math.log, base))
    if exponent.is_Number:
        if abs(exponent) > MAX_POWER:
            raise InputError(f"powers go up to {MAX_POWER}")
        if float(2 * exponent).is_integer():
            exponent = sympy.Rational(int(2 * exponent), 2)
    result = rewrite(base**exponent, sympy.Abs, absolute)  # sympy makes sqrt(x^2) an Abs
    if any(factor.is_Pow and factor.exp.is_Number and abs(factor.exp) > MAX_POWER for factor in (result, *result.args)):
        raise InputError(f"powers go up to {MAX_POWER}")
    return result


def reciprocal(value: Expr) -> Expr:
    if value.is_Number and value.is_zero:
        raise InputError("it divides by zero")
    return power(value, -ONE)


def where(test: Expr, yes: Expr, no: Expr) -> Expr:
    """A test is a tree of choices with 1 and 0 for leaves."""
    if isinstance(test, Choice):
        return Choice(test.args[0], where(test.args[1], yes, no), where(test.args[2], yes, no))
    if test not in (ZERO, ONE):
        raise InputError("a comparison is needed", hint="For example: where(x < 1, a, b).")
    return yes if test == ONE else no


def absolute(value: Expr) -> Expr:
    return Choice(value, value, -value)


def _computed(name: str, function: Callable[..., float], *arguments: Expr) -> Expr:
    values = [float(argument) for argument in arguments]
    try:
        return number(function(*values))
    except (ValueError, OverflowError):
        raise InputError(f"{name} of {' and '.join(f'{v:g}' for v in values)} is not a finite real number") from None


def _apply(name: str, *arguments: Expr) -> Expr:
    if all(argument.is_Number for argument in arguments):
        return _computed(name, getattr(math, name), *arguments)
    return exp(*arguments) if name == "exp" else getattr(sympy, name)(*arguments, evaluate=False)


def _over(name: str) -> Callable[[Expr], Expr]:
    return lambda x: reciprocal(_apply(name, x))


_PLAIN = ("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh", "atanh")

FUNCTIONS: dict[str, tuple[int | None, Callable[..., Expr]]] = {
    # Each name with its number of arguments; None is two or more.
    **{name: (1, partial(_apply, name)) for name in (*_PLAIN, "exp", "log", "erf", "erfc", "floor")},
    **{f"arc{name[1:]}": (1, partial(_apply, name)) for name in _PLAIN if name.startswith("a")},
    **{name: (1, _over(of)) for name, of in {"sec": "cos", "csc": "sin", "cot": "tan"}.items()},
    **{name: (1, _over(of)) for name, of in {"sech": "cosh", "csch": "sinh", "coth": "tanh"}.items()},
    "atan2": (2, partial(_apply, "atan2")),
    "ln": (1, partial(_apply, "log")),
    "log10": (1, lambda x: _apply("log", x) / math.log(10)),
    "log2": (1, lambda x: _apply("log", x) / math.log(2)),
    "sqrt": (1, lambda x: power(x, sympy.S.Half)),
    "pow": (2, power),
    "ceil": (1, lambda x: -_apply("floor", -x)),
    "mod": (2, lambda x, period: x - period * _apply("floor", x * reciprocal(period))),
    "abs": (1, absolute),
    "sign": (1, lambda x: Choice(x, ONE, Choice(-x, -ONE, ZERO))),
    **dict.fromkeys(("step", "heaviside"), (1, lambda x: Choice(-x, ZERO, ONE))),
    "min": (None, lambda *values: reduce(lambda a, b: Choice(a - b, b, a), values)),
    "max": (None, lambda *values: reduce(lambda a, b: Choice(a - b, a, b), values)),
    "where": (3, where),
}
