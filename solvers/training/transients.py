"""Stiff starts, seen in the residual of a window that has failed."""

import numpy as np

from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.problem.geometry.domain import spread

# A transient's residual is far above the window's usual one, and has faded within a small share of the window.
_FAR_ABOVE, _FADED, _BRIEF = 30, 0.1, 0.03
_ROOM_FOR_ITS_TAIL = 4
_YOUNGEST, _SHORTEST_WINDOW = 1e-9, 3e-8
_PROBES = 128


def transient_share(piece: Piece, time: int) -> float | None:
    """The share of the window that a transient at its start needs: 0 without one, None if a cut cannot help."""
    (start, stop), axis = piece.box[time], piece.problem.axes[time]
    # With space, a short window would only turn a sudden start into a thin layer.
    if piece.problem.space or stop - start < _SHORTEST_WINDOW * (axis.high - axis.low):
        return None
    ages = np.r_[np.geomspace(_YOUNGEST, _BRIEF, _PROBES), np.linspace(_BRIEF, 1, _PROBES)]
    unit = spread(len(ages), len(piece.box))
    unit[:, time] = ages
    low, high = np.transpose(piece.box)
    early, later = np.split(np.abs(Model((piece,)).residuals(low + unit * (high - low))), 2)
    first = early[: _PROBES // 8].max(0)
    stiff = (first > _FAR_ABOVE * np.median(later, axis=0)) & (early[-_PROBES // 16 :].max(0) < _FADED * first)
    return _ROOM_FOR_ITS_TAIL * float(ages[:_PROBES][(early > _FADED * first)[:, stiff].any(1)].max(initial=0))
