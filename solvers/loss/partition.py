"""Boxes of equal mass: a density that follows a front of any direction, is cheap to draw from, and is known."""

from dataclasses import dataclass

import numpy as np

from solvers.problem.problem import Array

_POINTS_A_CELL = 6
_MOST_LEVELS = 11


@dataclass(frozen=True)
class Partition:
    low: Array
    size: Array
    """[cells, axes], like `low`."""
    cuts: tuple[Array, ...]
    """For each round of halving, where each cell was cut."""

    def __len__(self) -> int:
        return len(self.low)

    @classmethod
    def of(cls, points: Array, masses: Array) -> "Partition":
        """Halve the unit cube again and again, along each axis in turn, at the median of the points' mass."""
        low, high = np.zeros((1, points.shape[1])), np.ones((1, points.shape[1]))
        cell, cuts = np.zeros(len(points), dtype=np.int16), []
        orders = np.argsort(points, axis=0).T
        for level in range(min(_MOST_LEVELS, int(np.log2(max(1, len(points) / _POINTS_A_CELL))))):
            axis, cells = level % points.shape[1], np.arange(len(low))
            order = orders[axis][np.argsort(cell[orders[axis]], kind="stable")]
            totals = np.bincount(cell, masses, len(low))
            median = np.searchsorted(np.cumsum(masses[order]), np.cumsum(totals) - totals / 2)
            cut = points[order[median.clip(max=len(order) - 1)], axis]
            # No sliver, and an empty cell is cut in the middle.
            start, length = low[:, axis], high[:, axis] - low[:, axis]
            cut = np.where(totals > 0, cut.clip(start + length / 50, start + length * 49 / 50), start + length / 2)
            cell = 2 * cell + (points[:, axis] > cut[cell])
            low, high = low.repeat(2, axis=0), high.repeat(2, axis=0)
            high[2 * cells, axis] = low[2 * cells + 1, axis] = cut
            cuts.append(cut)
        return cls(low, high - low, tuple(cuts))

    def place(self, unit: Array) -> tuple[Array, Array]:
        """Points of the unit cube dealt out evenly to the cells, and the volume of each one's cell."""
        cell = np.arange(len(unit)) * len(self.low) // len(unit)
        return self.low[cell] + unit * self.size[cell], self.size.prod(1)[cell]

    def density(self, points: Array) -> Array:
        """Of the points that `place` gives, against even ones."""
        cell = np.zeros(len(points), dtype=int)
        for level, cut in enumerate(self.cuts):
            cell = 2 * cell + (points[:, level % points.shape[1]] > cut[cell])
        return 1 / (len(self) * self.size[cell].prod(1))
