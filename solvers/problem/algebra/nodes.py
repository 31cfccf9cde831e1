"""Expressions as written: sympy's own nodes, and those that keep derivatives, choices and sources unexpanded."""

import math
from collections.abc import Callable
from functools import lru_cache

import sympy

from solvers.errors import InputError

MAX_NODES = 20_000


class Derivative(sympy.Function):
    """The derivative of `args[0]` along the axis numbered `args[1]`."""


class Choice(sympy.Function):
    """`args[1]` where the level `args[0]` is positive, and `args[2]` elsewhere."""

    @classmethod
    def eval(cls, level: sympy.Expr, yes: sympy.Expr, no: sympy.Expr) -> sympy.Expr | None:
        if level.is_Number:
            return yes if level.is_positive else no
        if isinstance(yes, Choice) and yes.args[0] == level:
            return cls(level, yes.args[1], no)
        if isinstance(no, Choice) and no.args[0] == level:
            return cls(level, yes, no.args[2])
        return yes if yes == no else None


class Delta(sympy.Function):
    """Dirac's delta, until it is made a jump or a narrow bell."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        raise InputError("delta cannot be differentiated", hint="Write a moment as two opposite forces close together.")


class exp(sympy.Function):
    """Unlike sympy's, it leaves exp(1000.0*x - 1000.0) whole: split in two, that is zero times infinity."""

    @classmethod
    def eval(cls, argument: sympy.Expr) -> sympy.Expr | None:
        return sympy.exp(argument).evalf() if argument.is_Number else None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return self


def number(value: float) -> sympy.Expr:
    """A float, except for the three numbers that let terms drop out."""
    if not math.isfinite(value):
        raise InputError("a number in it is infinite or undefined")
    return sympy.Integer(int(value)) if value in (-1, 0, 1) else sympy.Float(value)


def bounded(expression: sympy.Expr) -> sympy.Expr:
    if _size(expression) > MAX_NODES:
        raise InputError(
            f"written out in full it has more than {MAX_NODES:,} terms and factors",
            hint="Make a repeated part an unknown of its own, with its own equation.",
        )
    return expression


@lru_cache(maxsize=1 << 16)
def _size(node: sympy.Basic) -> int:
    return 1 + sum(map(_size, node.args))


def rewrite(expression: sympy.Expr, kind: type, rule: Callable[..., sympy.Expr]) -> sympy.Expr:
    """Replace each node of a kind, innermost first, by `rule` of its arguments."""
    done: dict[sympy.Basic, sympy.Expr] = {}

    def visit(node: sympy.Expr) -> sympy.Expr:
        if node not in done:
            arguments = tuple(map(visit, node.args))
            if isinstance(node, kind):
                done[node] = bounded(rule(*arguments))
            else:
                done[node] = node if arguments == node.args else bounded(node.func(*arguments))
        return done[node]

    return visit(expression)
