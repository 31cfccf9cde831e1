"""Damped Gauss-Newton."""

from collections.abc import Iterator
from functools import partial
from itertools import count

import torch
from torch import Tensor

from solvers.compute.least_squares import DenseLeastSquares
from solvers.compute.memory import most_rows
from solvers.loss.loss import Loss
from solvers.model.constants import constant_entries, shortened
from solvers.phases.descent import descend
from solvers.phases.protocol import Context, Step

_LEAST_DAMPING = {torch.float32: 2e-7, torch.float64: 1e-19}
_REDRAW_EVERY = 3


def gauss_newton(loss: Loss, weights: Tensor, context: Context) -> Iterator[Step]:
    # Where all the points would not fit, each step takes as many as do, and new ones every time.
    crowded = loss.limit_rows(most_rows(len(weights), torch.float64, weights.device), weights)
    problem, jacobian, failures = loss.batch.frame.problem, None, 0
    for steps in count(1):
        residuals, jacobian = loss.batch.linearise(weights, jacobian)
        if context.held_steps:
            context.held_steps -= 1
            jacobian[constant_entries(problem)] = 0
        system, shorten = DenseLeastSquares(jacobian, loss.meter), partial(shortened, problem, weights)
        found = descend(loss.batch.residuals, system, weights, residuals, context.damping, shorten)
        del system
        weights, context.damping, failures = found.weights, found.damping, 0 if found.moved else failures + 1
        redraw = crowded or not found.moved or steps % _REDRAW_EVERY == 0
        if context.damping < _LEAST_DAMPING[loss.dtype] or not found.moved:
            redraw |= loss.raise_precision()
            context.damping = min(max(context.damping, _LEAST_DAMPING[loss.dtype]), 1.0)
        yield Step(weights, found.loss, redraw)
        if failures > 2:
            return
