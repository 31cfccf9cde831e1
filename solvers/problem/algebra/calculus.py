"""Derivatives of expressions, and the step from an expression as written to one that can be evaluated."""

import math
from collections.abc import Callable

import sympy

from solvers.errors import InputError
from solvers.problem.algebra.nodes import Choice, Delta, Derivative, bounded, exp, rewrite
from solvers.problem.algebra.symbols import axis_symbol, jet_symbol, jets_in, varies_with
from solvers.problem.algebra.tables import Tabulated

MAX_ORDER = 4


def derivative(operand: sympy.Expr, axis: int) -> sympy.Expr:
    """The derivative along an axis. Where it matters for what is continuous, it is left unexpanded."""
    written = Derivative(operand, axis)
    return written if operand.args and (jets_in(operand) or operand.has(Choice, sympy.floor)) else expand(written)


def expand(expression: sympy.Expr) -> sympy.Expr:
    """Carry out every derivative. Choices are differentiated branch by branch."""

    def total(operand: sympy.Expr, axis: sympy.Integer) -> sympy.Expr:
        def along(node: sympy.Expr) -> sympy.Expr:
            return _differentiate(node, lambda symbol: _of_symbol(symbol, int(axis)))

        for table in operand.atoms(Tabulated):
            if any(table.is_rough_in(index) and along(argument) != 0 for index, argument in enumerate(table.args)):
                raise InputError(
                    f"the table {table.name} is differentiated more often than it can bear, which makes point sources",
                    hint=f'Write {table.name} = {{ file = "...", between = "smooth" }}, or use where(...) for a jump.',
                )
        return along(operand)

    return rewrite(expression, Derivative, total)


def partial(expression: sympy.Expr, symbol: sympy.Symbol) -> sympy.Expr:
    return _differentiate(expression, lambda other: sympy.Integer(other == symbol))


def finish(expression: sympy.Expr) -> sympy.Expr:
    """The expression with derivatives expanded and choices as Piecewise, ready for `Formulas`."""

    def piecewise(level: sympy.Expr, yes: sympy.Expr, no: sympy.Expr) -> sympy.Expr:
        return sympy.Piecewise((yes, sympy.Gt(rewrite(level, sympy.Piecewise, blend), 0, evaluate=False)), (no, True))

    def blend(*pieces: tuple[sympy.Expr, sympy.Basic]) -> sympy.Expr:
        # sympy takes exponential time over a Piecewise inside a test.
        result = pieces[-1][0]
        for value, test in reversed(pieces[:-1]):
            holds = _indicator(test)
            result = value * holds + result * (1 - holds)
        return result

    expression = expand(expression)
    if expression.has(Delta):
        raise InputError("delta may stand only as a factor of a term, in an equation or a condition")
    if expression.has(sympy.I, sympy.zoo, sympy.nan, sympy.oo, -sympy.oo):
        raise InputError("a part of it is nowhere a finite real number")
    return rewrite(expression, Choice, piecewise)


def _indicator(test: sympy.Basic) -> sympy.Expr:
    if isinstance(test, sympy.Or):
        return 1 - sympy.Mul(*(1 - _indicator(part) for part in test.args))
    return sympy.Heaviside(test.gts - test.lts, 0, evaluate=False)


def _of_symbol(symbol: sympy.Expr, axis: int) -> sympy.Expr:
    jet = jets_in(symbol).get(symbol)
    if symbol.name.startswith("nonlocal") and axis in varies_with(symbol):
        hint = "Put the derivative inside, as in u_x(0, t) or integral(u_t), or make it an unknown of its own."
        raise InputError("an integral, or a field at other coordinates, stands under a derivative", hint=hint)
    if jet is None:
        return sympy.Integer(symbol == axis_symbol(axis))
    if sum(jet.orders) == MAX_ORDER:
        raise InputError(
            f"derivatives go up to order {MAX_ORDER}", hint="Make a lower derivative an unknown of its own: v = u_xx."
        )
    return jet_symbol(jet.unknown, tuple(order + (index == axis) for index, order in enumerate(jet.orders)))


def _differentiate(expression: sympy.Expr, of_symbol: Callable[[sympy.Symbol], sympy.Expr]) -> sympy.Expr:
    done: dict[sympy.Basic, sympy.Expr] = {}

    def slope(node: sympy.Expr) -> sympy.Expr:
        if node not in done:
            done[node] = bounded(rule(node))
        return done[node]

    def rule(node: sympy.Expr) -> sympy.Expr:
        if node.is_Atom:
            return of_symbol(node) if node.is_Symbol else sympy.S.Zero
        if isinstance(node, Choice):
            return Choice(node.args[0], slope(node.args[1]), slope(node.args[2]))
        if isinstance(node, sympy.Piecewise):
            return sympy.Piecewise(*((slope(value), test) for value, test in node.args))
        slopes = enumerate(map(slope, node.args))
        return sympy.Add(*(bounded(_by_argument(node, index) * inner) for index, inner in slopes if inner != 0))

    return slope(expression)


def _by_argument(node: sympy.Expr, index: int) -> sympy.Expr:
    if node.is_Add:
        return sympy.S.One
    if node.is_Mul:
        return sympy.Mul(*node.args[:index], *node.args[index + 1 :])
    if node.is_Pow:
        return node * sympy.log(node.base) if index else node.exp * node.base ** (node.exp - 1)
    if isinstance(node, sympy.floor | sympy.Heaviside | sympy.sign):
        return sympy.S.Zero
    if isinstance(node, sympy.erf | sympy.erfc):
        return (2 if isinstance(node, sympy.erf) else -2) / math.sqrt(math.pi) * exp(-(node.args[0] ** 2))
    return node.fdiff(index + 1)
