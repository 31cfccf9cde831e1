"""Measurements that lie far from a fit while their neighbours do not."""

from collections.abc import Callable

import numpy as np
import scipy
from numpy.typing import NDArray

from solvers.problem.problem import Array, Samples

_SIMILAR = 21
_OUTLYING, _WORTH_NAMING = 6.0, 0.01
_FEWEST, _MOST_SHARE = 8, 0.2


def among_similar(smooth: Callable[[Array, int], Array], sizes: Array, fitted: Array) -> Array:
    """Noise often grows with the signal, so it is taken from the measurements of similar size."""
    order = np.argsort(fitted)
    return smooth(sizes[order], min(_SIMILAR, 2 * len(sizes)))[np.argsort(order)]


def outlying(misses: Array, weights: Array, fitted: Array, stated: bool) -> NDArray[np.bool_]:
    """Of one field's weighted misses. If the noise is `stated`, it is 1 in their unit."""
    sizes = np.abs(misses)
    medians = np.maximum(among_similar(scipy.ndimage.median_filter, sizes, fitted), np.median(sizes))
    usual = medians / scipy.special.ndtri(0.75)
    far = (sizes > _OUTLYING * np.maximum(usual, stated)) & (sizes / weights > _WORTH_NAMING * fitted.std())
    return far & (len(far) >= _FEWEST) & (far.mean() <= _MOST_SHARE)


def isolated(far: NDArray[np.bool_], misses: Array, points: Array) -> NDArray[np.bool_]:
    """Those of the far misses that the nearest measurement does not share, as it would a fault of the model."""
    if not far.any():
        return far
    lengths = np.ptp(points, axis=0)
    unit, own = points / np.where(lengths, lengths, 1), np.flatnonzero(far)
    pairs = scipy.spatial.KDTree(unit).query(unit[own], k=2)[1]
    nearest, alone = np.where(pairs[:, 0] == own, pairs[:, 1], pairs[:, 0]), far.copy()
    alone[own] = ~(far[nearest] & (misses[nearest] * misses[own] > 0))
    return alone


def has_wild_readings(data: Samples) -> bool:
    """Whether a lone value lies far outside the range of the rest, as a logger's 9999 does."""
    for column in data.values.T[np.isfinite(data.values).sum(0) >= _FEWEST]:
        known = np.isfinite(column)
        low, middle, high = np.quantile(column[known], [_MOST_SHARE, 0.5, 1 - _MOST_SHARE])
        misses = column[known] - middle
        if isolated(np.abs(misses) > _OUTLYING * (high - low), misses, data.points[known]).any():
            return True
    return False
