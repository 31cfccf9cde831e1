"""What time stepping asks of a discretisation of one axis of space."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import sympy
from numpy.typing import NDArray

from solvers.problem.problem import Array

Solver = Callable[[NDArray[Any]], NDArray[Any]]


class Slope(NamedTuple):
    """How an expression changes, at each node, with the derivative of an unknown of some order in space."""

    expression: int
    unknown: int
    order: int
    values: NDArray[Any]


class Grid(Protocol):
    nodes: Array
    middles: Array
    """For each node, the middle of the stretch between switches that it belongs to."""
    expressions: list[sympy.Expr]
    """The equations, then what holds at ends and joints."""

    def derivative(self, values: Array, order: int) -> Array:
        """Of [nodes, any]."""

    def interpolate(self, values: Array, positions: Array) -> Array: ...

    def assemble(self, residuals: Array) -> Array:
        """From [expressions, nodes, stages] to one row for each unknown at each node: [unknowns, nodes, stages]."""

    def solver(self, slopes: Sequence[Slope]) -> Solver:
        """Solves the linearised rows, at least roughly, for a right side of [unknowns, nodes]."""
