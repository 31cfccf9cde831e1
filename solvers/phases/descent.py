"""One Levenberg-Marquardt step, bent along the valley until the linear model's promise is kept.

It knows the residuals as a function and the Jacobian as a `LeastSquares`, and nothing of networks or points.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from solvers.compute.least_squares import LeastSquares
from solvers.compute.reading_ahead import read_ahead
from solvers.compute.work import Meter

_ATTEMPTS = 16
_MOST_DAMPING = 1e3
_LENGTHS = {1.0: 1 / 3, 0.5: 1.0, 0.25: 2.0}
"""Step lengths to try, each with what its success multiplies the damping by."""
_AFTER_FAILURE = 4.0
_MOST_CORRECTIONS = 8
_WORTH_ANOTHER = 0.97
_READ_AT_ONCE = 8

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
    meter: Meter,
    shorten: Map = lambda step: step,
) -> Descent:
    """Look for a lower point. The damping rises until there is one, and falls after a full step."""
    path: list[Tensor] = []

    def corrections(length: float) -> Iterator[tuple[Tensor, Tensor]]:
        velocity, change, bend = path
        start = weights + length * velocity + length**2 * bend
        return _corrections(residuals_at, system, start, residuals + length * change)

    def full_step() -> Iterator[tuple[Tensor, Tensor]]:
        """First the loss here and whether there is a factor, so that a GPU is asked for those with the first trials."""
        factorised = torch.as_tensor(system.factorise(damping)).to(residuals)
        yield weights, torch.stack([residuals @ residuals, factorised])
        velocity = shorten(system.step(residuals))
        change = system.apply(velocity)
        # Geodesic acceleration: what the linear model misses after a full step bends the path.
        path[:] = velocity, change, system.step(residuals_at(weights + velocity) - residuals - change)
        yield from corrections(1.0)

    for _ in range(_ATTEMPTS):
        trials = read_ahead(full_step(), _READ_AT_ONCE, meter)
        _, (value, factorised) = next(trials)
        for length, factor in _LENGTHS.items() if factorised else ():
            trial, lower = _lowest(trials if length == 1 else read_ahead(corrections(length), _READ_AT_ONCE, meter))
            if lower < value:
                return Descent(trial, lower, damping * factor, moved=True)
        if damping > _MOST_DAMPING:
            break
        damping *= _AFTER_FAILURE
    return Descent(weights, value, damping, moved=False)


def _corrections(
    residuals_at: Map, system: LeastSquares, weights: Tensor, promised: Tensor
) -> Iterator[tuple[Tensor, Tensor]]:
    """These weights, then chord steps with Anderson's mixing towards the promised residuals; each with its loss.

    Each costs one pass and no new factor, and together they allow a hundred times less damping.
    """
    residuals = residuals_at(weights)
    yield weights, (residuals @ residuals)[None]
    moves, ends = [], []
    for _ in range(_MOST_CORRECTIONS):
        moves.append(system.step(residuals - promised))
        ends.append(weights := weights + moves[-1])
        if len(moves) > 1:
            differences = moves[-1] - torch.stack(moves[:-1])
            mix, _ = torch.linalg.solve_ex(differences @ differences.T, differences @ moves[-1])
            weights = weights - mix @ (weights - torch.stack(ends[:-1]))
        residuals = residuals_at(weights)
        yield weights, (residuals @ residuals)[None]


def _lowest(trials: Iterator[tuple[Tensor, list[float]]]) -> tuple[Tensor, float]:
    """Takes trials for as long as each is clearly lower than the one before."""
    weights, (value,) = next(trials)
    for trial, (lower,) in trials:
        before = value
        if lower < value:
            weights, value = trial, lower
        if not lower < _WORTH_ANOTHER * before:
            break
    return weights, value
