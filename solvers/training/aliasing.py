"""Evenly spaced readings fit an oscillation as well as they fit its faster aliases."""

import numpy as np
import scipy

from solvers.model.piece import Piece

_LINES, _STOPS = 8, 1024
_OFF_GRID = 0.05
_LEAST_SWING = 0.1


def outruns_readings(piece: Piece) -> bool:
    """Whether the readings lie on a grid in time, or on the only axis, with under two steps to a period of a field."""
    problem = piece.frame.problem
    axis = 0 if len(problem.axes) == 1 else problem.time
    if axis is None or problem.data is None:
        return False
    points = problem.data.points
    times = np.unique(points[:, axis])
    # One snapshot is a step from the start.
    times = np.r_[problem.axes[axis].low, times] if len(times) == 1 else times
    gaps = np.diff(times)
    if not gaps.min() or np.abs(gaps / gaps.min() - np.round(gaps / gaps.min())).max() > _OFF_GRID:
        return False
    lines = np.repeat(points[:: -(-len(points) // _LINES), None], _STOPS, axis=1)
    lines[..., axis] = np.linspace(times[0], times[-1], _STOPS)
    fields = piece.values(lines.reshape(-1, points.shape[1])).reshape(-1, len(lines), _STOPS)
    turns = max(
        sum(len(scipy.signal.find_peaks(sign * line, prominence=_LEAST_SWING * field.std())[0]) for sign in (1, -1))
        for field in fields
        for line in field
    )
    return bool(turns > round(gaps.sum() / gaps.min()))
