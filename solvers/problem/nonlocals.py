"""Values that no single point knows. Expressions hold a symbol for each, and `Problem.nonlocals` says what it means.

An operand is finished like a residual, with choices by position instead of switches. It may use the symbols of
earlier entries, which are then taken at the operand's own points.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import sympy

if TYPE_CHECKING:
    from solvers.problem.problem import Place


@dataclass(frozen=True)
class Elsewhere:
    """`operand` at other coordinates. Before the start of time it has its value at the start."""

    text: str
    operand: sympy.Expr
    at: tuple[sympy.Expr, ...]
    """One for each axis: in axes, in inferred constants and in the variables of enclosing integrals."""


@dataclass(frozen=True)
class Integral:
    """`operand` integrated over `variable`. Axes and fields in it keep the values of the point that asks."""

    text: str
    operand: sympy.Expr
    variable: sympy.Symbol
    low: sympy.Expr
    high: sympy.Expr


@dataclass(frozen=True)
class Aggregate:
    """One number from the values of `operand` on a place. Axes not in `over` keep the values of the point that asks."""

    text: str
    operand: sympy.Expr
    kind: Literal["integral", "mean", "max", "min"]
    place: "Place"
    over: tuple[int, ...]
    """The axes of space, or time where nothing varies in space. Those that the place fixes take its values."""


type Nonlocal = Elsewhere | Integral | Aggregate


def ends_of(entry: Nonlocal) -> tuple[sympy.Expr, ...]:
    """The expressions that say where an entry looks."""
    return entry.at if isinstance(entry, Elsewhere) else (entry.low, entry.high) if isinstance(entry, Integral) else ()
