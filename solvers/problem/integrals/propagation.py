"""How small changes of the fields and constants, or the errors of quadrature, carry over into an expression."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import sympy

from solvers.problem.algebra.symbols import nonlocals_in
from solvers.problem.geometry.domain import spread
from solvers.problem.integrals.evaluator import Evaluator, Expansion, computed
from solvers.problem.integrals.sites import Sites
from solvers.problem.problem import Array

Changes = Callable[[sympy.Expr, Sites], dict[sympy.Symbol, Array]]
"""Samples of the change, [samples, points], of the local symbols in an expression."""

_MOST_NODES = 1 << 13


@dataclass(frozen=True)
class Propagation:
    """Without `changes`, the samples are the errors of quadrature: one for each of the problem's nonlocal values."""

    evaluator: Evaluator
    changes: Changes | None = None

    def __call__(self, expression: sympy.Expr, sites: Sites) -> tuple[Array, Array]:
        """Its values, [points], and samples of their change, [samples, points]."""
        known = self.evaluator.local(expression, sites)
        changes = self.changes(expression, sites) if self.changes else {}
        for symbol, index in nonlocals_in(expression).items():
            found = self.evaluator.expand(symbol, sites)
            known[symbol], changes[symbol] = found.values, self._of_sums(found, index)[:, found.picks]
        values = np.zeros(len(sites)) + computed(expression, known)
        changed = known | {symbol: known[symbol] + change for symbol, change in changes.items()}
        samples = np.atleast_2d(computed(expression, changed) - values)
        # A sample may leave the domain of a root, which its mirror image does not.
        if np.isnan(samples).any():
            changed = known | {symbol: known[symbol] - change for symbol, change in changes.items()}
            samples = np.where(np.isnan(samples), values - computed(expression, changed), samples)
        return values, samples

    def _of_sums(self, found: Expansion, index: int) -> Array:
        rule, entries = found.rule, len(self.evaluator.problem.nonlocals)
        own = 0.0 if self.changes else np.outer(np.arange(entries) == index, rule.errors)
        if not (self.changes or nonlocals_in(found.operand)) or not len(rule.weights):
            return own + np.zeros((1, len(rule.errors)))
        chosen, weights = np.arange(len(rule.weights)), rule.weights
        if self.changes and len(chosen) > max(_MOST_NODES, 4 * len(rule.errors)):
            marks = np.cumsum(np.abs(weights))
            chosen = np.searchsorted(marks, np.sort(spread(_MOST_NODES, 1)[:, 0]) * marks[-1])
            weights = np.sign(weights[chosen]) * marks[-1] / _MOST_NODES
        inner = Propagation(self.evaluator.inner, self.changes)(found.operand, found.sites.take(chosen))[1] * weights
        return own + np.array([np.bincount(rule.owners[chosen], row, len(rule.errors)) for row in inner])
