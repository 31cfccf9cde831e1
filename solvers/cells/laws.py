"""What the networks on the cells must satisfy, compiled once for a problem."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy

from solvers.loss.residual import Residual, compiled
from solvers.problem.algebra.calculus import partial
from solvers.problem.algebra.symbols import jets_in
from solvers.problem.geometry.places import Patch
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Problem

SHARE = sympy.Symbol("share", real=True)
"""How much of the nonlinear terms is switched on, from 0 to 1."""


@dataclass(frozen=True)
class Laws:
    problem: Problem
    rest: tuple[float, ...] | None = None
    """With constant fields here, each law is a blend, by `SHARE`, of itself and its linearisation about them."""

    @cached_property
    def equations(self) -> list[Residual]:
        return [self._compiled(each.residual) for each in self.problem.equations]

    @cached_property
    def orders(self) -> list[int]:
        return [max(sum(jet.orders) for jet in each.jets.values()) for each in self.equations]

    @cached_property
    def conditions(self) -> dict[Residual, list[Patch]]:
        found: dict[Residual, list[Patch]] = {}
        for condition in self.problem.conditions:
            found.setdefault(self._compiled(condition.residual), []).append(patch_of(condition))
        return found

    @cached_property
    def along(self) -> dict[int, list[Residual]]:
        """For each axis that joins cells, what is continuous along it."""
        found = {axis: self.problem.continuous_along(axis) for axis in range(len(self.problem.axes))}
        return {
            axis: list(map(self._compiled, each)) for axis, each in found.items() if each or axis in self.problem.space
        }

    @cached_property
    def across(self) -> list[list[Residual]]:
        """The same for each switch."""
        return [list(map(self._compiled, switch.continuous)) for switch in self.problem.switches]

    @cached_property
    def continuous(self) -> list[bool]:
        """Which fields are continuous themselves. The others, like a pressure, may be infinite at a corner."""
        alone = {
            jet.unknown
            for laws in self.along.values()
            for law in laws
            if len(law.jets) == 1
            for jet in law.jets.values()
        }
        return [unknown in alone or not alone for unknown in range(len(self.problem.unknowns))]

    @cached_property
    def nonlinear(self) -> bool:
        return any(each.nonlinear for each in (*self.equations, *self.conditions))

    @cached_property
    def direction(self) -> int:
        """1 if the past alone decides the future, -1 if it is the other way round, and 0 if neither."""
        time = self.problem.time
        if time is None or self.problem.axes[time].periodic or not self.along.get(time):
            return 0
        axis = self.problem.axes[time]
        stated = {each.place.fixed[time] for each in self.problem.conditions if time in each.place.fixed}
        return (stated == {axis.low}) - (stated == {axis.high})

    def sizes(self, constants: Array) -> Array:
        """What a change of each inferred constant is measured against."""
        pairs = zip(constants, self.problem.inferred, strict=True)
        return np.array([value if each.positive else max(abs(value), abs(each.guess)) or 1.0 for value, each in pairs])

    def _compiled(self, expression: sympy.Expr) -> Residual:
        if self.rest is None or not compiled(expression).nonlinear:
            return compiled(expression)
        rest = {
            s: sympy.Float(self.rest[jet.unknown] * (not any(jet.orders))) for s, jet in jets_in(expression).items()
        }
        linear = expression.xreplace(rest) + sum(
            partial(expression, s).xreplace(rest) * (s - at) for s, at in rest.items()
        )
        if linear.has(sympy.zoo, sympy.nan, sympy.oo, -sympy.oo, sympy.I):
            return compiled(expression)
        return compiled(SHARE * expression + (1 - SHARE) * linear)
