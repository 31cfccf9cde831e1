"""Stiff starts. A transient gets a short window of its own, and the windows after it grow quickly."""

import numpy as np

from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.problem.geometry.domain import spread

# A transient's residual is far above the window's usual one, and has faded within a small share of the window.
_FAR_ABOVE, _FADED, _BRIEF = 100, 0.1, 0.03
_ROOM_FOR_ITS_TAIL = 4
_FACTOR = 30
_SHORTEST = 1e-9
_PROBES = 128


class Transients:
    def __init__(self, time: int) -> None:
        self._time, self._seen_at, self._postponed = time, np.nan, 0.0

    def cut(self, failed: Piece) -> float | None:
        """The length to try in place of a window that has failed, if a transient is the cause."""
        problem = failed.frame.problem
        (start, stop), axis = failed.frame.box[self._time], problem.axes[self._time]
        # With space, a short window would only turn a sudden start into a thin layer.
        if problem.space or stop - start < _FACTOR * _SHORTEST * (axis.high - axis.low):
            return None
        share = _ROOM_FOR_ITS_TAIL * self._lasts(failed)
        # A network that steps over a transient can land on a wrong branch, and leave no trace at the start.
        if not share and start != self._seen_at:
            self._postponed = 0.0
            return None
        self._seen_at, self._postponed = start, max(self._postponed, stop - start)
        return (stop - start) * (share or 1 / _FACTOR)

    def next_length(self, length: float) -> float:
        """What the window after one of this length may span, on the way back to the length that was cut."""
        return min(self._postponed, _FACTOR * length)

    def _lasts(self, piece: Piece) -> float:
        """The share of the window that a transient at its start takes; 0 if there is none."""
        ages = np.r_[np.geomspace(_SHORTEST, _BRIEF, _PROBES), np.linspace(_BRIEF, 1, _PROBES)]
        unit = spread(len(ages), len(piece.frame.box))
        unit[:, self._time] = ages
        low, high = np.transpose(piece.frame.box)
        early, later = np.split(np.abs(Model((piece,)).residuals(low + unit * (high - low))), 2)
        first = early[: _PROBES // 8].max(0)
        stiff = (first > _FAR_ABOVE * np.median(later, axis=0)) & (early[-_PROBES // 16 :].max(0) < _FADED * first)
        return float(ages[:_PROBES][(early > _FADED * first)[:, stiff].any(1)].max(initial=0))
