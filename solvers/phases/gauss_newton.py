"""Damped Gauss-Newton with geodesic acceleration."""

from collections.abc import Iterator
from itertools import count

import torch
from torch import Tensor

from solvers import work
from solvers.batch import Batch
from solvers.linalg import DampedLeastSquares
from solvers.loss import Loss
from solvers.memory import most_rows
from solvers.phases.protocol import Context, Step

_ATTEMPTS = 16
_LEAST_DAMPING = {torch.float32: 2e-7, torch.float64: 1e-19}
_MOST_DAMPING = 1e3
_REDRAW_EVERY = 3
_LENGTHS = {1.0: 1 / 3, 0.5: 1.0, 0.25: 2.0}
"""Step lengths to try, each with what its success multiplies the damping by."""
_AFTER_FAILURE = 4.0


def gauss_newton(loss: Loss, weights: Tensor, context: Context) -> Iterator[Step]:
    # Where all the points would not fit, each step takes as many as do, and new ones every time.
    crowded = loss.limit_rows(most_rows(len(weights), torch.float64, weights.device), weights)
    jacobian, failures = None, 0
    for steps in count(1):
        residuals, jacobian = loss.batch.linearise(weights, jacobian)
        found = _descend(loss.batch, weights, residuals, jacobian, context)
        failures = 0 if found else failures + 1
        weights, value = found or (weights, (residuals @ residuals).item())
        redraw = crowded or not found or steps % _REDRAW_EVERY == 0
        if context.damping < _LEAST_DAMPING[loss.dtype] or not found:
            redraw |= loss.raise_precision()
            context.damping = min(max(context.damping, _LEAST_DAMPING[torch.float64]), 1.0)
        yield Step(weights, value, redraw)
        if failures > 2:
            return


def _descend(
    batch: Batch, weights: Tensor, residuals: Tensor, jacobian: Tensor, context: Context
) -> tuple[Tensor, float] | None:
    """A lower point and its loss. The damping rises until there is one, and falls after a full step."""
    system, value = DampedLeastSquares(jacobian), (residuals @ residuals).item()
    batch.meter.add(work.gram_cost(*jacobian.shape, batch.dtype))
    for _ in range(_ATTEMPTS):
        batch.meter.add(work.cholesky_cost(min(jacobian.shape), batch.dtype))
        if system.factorise(context.damping):
            batch.meter.add(work.stream_cost(4 * jacobian.numel(), batch.dtype))
            velocity = system.step(residuals)
            # What the linear model misses after a full step bends the path, so that it follows a curved valley.
            bend = system.step(batch.residuals(weights + velocity) - residuals - velocity.to(batch.dtype) @ jacobian)
            for length, factor in _LENGTHS.items():
                trial = weights + length * velocity + length**2 * bend
                if (lower := batch.residuals(trial).square().sum().item()) < value:
                    context.damping *= factor
                    return trial, lower
        if context.damping > _MOST_DAMPING:
            break
        context.damping *= _AFTER_FAILURE
    return None
