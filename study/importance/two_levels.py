"""Outcomes that fall into two groups, such as runs that leave a plateau and runs that stay on it.

A Gaussian likelihood reads far too much into a chance run of equal outcomes. Counting the groups does not.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from study.importance.knobs import Array, Levels

BETWEEN_GROUPS = 0.85
"""The share of the variance that the split must explain. Evenly spread values give 0.75, and normal ones 0.64."""


def upper_group(values: Array) -> NDArray[np.bool_] | None:
    """Which values belong to the upper of two clear groups; None if there are no such groups."""
    ordered, below = np.sort(values - values.mean()), np.arange(1, len(values))
    explained = ordered.cumsum()[:-1] ** 2 / (below * below[::-1])
    if explained.max() < BETWEEN_GROUPS * values.var():
        return None
    return values - values.mean() > ordered[explained.argmax()]


class Groups:
    """Each cell, a combination of the regions' sides, has its own chance of the upper group, with Jeffreys's prior."""

    def __init__(self, upper: NDArray[np.bool_], sides: Levels) -> None:
        _, cells = np.unique(sides @ 2 ** np.arange(sides.shape[1]), return_inverse=True)
        member = np.eye(cells.max() + 1)[cells].T
        self._members = np.stack([member * upper, member * ~upper])
        self._totals = self._members.sum(2, keepdims=True).astype(np.intp)
        counts = np.arange(len(upper) + 1)
        self._of_one, self._of_both = gammaln(counts + 0.5) - gammaln(0.5), gammaln(counts + 1)
        self.evidence = float(self._evidence(self._totals)[0])

    def gains(self, rows: Levels, below: Array, low: Levels, high: Levels) -> Array:
        counts = (self._members[..., rows] @ below).astype(np.intp)
        inside = counts.take(high, 2) - counts.take(low, 2)
        return self._evidence(inside) + self._evidence(self._totals - inside) - self.evidence

    def _evidence(self, counts: Levels) -> Array:
        """`counts` is [groups, cells, cases]."""
        return (self._of_one[counts].sum(0) - self._of_both[counts.sum(0)]).sum(0)
