"""Training where a field is unknown: Gauss-Newton under a smoothness prior that is chosen anew in each round."""

import math
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from solvers.compute.least_squares import DenseLeastSquares
from solvers.loss.batch import Batch
from solvers.loss.terms import field_rows
from solvers.model.constants import shortened
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.phases.descent import descend
from solvers.training.growth import Ending
from solvers.training.trainer import Trainer
from solvers.training.window import Window
from solvers.verdict.error_equation import MOST_DIRECTIONS, ErrorEquation
from solvers.verdict.smoothness import Prior, smoothed
from solvers.verdict.verdict import final_estimate, stopping_estimate

_OPENING_STEPS, _OPENING_SHARE = 24, 0.2
_STEPS, _FIRST_DAMPING, _LEAST_DAMPING = 10, 1e-7, 1e-19
_EMPHASES = (30.0, 10.0, 3.0, 1.0)
"""On the measurements and the prior. Under strict equations from the start, the field would flatten and stay so."""
_SLOW, _SETTLED, _BESIDE_NOISE = 0.9, 0.98, 0.4
_GROWTH, _ROUNDS_TO_PAY_OFF = 1.25, 6


def smooth_fit(trainer: Trainer, window: Window) -> Ending | None:
    """None if no prior can be chosen. It ends once the network's own error is small beside what the noise causes."""
    clock, damping = trainer.clock, _FIRST_DAMPING
    trainer.fit(window, _OPENING_STEPS, until=_OPENING_SHARE)
    piece, emphases = window.best, list(_EMPHASES)
    while not trainer.ended:
        began = clock.work
        equation = ErrorEquation(piece, None, trainer.sampler, clock)
        if (prior := smoothed(equation)[1]) is None:
            return None
        piece, damping, gain = _descended(trainer, _Rows(equation, prior, emphases[0]), piece, damping)
        if clock.used() >= 1:
            break
        if len(emphases) > 1:
            del emphases[: gain > _SLOW]
            continue
        if gain > _SETTLED and not trainer.ended:
            estimate = final_estimate(trainer.model(), clock, clock.work_left() / 2)
            if estimate.own_error < max(stopping_estimate(clock.budget.tol or 0), _BESIDE_NOISE * estimate.noise):
                return Ending("converged", estimate)
            if trainer.recipe.grow and _ROUNDS_TO_PAY_OFF * (clock.work - began) < clock.work_left():
                piece, damping = _widened(trainer, window, piece), _FIRST_DAMPING
    return Ending(trainer.ended or "out of budget")


class _Rows:
    """The equation's rows and the prior's, at any weights."""

    def __init__(self, equation: ErrorEquation, prior: Prior, emphasis: float) -> None:
        piece, self._prior = equation.piece, replace(prior, rows=emphasis * prior.rows)
        values = [field_rows(piece.frame, jet, points) for jet, points in prior.places]
        pairs = [(each, each.shares) for each in values]
        for rows, weights in zip(equation.rows, equation.row_weights, strict=True):
            pairs.append((rows, weights * emphasis if rows.term.measured else weights))
        self._batch = Batch(piece.frame, piece.network, pairs, torch.float64, piece.weights.device, equation.meter)

    def residuals(self, weights: Tensor) -> Tensor:
        return self._mixed(self._batch.residuals(weights), self._prior.mean)

    def linearise(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        residuals, jacobian = self._batch.linearise(weights)
        return self._mixed(residuals, self._prior.mean), self._mixed(jacobian, 0.0)

    def _mixed(self, rows: Tensor, mean: Tensor | float) -> Tensor:
        count = len(self._prior.mean)
        return torch.cat([(rows[..., :count] - mean) @ self._prior.rows.T, rows[..., count:]], -1)


def _descended(trainer: Trainer, rows: _Rows, piece: Piece, damping: float) -> tuple[Piece, float, float]:
    """After some steps: the piece, the damping, and the share of the loss that the later half of the steps has left."""
    losses: list[float] = []
    while len(losses) < _STEPS and not trainer.ended and trainer.clock.used() < 1:
        residuals, jacobian = rows.linearise(piece.weights)
        system, shorten = DenseLeastSquares(jacobian, trainer.clock), partial(shortened, piece.problem, piece.weights)
        found = descend(rows.residuals, system, piece.weights, residuals, damping, trainer.clock, shorten)
        piece, damping = replace(piece, weights=found.weights), min(max(found.damping, _LEAST_DAMPING), 1.0)
        losses.append(found.loss)
        trainer.report("gauss-newton", found.loss, Model((piece,)))
    return piece, damping, losses[-1] / losses[len(losses) // 3] if losses and losses[-1] else 1.0


def _widened(trainer: Trainer, window: Window, piece: Piece) -> Piece:
    width = math.ceil(piece.network.sizes[1] * _GROWTH)
    wider = piece.network.widened(piece.weights, width, window.first_layer_scale, trainer.sampler.rng)
    if not wider or wider[0].size > MOST_DIRECTIONS:
        return piece
    trainer.note("grow", parameters=wider[0].size)
    return Piece(piece.frame, *wider)
