"""A strong Wolfe search. Only numbers along the line reach the host, once for each length that is tried."""

import math
import warnings

import numpy as np
import scipy
import torch
from torch import Tensor

from solvers.loss.batch import Batch

_DECREASE, _CURVATURE = 1e-4, 0.9


def wolfe(
    batch: Batch, weights: Tensor, direction: Tensor, value: float, gradient: Tensor
) -> tuple[float, float, Tensor] | None:
    """A step length, and the loss and gradient there; None if the loss does not fall."""
    seen: dict[float, tuple[float, float, Tensor]] = {}

    def at(length: float) -> tuple[float, float, Tensor]:
        if length not in seen:
            there, slopes = batch.value_and_gradient(weights.add(direction, alpha=length))
            numbers = torch.stack([there, slopes @ direction, gradient @ direction]).nan_to_num(nan=math.inf)
            height, slope, first_slope = numbers.tolist()
            seen.update({0.0: (value, first_slope, gradient), length: (height, slope, slopes)})
        return seen[length]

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
