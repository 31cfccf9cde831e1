"""A strong Wolfe search. Only numbers along the line reach the host, once for each length that is tried."""

import math
import warnings

import numpy as np
import scipy
import torch
from torch import Tensor

from solvers.loss.batch import Batch

_DECREASE, _CURVATURE = 1e-4, 0.9


def probe(batch: Batch, weights: Tensor, direction: Tensor, gradient: Tensor, length: float) -> tuple[Tensor, Tensor]:
    """The gradient after a step; and the loss there, its slope along the line there, and that slope at the start."""
    there, slopes = batch.value_and_gradient(weights.add(direction, alpha=length))
    return slopes, torch.stack([there, slopes @ direction, gradient @ direction]).nan_to_num(nan=math.inf)


def wolfe(
    batch: Batch,
    weights: Tensor,
    direction: Tensor,
    value: float,
    gradient: Tensor,
    full_step: tuple[Tensor, list[float]] | None = None,
) -> tuple[float, float, Tensor] | None:
    """A step length, and the loss and gradient there; None if the loss does not fall.

    `full_step` is the probe of length 1, if the caller has read it already.
    """
    seen: dict[float, tuple[float, float, Tensor]] = {}

    def note(length: float, slopes: Tensor, numbers: list[float]) -> None:
        height, slope, first_slope = numbers
        seen.update({0.0: (value, first_slope, gradient), length: (height, slope, slopes)})

    def at(length: float) -> tuple[float, float, Tensor]:
        if length not in seen:
            slopes, numbers = probe(batch, weights, direction, gradient, length)
            note(length, slopes, numbers.tolist())
        return seen[length]

    if full_step:
        note(1.0, *full_step)
    (height, slope, _), (_, first_slope, _), length = at(1.0), at(0.0), 1.0
    if not (height <= value + _DECREASE * first_slope and abs(slope) <= -_CURVATURE * first_slope):
        with warnings.catch_warnings(action="ignore"):
            length, *_ = scipy.optimize.line_search(
                lambda x: at(float(x[0]))[0],
                lambda x: np.array([at(float(x[0]))[1]]),
                np.zeros(1),
                np.ones(1),
                maxiter=20,
            )
    if length is None:
        return None
    height, _, slopes = at(float(length))
    return (float(length), height, slopes) if height < value else None
