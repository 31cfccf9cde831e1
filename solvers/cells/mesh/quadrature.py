"""Points on faces and outlines, each with the share of its cell's face that it stands for."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache
from itertools import product

import numpy as np

from solvers.cells.mesh.tree import Indices
from solvers.problem.geometry.shapes.protocol import Mask
from solvers.problem.problem import Array

_ROUNDS, _SECTIONS, _SHORTEST = 4, 11, 1e-4


@cache
def gauss(count: int, axes: int) -> tuple[Array, Array]:
    """Gauss's points in [-1, 1]^axes, and weights that add up to 1."""
    points, weights = np.polynomial.legendre.leggauss(count)
    chosen = np.array(list(product(range(count), repeat=axes)), dtype=np.int64).reshape(count**axes, axes)
    return points[chosen], (weights[chosen] / 2).prod(axis=1)


def in_boxes(low: Array, high: Array, free: Sequence[int], count: int) -> tuple[Indices, Array, Array]:
    """Gauss's points along the `free` axes of each box, at its middle along the others: box, point and weight."""
    reference, weights = gauss(count, len(free))
    offsets = np.zeros((len(weights), low.shape[1]))
    offsets[:, free] = reference
    points = (low + high)[:, None] / 2 + (high - low)[:, None] / 2 * offsets
    return np.arange(len(low)).repeat(len(weights)), points.reshape(-1, low.shape[1]), np.tile(weights, len(low))


def stretches(labels_at: Callable[[Indices, Array], Indices], lines: int, stops: int) -> tuple[Indices, Array, Array]:
    """The parts of lines, each from 0 to 1, along which a label stays the same and is not negative: line, start, stop.

    Gauss's points on these integrate exactly up to an outline. Counting points in or out would let 1% leak there.
    """

    def changes(rows: Indices, at: Array) -> np.ndarray:
        return np.diff(labels_at(rows.repeat(at.shape[1]), at.ravel()).reshape(at.shape)) != 0

    every, first = np.arange(lines), np.linspace(_SHORTEST, 1 - _SHORTEST, stops)
    rows, gaps = np.nonzero(changes(every, np.tile(first, (lines, 1))))
    cuts, width = first[gaps], first[1] - first[0]
    for _ in range(_ROUNDS if len(rows) else 0):
        width /= _SECTIONS
        cuts = cuts + width * changes(rows, cuts[:, None] + width * np.arange(_SECTIONS + 1)).argmax(axis=1)
    rows, cuts = np.r_[every, rows, every], np.r_[np.zeros(lines), cuts + width / 2, np.ones(lines)]
    order = np.lexsort([cuts, rows])
    long = np.diff(cuts[order]) > 2 * _SHORTEST
    rows, start, stop = rows[order][:-1][long], cuts[order][:-1][long], cuts[order][1:][long]
    kept = labels_at(rows, (start + stop) / 2) >= 0
    return rows[kept], start[kept], stop[kept]


@dataclass(frozen=True)
class Cloud:
    points: Array
    normals: Array
    """From `behind` towards `ahead`."""
    shares: Array
    behind: Indices
    ahead: Indices
    """What lies on either side: a cell at first, and in the end a part, or -1 for nothing."""
    facet: Indices
    """Points between the same two parts are balanced together if this is the same too."""

    def __len__(self) -> int:
        return len(self.points)

    def take(self, chosen: "Mask | Indices") -> "Cloud":
        return Cloud(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def turned(self) -> "Cloud":
        return Cloud(self.points, -self.normals, self.shares, self.ahead, self.behind, -1 - self.facet)

    @staticmethod
    def joined(clouds: Sequence["Cloud"]) -> "Cloud":
        return Cloud(*(np.concatenate([getattr(each, field.name) for each in clouds]) for field in fields(Cloud)))
