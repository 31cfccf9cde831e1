"""Damped Gauss-Newton."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Annotated

import torch
from pydantic import Field, NonNegativeInt
from torch import Tensor

from solvers.compute.least_squares import DenseLeastSquares
from solvers.compute.memory import most_rows
from solvers.loss.loss import Loss
from solvers.model.constants import constant_entries, shortened
from solvers.phases.descent import descend
from solvers.phases.protocol import Stage, Step

NEWTONS_DAMPING = 1e-9
"""For a start near a solution. More would slide down the residual, which often leads to another one."""
_LEAST_DAMPING = {torch.float32: 2e-7, torch.float64: 1e-19}
_REDRAW_EVERY = 3


@dataclass
class GaussNewton:
    damping: Annotated[float, Field(gt=0, le=1)] = 1e-4
    """Where it starts, relative to the trace of JᵀJ."""
    held_steps: NonNegativeInt = 10
    """For this many more steps the inferred constants stay where they are.

    A random network would drag them to wherever its own residual is smallest, which is often zero.
    """
    held: tuple[NonNegativeInt, ...] | None = None
    """Which of them, by their order in the problem; by default all."""

    def steps(self, loss: Loss, weights: Tensor, stage: Stage) -> Iterator[Step]:
        # Where all the points would not fit, each step takes as many as do, and new ones every time.
        crowded = loss.limit_rows(most_rows(len(weights), torch.float64, weights.device), weights)
        problem, jacobian, failures = loss.batch.frame.problem, None, 0
        for steps in count(1):
            residuals, jacobian = loss.batch.linearise(weights, jacobian)
            if self.held_steps:
                self.held_steps -= 1
                for index, row in enumerate(jacobian[constant_entries(problem)]):
                    row *= self.held is not None and index not in self.held
            system, shorten = DenseLeastSquares(jacobian, loss.meter), partial(shortened, problem, weights)
            found = descend(loss.batch.residuals, system, weights, residuals, self.damping, loss.meter, shorten)
            del system
            weights, self.damping, failures = found.weights, found.damping, 0 if found.moved else failures + 1
            redraw = crowded or not found.moved or steps % _REDRAW_EVERY == 0
            if self.damping < _LEAST_DAMPING[loss.dtype] or not found.moved:
                if loss.raise_precision():
                    redraw, failures = True, 0
                self.damping = min(max(self.damping, _LEAST_DAMPING[loss.dtype]), 1.0)
            yield Step(weights, found.loss, redraw)
            if failures > 2:
                return
