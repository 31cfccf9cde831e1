"""The error of a solution, estimated from the equations alone and carried from each window of time into the next."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from solvers.compute import work
from solvers.loss.sampling import Sampler
from solvers.model.piece import Piece
from solvers.problem.problem import Array
from solvers.verdict.error_equation import MOST_DIRECTIONS, correct

_FIELD_POINTS = 1024
_FEWEST_DIRECTIONS = 400
# What no change of the weights removes from the residual is rough, and integrating a rough function shrinks it.
_REMAINDER_GAIN = 0.1


@dataclass(frozen=True)
class Estimate:
    errors: Array
    """Each field's root mean square error."""
    spreads: Array
    """What each error is relative to: the field's standard deviation, or its scale if it is constant."""
    residual: float
    """The largest weighted residual of any window."""
    standard_errors: tuple[float | None, ...] = ()
    """Of the inferred constants; None where the data cannot identify one."""

    @property
    def relative(self) -> float:
        return float(np.nan_to_num((self.errors / self.spreads).max(), nan=np.inf, posinf=np.inf))


def estimate_error(
    pieces: Sequence[Piece],
    sampler: Sampler,
    meter: work.Meter,
    before: Piece | None = None,
    most: int = MOST_DIRECTIONS,
    dense: int = 0,
) -> Estimate:
    """For consecutive windows, taking what `before` hands to the first as right."""
    problem, carried = pieces[0].frame.problem, None
    squares, moments, lengths, residual = [], [], [], 0.0
    for piece in pieces:
        carried = correct(piece, before, sampler, meter, carried, most, dense)
        points, _ = sampler.locate(piece.frame, problem.interior, _FIELD_POINTS)
        samples = np.square(carried.of_fields(points, meter)).mean(1)
        rough = _REMAINDER_GAIN * carried.remainder * np.array(piece.frame.scales)
        squares.append(samples[:, 0] + samples[:, 1:].mean(1) + rough**2)
        moments.append(piece.values(points))
        lengths.append(piece.frame.share_of(problem.interior))
        before, residual = piece, max(residual, carried.residual)
    errors = np.sqrt(np.average(squares, axis=0, weights=lengths))
    mean = np.average([values.mean(1) for values in moments], axis=0, weights=lengths)
    spreads = np.sqrt(np.average([((v - mean[:, None]) ** 2).mean(1) for v in moments], axis=0, weights=lengths))
    scales = np.max([piece.frame.scales for piece in pieces], axis=0)
    errors = np.hypot(errors, np.finfo(float).eps * np.hypot(mean, scales))
    spreads = np.where(_constant(spreads / scales, errors / scales), scales, spreads)
    assert carried is not None
    return Estimate(errors, spreads, residual, carried.standard_errors)


def affordable_directions(pieces: Sequence[Piece], allowance: float) -> int:
    """As many of a piece's weights as the estimate can vary within some work."""
    size = MOST_DIRECTIONS
    while size > _FEWEST_DIRECTIONS:
        used = [min(size, piece.network.size) for piece in pieces]
        if 2 * sum(work.gram_cost(count, 5 * count, torch.float64) for count in used) < allowance:
            break
        size = size * 4 // 5
    return size


def _constant(spreads: Array, errors: Array) -> np.ndarray:
    """The fields that have no spread for an error to be relative to. Both arguments are in units of the scales.

    A failed run also ends nearly flat against scales that were too large. So a field must be flatter still, unless
    another one shows that the scales are real.
    """
    return (spreads < 10 * errors) & (spreads < (1e-3 if spreads.max() > 0.03 else 1e-7))
