"""The linearised error equation of one piece, solved by least squares.

The error e of a solution with residual r satisfies, to first order, L e = -r, where L is the linearised problem. That
is solved on fresh points, among the functions that a change of the weights can add. The same solve with the residuals'
signs shuffled shows what a residual of this size could do unseen, which is large wherever small misses are amplified.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.linalg import DampedLeastSquares
from solvers.compute.memory import most_rows
from solvers.loss.batch import Batch, inferred_values
from solvers.loss.loss import Loss
from solvers.loss.sampling import Rows, Sampler
from solvers.loss.scaling import DATA_WEIGHT, Balance
from solvers.loss.terms import given_term
from solvers.model.piece import Piece
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array

MOST_DIRECTIONS = 2500
_ROWS_A_DIRECTION = 4
_POOL = 2
_SHUFFLES = 12
_DAMPINGS = (1e-18, 1e-17, 1e-16, 1e-15, 1e-14, 1e-12, 1e-10)
_UNDEFINED_SHARE = 0.01
_LEAST_RESPONSE, _LEAST_PHYSICAL_RESPONSE = 1e-4, 1e-2


@dataclass(frozen=True)
class Corrections:
    """Changes of a piece's weights, [directions, 1 + shuffles], that stand for samples of its error."""

    piece: Piece
    directions: Tensor
    changes: Tensor
    residual: float
    remainder: float
    """The weighted residual, and what no such change removes of it."""
    standard_errors: tuple[float | None, ...]

    def at(self, points: Array, jet: Jet, meter: work.Meter) -> Tensor:
        """[points, 1 + shuffles]"""
        piece, count = self.piece, len(points)
        rows = Rows(given_term("data", piece.frame.problem, jet), points, 0 * points, np.zeros(count), np.ones(count))
        batch = Batch(piece.frame, piece.network, [(rows, rows.shares)], torch.float64, piece.weights.device, meter)
        return batch.linearise(piece.weights)[1][self.directions].T @ self.changes

    def of_fields(self, points: Array, meter: work.Meter) -> Array:
        """[unknowns, points, 1 + shuffles]"""
        fields = [Jet(unknown, (0,) * points.shape[1]) for unknown in range(len(self.piece.frame.scales))]
        return torch.stack([self.at(points, jet, meter) for jet in fields]).cpu().numpy()


def correct(
    piece: Piece,
    before: Piece | None,
    sampler: Sampler,
    meter: work.Meter,
    carried: Corrections | None = None,
    most: int = MOST_DIRECTIONS,
    dense: int = 0,
) -> Corrections:
    """`carried` are the corrections of `before`, which move what it hands over. At most `most` weights vary.

    The rows are chosen by residual from three pools in turn, each denser where the last was large; see `Loss.pool`.
    """
    weights, device, size = piece.weights, piece.weights.device, piece.network.size
    chosen = np.sort(sampler.rng.permutation(size)[:most])
    directions = torch.as_tensor(np.concatenate([chosen, np.arange(size, len(weights))]), device=device)
    balance = Balance(piece.frame, piece.constants, data_weight=DATA_WEIGHT)
    points = _ROWS_A_DIRECTION * max(256, len(directions))
    loss = Loss(piece.network, balance, points, torch.float64, device, sampler, meter, before.field if before else None)
    for at_least in (0, 0, dense):
        pool = loss.pool(_POOL, at_least)
        by_term = pool.by_term(pool.residuals(weights))
        all_rows = loss.adapt(pool, by_term)
    undefined = max(rows.shares[~np.isfinite(r)].sum() for rows, r in zip(pool.rows, by_term, strict=True))

    # A few rows at a time, since the Jacobian in all the weights of a large network would not fit.
    step, count = max(256, most_rows(len(weights), torch.float64, device) // 4), sum(map(len, all_rows))
    jacobian, right = weights.new_empty(len(directions), count), weights.new_empty(count, 1 + _SHUFFLES)
    measured, done = torch.zeros(count, dtype=torch.bool, device=device), 0
    for whole in all_rows:
        for rows in (whole.take(slice(start, start + step)) for start in range(0, len(whole), step)):
            span, done = slice(done, done + len(rows)), done + len(rows)
            residuals, part = loss.batch_of([rows]).linearise(weights)
            signs = np.c_[np.ones(len(rows)), sampler.rng.choice([-1.0, 1.0], (len(rows), _SHUFFLES))]
            jacobian[:, span], right[span] = part[directions], residuals[:, None] * weights.new_tensor(signs)
            measured[span] = rows.term.kind == "data"
            if rows.term.kind == "handover" and rows.term.jet and carried:
                right[span] -= weights.new_tensor(balance(rows)[1][:, None]) * carried.at(
                    rows.points, rows.term.jet, meter
                )

    system = DampedLeastSquares(jacobian)
    meter.add(
        work.gram_cost(len(directions), count, torch.float64) + work.cholesky_cost(len(directions), torch.float64)
    )
    if undefined > _UNDEFINED_SHARE or not any(system.factorise(damping) for damping in _DAMPINGS):
        return Corrections(piece, directions, weights.new_zeros(len(directions), 1 + _SHUFFLES), np.inf, np.inf, ())
    changes = system.step(right)
    left = right[:, 0] + changes[:, 0] @ jacobian
    standard_errors = _standard_errors(piece, system, left, measured)
    residual, remainder = (values[~measured].norm().item() for values in (right[:, 0], left))
    return Corrections(piece, directions, changes, residual, remainder, standard_errors)


def _standard_errors(
    piece: Piece, system: DampedLeastSquares, left: Tensor, measured: Tensor
) -> tuple[float | None, ...]:
    """The sandwich estimate, which needs no stated noise level and allows a different one for each field."""
    problem, errors = piece.frame.problem, []
    _, slopes = inferred_values(problem, piece.weights[piece.network.size :])
    readings, count = int(measured.sum()), len(slopes)
    for index, (slope, value) in enumerate(zip(slopes, piece.constants, strict=True)):
        unit = left.new_zeros(len(system.jacobian), 1)
        unit[index - count] = 1
        column = system.solve(unit)[:, 0]
        influence = column @ system.jacobian
        size, error = max(abs(value), float(slope)), (influence * left).norm().item() * float(slope)
        # How far the readings, or else the equations and conditions, answer a change of the constant by its own size.
        answers = influence * size / (float(slope) * column[index - count])
        if answers[~measured].norm() > _LEAST_PHYSICAL_RESPONSE:
            errors.append(error)
        elif readings > count and answers[measured].norm() > _LEAST_RESPONSE * DATA_WEIGHT and error < size:
            errors.append(error * (readings / (readings - count)) ** 0.5)
        else:
            errors.append(None)
    return tuple(errors)
