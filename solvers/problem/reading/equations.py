"""Equations as they are written, each as its real scalar components."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sympy

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import expand, partial
from solvers.problem.algebra.complexes import parts
from solvers.problem.algebra.nodes import Delta
from solvers.problem.algebra.symbols import axis_symbol, jets_in, normal_symbol
from solvers.problem.notation.parser import Parser
from solvers.problem.reading.roles import RADII
from solvers.problem.reading.scope import Scope


class Written(NamedTuple):
    text: str
    left: sympy.Expr
    residual: sympy.Expr


def real_components(text: str, sides: Sequence[tuple[sympy.Expr, sympy.Expr]]) -> list[Written]:
    """Those that say 0 = 0 are left out, unless all do."""
    found = []
    for index, (left, right) in enumerate(sides, 1):
        residuals = parts(left - right)
        names = ("real part", "imaginary part") if residuals[1] != 0 else ("",)
        for name, own, residual in zip(names, parts(left), residuals, strict=False):
            label = ", ".join(filter(None, [f"component {index}" * (len(sides) > 1), name]))
            found.append(Written(f"{text} ({label})" if label else text, own, residual))
    return [written for written in found if written.residual != 0] or found[:1]


def read_equations(scope: Scope) -> list[Written]:
    equations = [written for text in scope.file.equations for written in _equation(text, scope)]
    _refuse_flat_radius(
        scope, [expand(equation.residual).replace(Delta, lambda _: sympy.S.One) for equation in equations]
    )
    return equations


def _equation(text: str, scope: Scope) -> Iterator[Written]:
    with located(key=f"equation {text!r}"), scope.calls.reading(text):
        parser = Parser(text, scope)
        sides = parser.equation()
        parser.end()
        for written in real_components(text, sides):
            residual = scope.fields.reduced(expand(written.residual))
            if residual.has(*map(normal_symbol, range(len(scope.axes)))):
                raise InputError("there is no normal inside the domain", hint="dn and n belong in conditions.")
            if not jets_in(residual, *(entry.operand for entry in scope.calls.gatherer.within(residual))):
                raise InputError("no unknown is left in it")
            yield written


def _refuse_flat_radius(scope: Scope, equations: list[sympy.Expr]) -> None:
    """Whoever writes lap(T) along an axis named r means a curved geometry, unless they add its terms themselves."""
    for axis in scope.vector_axes if scope.vocabulary.diverged else ():
        if (r := scope.axes[axis]).lower() in RADII and not any(
            partial(partial(equation, symbol), axis_symbol(axis)) != 0
            for equation in equations
            for symbol, jet in jets_in(equation).items()
            if jet.orders[axis]
        ):
            raise InputError(
                f"lap and div are Cartesian, and {r} looks like a radius",
                key="equations",
                hint=f"Write d{r}({r}*k*u_{r})/{r} for a cylinder or d{r}({r}^2*k*u_{r})/{r}^2 for a sphere. "
                "If the axis is straight, name it x.",
            )
