"""One Levenberg-Marquardt step, bent along the valley until the linear model's promise is kept.

It knows the residuals as a function and the Jacobian as a `LeastSquares`, and nothing of networks or points.
"""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from solvers.compute.least_squares import LeastSquares

_ATTEMPTS = 16
_MOST_DAMPING = 1e3
_LENGTHS = {1.0: 1 / 3, 0.5: 1.0, 0.25: 2.0}
"""Step lengths to try, each with what its success multiplies the damping by."""
_AFTER_FAILURE = 4.0
_MOST_CORRECTIONS = 8
_WORTH_ANOTHER = 0.97

Map = Callable[[Tensor], Tensor]


@dataclass(frozen=True)
class Descent:
    weights: Tensor
    loss: float
    damping: float
    """What the next step should start from."""
    moved: bool


def descend(
    residuals_at: Map,
    system: LeastSquares,
    weights: Tensor,
    residuals: Tensor,
    damping: float,
    shorten: Map = lambda step: step,
) -> Descent:
    """Look for a lower point. The damping rises until there is one, and falls after a full step."""
    value = (residuals @ residuals).item()
    for _ in range(_ATTEMPTS):
        if system.factorise(damping):
            velocity = shorten(system.step(residuals))
            change = system.apply(velocity)
            # Geodesic acceleration: what the linear model misses after a full step bends the path.
            bend = system.step(residuals_at(weights + velocity) - residuals - change)
            for length, factor in _LENGTHS.items():
                start = weights + length * velocity + length**2 * bend
                trial, lower = _correct(residuals_at, system, start, residuals + length * change)
                if lower < value:
                    return Descent(trial, lower, damping * factor, moved=True)
        if damping > _MOST_DAMPING:
            break
        damping *= _AFTER_FAILURE
    return Descent(weights, value, damping, moved=False)


def _correct(residuals_at: Map, system: LeastSquares, weights: Tensor, promised: Tensor) -> tuple[Tensor, float]:
    """Move towards the residuals that the linear model promised, by chord steps with Anderson's mixing.

    Each costs one pass and no new factor, and together they allow a hundred times less damping.
    """
    residuals = residuals_at(weights)
    value = (residuals @ residuals).item()
    moves, ends = [], []
    for _ in range(_MOST_CORRECTIONS):
        moves.append(system.step(residuals - promised))
        ends.append(trial := weights + moves[-1])
        if len(moves) > 1:
            differences = moves[-1] - torch.stack(moves[:-1])
            mix, _ = torch.linalg.solve_ex(differences @ differences.T, differences @ moves[-1])
            trial = trial - mix @ (trial - torch.stack(ends[:-1]))
        there = residuals_at(trial)
        before, lower = value, (there @ there).item()
        if lower < value:
            weights, residuals, value = trial, there, lower
        if not lower < _WORTH_ANOTHER * before:
            break
    return weights, value
