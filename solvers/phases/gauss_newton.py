"""Damped Gauss-Newton, with each step bent along the valley until the linear model's promise is kept."""

from collections.abc import Callable, Iterator
from itertools import count

import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.linalg import DampedLeastSquares
from solvers.compute.memory import most_rows
from solvers.loss.batch import Batch
from solvers.loss.loss import Loss
from solvers.phases.protocol import Context, Step

_ATTEMPTS = 16
_LEAST_DAMPING = {torch.float32: 2e-7, torch.float64: 1e-19}
_MOST_DAMPING = 1e3
_REDRAW_EVERY = 3
_LENGTHS = {1.0: 1 / 3, 0.5: 1.0, 0.25: 2.0}
"""Step lengths to try, each with what its success multiplies the damping by."""
_AFTER_FAILURE = 4.0
_MOST_CORRECTIONS = 8
_WORTH_ANOTHER = 0.97


def gauss_newton(loss: Loss, weights: Tensor, context: Context) -> Iterator[Step]:
    # Where all the points would not fit, each step takes as many as do, and new ones every time.
    crowded = loss.limit_rows(most_rows(len(weights), torch.float64, weights.device), weights)
    jacobian, failures = None, 0
    for steps in count(1):
        residuals, jacobian = loss.batch.linearise(weights, jacobian)
        if context.held_steps:
            context.held_steps -= 1
            jacobian[loss.network.size :] = 0
        found = _descend(loss.batch, weights, residuals, jacobian, context)
        failures = 0 if found else failures + 1
        weights, value = found or (weights, (residuals @ residuals).item())
        redraw = crowded or not found or steps % _REDRAW_EVERY == 0
        if context.damping < _LEAST_DAMPING[loss.dtype] or not found:
            redraw |= loss.raise_precision()
            context.damping = min(max(context.damping, _LEAST_DAMPING[loss.dtype]), 1.0)
        yield Step(weights, value, redraw)
        if failures > 2:
            return


def _descend(
    batch: Batch, weights: Tensor, residuals: Tensor, jacobian: Tensor, context: Context
) -> tuple[Tensor, float] | None:
    """A lower point and its loss. The damping rises until there is one, and falls after a full step."""
    system, value = DampedLeastSquares(jacobian), (residuals @ residuals).item()
    batch.meter.add(work.gram_cost(len(weights), batch.size, batch.dtype))

    def step(miss: Tensor) -> Tensor:
        batch.meter.add(work.stream_cost(1.5 * jacobian.numel(), batch.dtype) + work.host_cost(0, 40))
        return system.step(miss)

    for _ in range(_ATTEMPTS):
        batch.meter.add(work.cholesky_cost(min(jacobian.shape), batch.dtype))
        if system.factorise(context.damping):
            velocity = step(residuals)
            # A constant that the data hardly feel yet would leap to where they never will.
            if len(weights) > batch.network.size:
                velocity /= (velocity[batch.network.size :].abs() / _reach(batch, weights)).max().clamp(min=1)
            change = velocity.to(batch.dtype) @ jacobian
            # Geodesic acceleration: what the linear model misses after a full step bends the path.
            bend = step(batch.residuals(weights + velocity) - residuals - change)
            for length, factor in _LENGTHS.items():
                start = weights + length * velocity + length**2 * bend
                trial, lower = _correct(batch, start, residuals + length * change, step)
                if lower < value:
                    context.damping *= factor
                    return trial, lower
        if context.damping > _MOST_DAMPING:
            break
        context.damping *= _AFTER_FAILURE
    return None


def _reach(batch: Batch, weights: Tensor) -> Tensor:
    """How far each inferred constant's entry may move in one step: by a factor of a few."""
    entries = zip(batch.frame.problem.inferred, weights[batch.network.size :].tolist(), strict=True)
    return weights.new_tensor([1.0 if constant.positive else 2 + abs(entry) for constant, entry in entries])


def _correct(batch: Batch, weights: Tensor, promised: Tensor, step: Callable[[Tensor], Tensor]) -> tuple[Tensor, float]:
    """Move towards the residuals that the linear model promised, by chord steps with Anderson's mixing.

    Each costs one pass and no new factor, and together they allow a hundred times less damping.
    """
    residuals = batch.residuals(weights)
    value = (residuals @ residuals).item()
    moves, ends = [], []
    for _ in range(_MOST_CORRECTIONS):
        moves.append(step(residuals - promised))
        ends.append(trial := weights + moves[-1])
        if len(moves) > 1:
            differences = moves[-1] - torch.stack(moves[:-1])
            mix, _ = torch.linalg.solve_ex(differences @ differences.T, differences @ moves[-1])
            trial = trial - mix @ (trial - torch.stack(ends[:-1]))
        there = batch.residuals(trial)
        before, lower = value, (there @ there).item()
        if lower < value:
            weights, residuals, value = trial, there, lower
        if not lower < _WORTH_ANOTHER * before:
            break
    return weights, value
