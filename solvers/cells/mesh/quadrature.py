"""Points on faces and outlines, each with the share of its cell's face that it stands for."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from itertools import product

import numpy as np

from solvers.cells.mesh.tree import Indices
from solvers.problem.geometry.shapes.protocol import Mask
from solvers.problem.problem import Array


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
