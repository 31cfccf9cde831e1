"""Ordinary differential equations as a first-order system."""

import numpy as np

from solvers.problem.algebra.symbols import axis_symbol, jet_symbol, jets_in
from solvers.problem.problem import Array, Problem
from solvers.reference.effort import Effort, Unsolved
from solvers.reference.residuals import Residuals, Values


class FirstOrder:
    """The state is every derivative below each unknown's highest, and the equations give the highest."""

    def __init__(self, problem: Problem, effort: Effort) -> None:
        equations = [equation.residual for equation in problem.equations]
        jets = jets_in(*equations).values()
        orders = [max(jet.orders[0] for jet in jets if jet.unknown == u) for u in range(len(problem.unknowns))]
        lower = [(unknown, order) for unknown, highest in enumerate(orders) for order in range(highest)]
        self.state = [jet_symbol(unknown, (order,)) for unknown, order in lower]
        self._rates = [jet_symbol(unknown, (order + 1,)) for unknown, order in lower]
        self._fields = [jet_symbol(unknown, (0,)) for unknown in range(len(orders))]
        self._equations = Residuals(equations, effort, [jet_symbol(u, (order,)) for u, order in enumerate(orders)])
        used = jets_in(*(condition.residual for condition in problem.conditions))
        if not lower or not used.keys() <= {*self.state, *self._equations.by}:
            raise Unsolved("no derivative, or a condition on one beyond the equations'")

    def values(self, setting: Values, positions: Array, state: Array) -> Values:
        """Every symbol at the positions, given the state there as [state, positions]."""
        values = setting | {axis_symbol(0): positions} | dict(zip(self.state, state, strict=True))
        return values | dict(zip(self._equations.by, self._equations.solve(values, len(positions)), strict=True))

    def rates(self, setting: Values, positions: Array, state: Array) -> Array:
        values = self.values(setting, positions, state)
        return np.array([values[symbol] for symbol in self._rates])

    def fields(self, setting: Values, positions: Array, state: Array) -> Array:
        values = self.values(setting, positions, state)
        return np.column_stack([values[symbol] for symbol in self._fields])


def sizes(state: Array) -> Array:
    """A positive size for each row."""
    largest = np.abs(state).max(axis=1)
    return np.where(largest > 0, largest, largest.max() or 1.0)
