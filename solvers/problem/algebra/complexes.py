"""Complex expressions. They hold a symbol for the imaginary unit until they are split into two real ones."""

from collections.abc import Callable
from functools import lru_cache, reduce

import sympy
from sympy import Expr

from solvers.errors import InputError
from solvers.problem.algebra.calculus import derivative
from solvers.problem.algebra.functions import FUNCTIONS, ONE, ZERO, absolute, power, reciprocal
from solvers.problem.algebra.nodes import Choice, Derivative, bounded

IMAGINARY = sympy.Symbol("imaginary")
Parts = tuple[Expr, Expr]


@lru_cache(maxsize=1 << 12)
def parts(node: Expr) -> Parts:
    """The real and the imaginary part."""
    if not node.has(IMAGINARY):
        return node, ZERO
    if node == IMAGINARY:
        return ZERO, ONE
    split = [parts(argument) for argument in node.args]
    if not any(imaginary != 0 for _, imaginary in split) and not node.is_Pow:
        return node.func(*(real for real, _ in split)), ZERO
    if node.is_Add:
        return sympy.Add(*(real for real, _ in split)), sympy.Add(*(imaginary for _, imaginary in split))
    if node.is_Mul:
        return reduce(_times, split)
    if node.is_Pow:
        return _power(*split)
    if isinstance(node, Derivative):
        return derivative(split[0][0], int(node.args[1])), derivative(split[0][1], int(node.args[1]))
    if isinstance(node, Choice):
        if split[0][1] != 0:
            raise InputError("a complex value cannot be compared", hint="Compare its re(...), im(...) or abs(...).")
        return Choice(split[0][0], split[1][0], split[2][0]), Choice(split[0][0], split[1][1], split[2][1])
    if (name := type(node).__name__) in _RULES:
        return _RULES[name](*split[0])
    raise InputError(
        f"{getattr(node, 'name', name)} takes no complex argument", hint="Use re(...), im(...) or abs(...)."
    )


def real(value: Expr, what: str) -> Expr:
    if parts(value)[1] != 0:
        raise InputError(f"{what} must be real", hint="Use re(...), im(...) or abs(...).")
    return parts(value)[0]


def linear(function: Callable[[Expr], Expr], value: Expr) -> Expr:
    """A linear function of a value that may be complex."""
    first, second = parts(value)
    return function(first) if second == 0 else function(first) + IMAGINARY * function(second)


def conjugate(value: Expr) -> Expr:
    return parts(value)[0] - IMAGINARY * parts(value)[1]


def modulus(value: Expr) -> Expr:
    a, b = parts(value)
    return absolute(a) if b == 0 else power(a * a + b * b, sympy.S.Half)


def _call(name: str, *arguments: Expr) -> Expr:
    return FUNCTIONS[name][1](*arguments)


def _times(left: Parts, right: Parts) -> Parts:
    (a, b), (c, d) = left, right
    return bounded(a * c - b * d), bounded(a * d + b * c)


def _power(base: Parts, exponent: Parts) -> Parts:
    count = exponent[0]
    if exponent[1] != 0 or not count.is_Integer or abs(count) > 8:
        return _RULES["exp"](*_times(exponent, _RULES["log"](*base)))
    a, b = reduce(_times, [base] * abs(int(count)))
    return (a, b) if count > 0 else (a * reciprocal(a * a + b * b), -b * reciprocal(a * a + b * b))


def _over(above: str, below: str) -> Callable[[Expr, Expr], Parts]:
    return lambda a, b: _times(_RULES[above](a, b), _power(_RULES[below](a, b), (-ONE, ZERO)))


_RULES: dict[str, Callable[[Expr, Expr], Parts]] = {
    "exp": lambda a, b: (_call("exp", a) * _call("cos", b), _call("exp", a) * _call("sin", b)),
    "log": lambda a, b: (_call("log", a * a + b * b) / 2, _call("atan2", b, a)),
    "sin": lambda a, b: (_call("sin", a) * _call("cosh", b), _call("cos", a) * _call("sinh", b)),
    "cos": lambda a, b: (_call("cos", a) * _call("cosh", b), -_call("sin", a) * _call("sinh", b)),
    "sinh": lambda a, b: (_call("sinh", a) * _call("cos", b), _call("cosh", a) * _call("sin", b)),
    "cosh": lambda a, b: (_call("cosh", a) * _call("cos", b), _call("sinh", a) * _call("sin", b)),
    "tan": _over("sin", "cos"),
    "tanh": _over("sinh", "cosh"),
}

COMPLEX_FUNCTIONS: dict[str, Callable[[Expr], Expr]] = {
    "re": lambda value: parts(value)[0],
    "im": lambda value: parts(value)[1],
    "conj": conjugate,
    "arg": lambda value: _call("atan2", parts(value)[1], parts(value)[0]),
}
