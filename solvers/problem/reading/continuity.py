"""What stays continuous across a switch: whatever the equations, as written, differentiate across it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.calculus import expand, finish, partial
from solvers.problem.algebra.nodes import Derivative
from solvers.problem.algebra.probe import evaluate, proportional
from solvers.problem.algebra.symbols import jet_symbol, jets_in, normal_symbol
from solvers.problem.geometry.surface import Surface
from solvers.problem.problem import Array

_TRIALS = 64


class Term(NamedTuple):
    """`factor` times the derivative of `operand` along `axis`."""

    factor: sympy.Expr
    operand: sympy.Expr
    axis: int


def continuous_across(
    surface: Surface, switch: sympy.Symbol, equations: Sequence[sympy.Expr]
) -> tuple[sympy.Expr, ...]:
    return _Crossing(*surface.probe, switch).continuous(equations)


def continuous_along(points: Array, equations: Sequence[sympy.Expr], axis: int) -> tuple[sympy.Expr, ...]:
    """The same across any plane at right angles to an axis, within one material. `points` lie in the domain."""
    normals = np.zeros_like(points) + (np.arange(points.shape[1]) == axis)
    found = _Crossing(points, normals, sympy.Dummy()).continuous(equations)
    return tuple(quantity.xreplace({normal_symbol(axis): sympy.S.One}) for quantity in found)


class _Crossing:
    def __init__(self, points: Array, normals: Array, switch: sympy.Symbol) -> None:
        picked = np.linspace(0, len(points) - 1, _TRIALS).astype(int)
        self._points, self._normals, self._switch = points[picked], normals[picked], switch
        self._crossed = np.abs(normals).max(axis=0) > 0
        self._found: list[tuple[sympy.Expr, Array]] = []

    def continuous(self, equations: Sequence[sympy.Expr]) -> tuple[sympy.Expr, ...]:
        outermost = [self._terms(equation) for equation in equations]
        for operand in dict.fromkeys(term.operand for terms in outermost for term in terms):
            self._descend(operand)
        for terms in outermost:
            self._add_fluxes(terms)
        return tuple(finish(quantity) for quantity, _ in self._found)

    def _descend(self, expression: sympy.Expr) -> None:
        """Inside a derivative, each operand is continuous by itself, unless it is part of a flux that switches."""
        terms = self._terms(expression)
        for term in terms:
            self._descend(term.operand)
            if self._crossed[term.axis] and not term.operand.has(self._switch):
                self._add(term.operand)
        self._add_fluxes(terms)

    def _add_fluxes(self, terms: list[Term]) -> None:
        crossing = [term for term in terms if self._crossed[term.axis] and not self._known(term.operand)]
        for group in self._groups(crossing):
            if len(group) == 1:
                self._add(group[0].operand)
                continue
            side = int(self._sides(group[0].factor)[1].any())
            fluxes = (
                t.factor.xreplace({self._switch: sympy.Integer(side)}) * t.operand * normal_symbol(t.axis)
                for t in group
            )
            self._add(sympy.Add(*fluxes))

    def _groups(self, terms: list[Term]) -> Iterator[list[Term]]:
        """Terms add up to one flux if their factors jump in the same ratio, or not at all."""
        groups: list[tuple[Array, list[Term]]] = []
        for term in terms:
            if any(sum(jet.orders) for jet in jets_in(term.factor).values()):
                yield [term]
                continue
            behind, ahead = self._sides(term.factor)
            for (other_behind, other_ahead), group in groups:
                if np.allclose(behind * other_ahead, ahead * other_behind, rtol=1e-9, atol=0, equal_nan=True):
                    group.append(term)
                    break
            else:
                groups.append((np.array([behind, ahead]), [term]))
        yield from (group for _, group in groups)

    def _known(self, quantity: sympy.Expr) -> bool:
        """Whether it is continuous already, by itself or through what was found before."""
        values = self._sides(quantity)
        if any(proportional(values.ravel(), other.ravel()) for _, other in self._found):
            return True
        tolerance = 1e-9 * np.nanmax(np.abs(evaluate(quantity, self._points * (1 + 1e-3), self._normals)), initial=0)
        unswitched = np.allclose(values[0], values[1], rtol=1e-9, atol=tolerance, equal_nan=True)
        return unswitched and jets_in(expand(quantity)).keys() <= {found for found, _ in self._found}

    def _add(self, quantity: sympy.Expr) -> None:
        if self._known(quantity):
            return
        if not jets_in(quantity):
            raise InputError(
                "the derivative of a jump is a point source, which cannot be solved rightly",
                key="equations",
                hint="Keep the coefficient and the gradient under one derivative: div(k*grad(u)).",
            )
        self._found.append((expand(quantity), self._sides(quantity)))

    def _sides(self, expression: sympy.Expr) -> Array:
        return np.array([evaluate(expression, self._points, self._normals, {self._switch: side}) for side in (0, 1)])

    def _terms(self, expression: sympy.Expr) -> list[Term]:
        """Its outermost derivatives. A mixed one is taken last along the surface, which asks the least."""
        stand_ins = {node: sympy.Dummy() for node in sorted(expression.atoms(Derivative), key=sympy.default_sort_key)}
        shallow = expression.xreplace(stand_ins)
        outermost = {
            symbol: (node.args[0], int(node.args[1])) for node, symbol in stand_ins.items() if shallow.has(symbol)
        }
        for symbol, (unknown, orders) in jets_in(shallow).items():
            if any(orders):
                axis = min(np.flatnonzero(orders), key=lambda axis: self._crossed[axis])
                outermost[symbol] = (
                    jet_symbol(unknown, tuple(n - (i == axis) for i, n in enumerate(orders))),
                    int(axis),
                )
        back = {symbol: node for node, symbol in stand_ins.items()}
        return [Term(expand(partial(shallow, symbol).xreplace(back)), *found) for symbol, found in outermost.items()]
