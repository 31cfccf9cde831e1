"""The nonlocal values in a residual, as rows of their own that combine the points of a quadrature rule."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy

from solvers.loss.chunks import Fields, Summands
from solvers.loss.residual import compiled
from solvers.model.frame import sides_of
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.problem.algebra.symbols import Jet, jets_in, nonlocals_in
from solvers.problem.integrals.evaluator import Evaluator
from solvers.problem.integrals.propagation import Propagation
from solvers.problem.integrals.sites import Sites
from solvers.problem.nonlocals import Elsewhere
from solvers.problem.problem import Array

_UNSETTLED = 1e-4


@dataclass(frozen=True)
class Reach:
    """What a residual can read: a piece's fields in its window, and before that those of the windows before."""

    piece: Piece
    before: Fields | None

    def links(
        self, expression: sympy.Expr, sites: Sites
    ) -> Iterator[tuple[sympy.Symbol, Summands, np.ndarray | None, Array]]:
        """For each nonlocal value, with a rule that suits the fields: its sums, the one each point takes, an offset.

        The offset holds the past. Where the rule has not settled it also holds noise of the size of the rule's error,
        which no weights can fit, so that the verdict sees it.
        """
        frame = self.piece.frame
        for symbol in nonlocals_in(expression):
            found = self._evaluator.expand(symbol, sites)
            rule, past = found.rule, self._is_past(found.operand, found.sites)
            count, errors, now = len(rule.errors), np.nan_to_num(rule.errors), found.sites.take(~past)
            unsettled = errors * (errors > _UNSETTLED * np.abs(rule.summed(np.abs(rule.values))).mean())
            noise = unsettled[found.picks] * np.random.default_rng(count).choice([-1, 1], len(found.picks))
            owners = None if np.array_equal(rule.owners[~past], np.arange(count)) else rule.owners[~past]
            sides = sides_of(frame.problem, now.points, frame.box)
            part = Summands(compiled(found.operand), now, sides, rule.weights[~past], count, owners, self.before)
            picks = None if np.array_equal(found.picks, np.arange(count)) else found.picks
            yield symbol, part, picks, noise + rule.summed(np.where(past, rule.values, 0))[found.picks]

    def inherited(self, expression: sympy.Expr, sites: Sites, samples: Fields) -> Array:
        """[points, k]: how the expression changes with k samples of the error of the windows before."""

        def changes(part: sympy.Expr, at: Sites) -> dict[sympy.Symbol, Array]:
            early = self._early(at.points)
            found = {symbol: samples(at.points[early], jet) for symbol, jet in jets_in(part).items() if early.any()}
            rows = np.cumsum(early) - 1
            return {symbol: values[rows].T * early for symbol, values in found.items()}

        return Propagation(self._evaluator, changes)(expression, sites)[1].T

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self.piece.problem, self._fields, self.piece.constants)

    def _fields(self, points: Array, wanted: Sequence[Jet]) -> list[Array]:
        early, values = self._early(points), np.empty((len(wanted), len(points)))
        values[:, ~early] = Model((self.piece,)).fields(points[~early], wanted)
        if self.before and early.any():
            values[:, early] = [self.before(points[early], jet) for jet in wanted]
        return list(values)

    def _early(self, points: Array) -> np.ndarray:
        time = self.piece.problem.time
        if self.before is None or time is None:
            return np.zeros(len(points), dtype=bool)
        return points[:, time] < self.piece.box[time][0]

    def _is_past(self, operand: sympy.Expr, sites: Sites) -> np.ndarray:
        """Where it reads nothing but the windows before."""
        early = self._early(sites.points)
        entries = [self.piece.problem.nonlocals[index] for index in nonlocals_in(operand).values()]
        moved = [entry for entry in entries if isinstance(entry, Elsewhere)]
        if self.before is None or jets_in(operand) or len(moved) < len(entries) or not moved:
            return early
        there = (np.column_stack([self._evaluator.values(each, sites) for each in entry.at]) for entry in moved)
        return np.all([self._early(points) for points in there], axis=0)
