"""The points at which an expression is evaluated."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import sympy

from solvers.problem.algebra.symbols import axis_symbol, normal_symbol
from solvers.problem.problem import Array


@dataclass(frozen=True)
class Sites:
    points: Array
    normals: Array
    others: Mapping[sympy.Symbol, Array] = field(default_factory=dict)
    """What else has a value at each point: the variables of enclosing integrals, say."""

    def __len__(self) -> int:
        return len(self.points)

    def take(self, chosen: "np.ndarray | slice") -> "Sites":
        others = {symbol: values[chosen] for symbol, values in self.others.items()}
        return Sites(self.points[chosen], self.normals[chosen], others)

    @property
    def known(self) -> dict[sympy.Symbol, Array]:
        known = {axis_symbol(axis): column for axis, column in enumerate(self.points.T)}
        return known | {normal_symbol(axis): column for axis, column in enumerate(self.normals.T)} | dict(self.others)
