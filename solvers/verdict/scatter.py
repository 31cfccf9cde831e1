"""The fixed points at which a finished answer is looked at."""

from itertools import product

import numpy as np

from solvers.compute.sobol import sobol
from solvers.model.local import Box
from solvers.problem.problem import Array, Place, Problem

_MOST_CANDIDATES = 1 << 20
_PARAMETER_VALUES = 16


def scatter(problem: Problem, place: Place, count: int, box: Box | None = None) -> tuple[Array, Array]:
    """Up to `count` evenly spread points of a place, within the time range of `box`, and their normals."""
    asked = 1 << (count - 1).bit_length()
    while True:
        unit = sobol(asked, len(problem.axes), seed=0)
        if box and (time := problem.time) is not None:
            start, stop = np.interp(box[time], problem.box[time], (0, 1))
            unit[:, time] = start + unit[:, time] * (stop - start)
        points, normals = place.locate(unit)
        if len(points) >= count or asked >= _MOST_CANDIDATES:
            return points[:count], normals[:count]
        asked *= 4


def parameters_of(problem: Problem) -> list[int]:
    return [axis for axis in range(len(problem.axes)) if axis not in (*problem.space, problem.time)]


def parameter_values(problem: Problem) -> Array:
    """[settings, parameters]: the corners of the parameters' ranges, and settings spread between them."""
    axes = [problem.axes[index] for index in parameters_of(problem)]
    corners = np.array(list(product((0.0, 1.0), repeat=len(axes))))
    corners = np.random.default_rng(0).permutation(corners)[:_PARAMETER_VALUES]
    unit = np.vstack([corners, sobol(_PARAMETER_VALUES, len(axes))[1:]])
    return np.column_stack(
        [
            axis.low * (axis.high / axis.low) ** share
            if axis.logarithmic
            else axis.low + share * (axis.high - axis.low)
            for axis, share in zip(axes, unit.T, strict=True)
        ]
    )
