"""The linearised error equation of one piece, solved by least squares.

The error e of a solution with residual r satisfies, to first order, L e = -r, where L is the linearised problem. That
is solved on fresh points, among the functions that a change of the weights can add.
"""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.least_squares import DenseLeastSquares, LeastSquares, Solver
from solvers.compute.memory import most_rows
from solvers.loss.batch import Batch
from solvers.loss.loss import Loss
from solvers.loss.sampling import Sampler
from solvers.loss.scaling import DATA_WEIGHT, Balance
from solvers.loss.terms import Rows, field_rows
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array

MOST_DIRECTIONS = 2500
_ROWS_A_DIRECTION = 4
_POOL, _DRAWS = 2, 3
_MOST_MEASUREMENTS = 8192
_DAMPINGS = (1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-12, 1e-10)
_UNDEFINED_SHARE = 0.01
_FAINT = 1e-3


@dataclass(frozen=True)
class Tangents:
    """The functions that changes of some of a piece's weights add to it."""

    piece: Piece
    directions: Tensor
    """Those weights; the inferred constants are the last."""
    units: Tensor | None = None
    """[directions, 1]: the change of each that counts as 1."""

    def linearised(self, rows: Rows, weights: Array, meter: work.Meter) -> Iterator[tuple[Tensor, Tensor]]:
        """Residuals and their Jacobian, a few rows at a time, since that in all of a large network would not fit."""
        piece, device = self.piece, self.piece.weights.device
        step = max(256, most_rows(len(piece.weights), torch.float64, device) // 4)
        for span in (slice(start, start + step) for start in range(0, len(rows), step)):
            batch = Batch(piece.frame, piece.network, [(rows.take(span), weights[span])], torch.float64, device, meter)
            residuals, jacobian = batch.linearise(piece.weights)
            jacobian = jacobian if len(self.directions) == len(jacobian) else jacobian[self.directions]
            yield residuals, jacobian if self.units is None else jacobian.mul_(self.units)

    def at(self, points: Array, jet: Jet, meter: work.Meter, changes: Tensor | None = None) -> Tensor:
        """One derivative of one field: [points, directions], or [points, k] for k changes of the weights."""
        rows = field_rows(self.piece.frame, jet, points)
        parts = self.linearised(rows, rows.shares, meter)
        return torch.cat([part.T if changes is None else part.T @ changes for _, part in parts])


@dataclass(frozen=True)
class Corrections:
    """Changes of a piece's weights, [directions, k], that stand for samples of its error."""

    tangents: Tangents
    changes: Tensor
    remainder: float
    """What no such change removes of the weighted residual."""

    def at(self, points: Array, jet: Jet, meter: work.Meter) -> Tensor:
        """[points, k]"""
        return self.tangents.at(points, jet, meter, self.changes)

    def of_fields(self, points: Array, meter: work.Meter) -> Array:
        """[unknowns, points, k]"""
        fields = [Jet(unknown, (0,) * points.shape[1]) for unknown in range(len(self.tangents.piece.frame.scales))]
        return torch.stack([self.at(points, jet, meter) for jet in fields]).cpu().numpy()


class ErrorEquation:
    """At most `most` weights vary. Rows are chosen by residual from pools, each denser where the last was large."""

    def __init__(
        self,
        piece: Piece,
        before: Model | None,
        sampler: Sampler,
        meter: work.Meter,
        most: int = MOST_DIRECTIONS,
        solver: Solver = DenseLeastSquares,
    ) -> None:
        self.piece, self.meter, self.sampler, self.solver = piece, meter, sampler, solver
        self.rng = sampler.rng
        weights, device, size = piece.weights, piece.weights.device, piece.network.size
        varied = np.concatenate([np.sort(sampler.rng.permutation(size)[:most]), np.arange(size, len(weights))])
        self.tangents = Tangents(piece, torch.as_tensor(varied, device=device))
        self.balance = Balance(piece.frame, piece.constants, data_weight=DATA_WEIGHT)
        points, fields = _ROWS_A_DIRECTION * max(256, len(varied)), before.field if before else None
        self._loss = Loss(piece.network, self.balance, points, torch.float64, device, sampler, meter, fields)
        self._measurements, self.measured_at = self._measured(sampler)
        for _ in range(_DRAWS):
            self.rows, undefined = self.draw()
        self.row_weights = [self.balance(rows)[1] for rows in self.rows]
        self.residuals, self.jacobian = self.linearised(self.rows, self.row_weights)
        self._revive()
        self.measured = torch.arange(len(self.residuals), device=device) >= len(self.residuals) - len(self.measured_at)
        """Which rows are measurements: the last. `measured_at` has their rows and columns in the problem's data."""
        self.physical = ~self.measured
        """Which are equations and conditions. Any others stand first, and belong to a prior."""
        self.system = self.factorised(self.jacobian) if undefined <= _UNDEFINED_SHARE else None

    def with_prior(self, residuals: Tensor, jacobian: Tensor) -> "ErrorEquation":
        other, no = copy(self), self.measured.new_zeros(len(residuals))
        other.residuals, other.jacobian = (
            torch.cat([residuals, self.residuals]),
            torch.cat([jacobian, self.jacobian], 1),
        )
        other.measured, other.physical = torch.cat([no, self.measured]), torch.cat([no, self.physical])
        other.system = self.factorised(other.jacobian)
        return other

    def draw(self) -> tuple[list[Rows], float]:
        """Fresh rows, and the largest share of a term's place on which its residual is not finite."""
        pool = self._loss.pool(_POOL)
        by_term = pool.by_term(pool.residuals(self.piece.weights))
        undefined = max(rows.shares[~np.isfinite(r)].sum() for rows, r in zip(pool.rows, by_term, strict=True))
        physical = [rows for rows in self._loss.adapt(pool, by_term) if not rows.term.measured]
        return physical + self._measurements, undefined

    def linearised(self, rows: Sequence[Rows], weights: Sequence[Array]) -> tuple[Tensor, Tensor]:
        """[rows] and [directions, rows]"""
        count, done = sum(map(len, rows)), 0
        residuals, jacobian = (self.piece.weights.new_empty(*n, count) for n in ((), (len(self.tangents.directions),)))
        for each, own in zip(rows, weights, strict=True):
            for values, part in self.tangents.linearised(each, own, self.meter):
                span, done = slice(done, done + len(values)), done + len(values)
                residuals[span], jacobian[:, span] = values, part
        return residuals, jacobian

    def factorised(self, jacobian: Tensor, least: float = 0.0) -> LeastSquares | None:
        """With as little damping as rounding allows, but no less than `least`."""
        if not jacobian.sum().isfinite():
            return None
        system = self.solver(jacobian, self.meter)
        return system if any(system.factorise(damping) for damping in _DAMPINGS if damping >= least) else None

    def by_term(self, values: Tensor) -> Iterator[tuple[Rows, Array, Tensor]]:
        """Each term's rows and weights, with a view of its part of `values`."""
        counts = [len(rows) for rows in self.rows]
        return zip(self.rows, self.row_weights, values[-sum(counts) :].split(counts), strict=True)

    def left_of(self, right: Tensor) -> Tensor:
        """What the best change of the weights leaves of some residuals."""
        assert self.system is not None
        return right + self.system.apply(self.system.step(right))

    def corrections(self, right: Tensor) -> Corrections:
        """For residuals [rows, k], of which the first are the true ones."""
        if self.system is None:
            return Corrections(self.tangents, right.new_zeros(len(self.jacobian), right.shape[1]), np.inf)
        changes = self.system.step(right)
        left = right[:, 0] + self.system.apply(changes[:, 0])
        return Corrections(self.tangents, changes, left[self.physical].norm().item())

    def small_culprit(self) -> Array | None:
        """A point of a small feature or part of the boundary, if such things hold most of the residual."""
        squares = np.square(self.residuals.cpu().numpy())
        focused = np.concatenate([np.zeros(len(rows)) if rows.focused is None else rows.focused for rows in self.rows])
        points = np.concatenate([rows.points for rows in self.rows])
        return points[np.argmax(squares * focused)] if 2 * squares @ focused > squares.sum() else None

    def _revive(self) -> None:
        """An answer near zero has tiny output weights, which would hide all the other weights under the damping."""
        sizes = torch.linalg.vector_norm(self.jacobian, np.inf, dim=1, keepdim=True)
        if sizes.median() < _FAINT * sizes.max():
            units = (_FAINT * sizes.max() / sizes.clamp(min=1e-290)).clamp(min=1)
            units[len(units) - len(self.piece.constants) :] = 1
            self.tangents, self.jacobian = replace(self.tangents, units=units), self.jacobian.mul_(units)

    def _measured(self, sampler: Sampler) -> tuple[list[Rows], np.ndarray]:
        data, taken, places = self.piece.problem.data, [], [np.zeros((0, 2), dtype=int)]
        terms = [term for term in self._loss.terms if term.measured]
        for term in terms:
            assert data is not None and term.jet
            rows = term.draw(sampler, 0)
            chosen = np.sort(sampler.rng.permutation(len(rows))[: _MOST_MEASUREMENTS // len(terms)])
            taken.append(rows.take(chosen, rows.shares[chosen] * len(rows) / len(chosen)))
            known = np.flatnonzero(np.isfinite(data.values[:, term.jet.unknown]))
            places.append(np.c_[known[chosen], np.full(len(chosen), term.jet.unknown)])
        return taken, np.vstack(places)


def correct(piece: Piece, before: Model | None, sampler: Sampler, meter: work.Meter) -> Corrections:
    """The first-order correction alone."""
    equation = ErrorEquation(piece, before, sampler, meter)
    return equation.corrections(equation.residuals[:, None])
