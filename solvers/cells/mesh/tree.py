"""A box, cut in two again and again. Its leaves are the cells."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from solvers.problem.geometry.shapes.protocol import Mask
from solvers.problem.problem import Array

Indices = NDArray[np.int64]

SLIVER = 1e-7
"""An overlap under this share of a cell is rounding."""


@dataclass(frozen=True)
class Tree:
    """Splitting only appends nodes, so a node's number means the same box in every later tree."""

    low: Array
    high: Array
    axis: Indices
    """Along which each node is cut; -1 for a leaf."""
    child: Indices
    """The lower half. The upper one follows it."""

    @classmethod
    def whole(cls, low: Array, high: Array) -> "Tree":
        return cls(low[None], high[None], np.array([-1]), np.array([0]))

    @cached_property
    def leaves(self) -> Indices:
        return np.flatnonzero(self.axis < 0)

    @cached_property
    def size(self) -> Array:
        return self.high - self.low

    @cached_property
    def middle(self) -> Array:
        return (self.low + self.high) / 2

    @cached_property
    def cut(self) -> Array:
        return self.high[self.child, self.axis]

    @property
    def depth(self) -> int:
        nodes, depth = np.zeros(1, dtype=np.int64), 0
        while len(lower := self.child[nodes[self.axis[nodes] >= 0]]):
            nodes, depth = np.r_[lower, lower + 1], depth + 1
        return depth

    def split(self, leaves: Indices, axes: "Indices | int", cuts: "Array | float") -> "Tree":
        low, high = self.low[leaves].repeat(2, axis=0), self.high[leaves].repeat(2, axis=0)
        lower = 2 * np.arange(len(leaves))
        high[lower, axes] = low[lower + 1, axes] = cuts
        axis, child = np.r_[self.axis, np.full(len(low), -1)], np.r_[self.child, np.zeros(len(low), dtype=np.int64)]
        axis[leaves], child[leaves] = axes, len(self.axis) + lower
        return Tree(np.vstack([self.low, low]), np.vstack([self.high, high]), axis, child)

    def halved(self, leaves: Indices, along: Mask, cuts: Array | None = None) -> "Tree":
        """Cut each leaf along its own axes, [leaves, axes], in the middle or at `cuts`."""
        tree, rows, cuts = self, np.arange(len(leaves)), self.middle[leaves] if cuts is None else cuts
        for axis in np.flatnonzero(along.any(axis=0)).tolist():
            chosen = along[rows, axis]
            tree = tree.split(leaves[chosen], axis, cuts[rows[chosen], axis])
            lower = tree.child[leaves[chosen]]
            leaves, rows = np.r_[leaves[~chosen], lower, lower + 1], np.r_[rows[~chosen], rows[chosen], rows[chosen]]
        return tree

    def locate(self, points: Array) -> Indices:
        """The leaf of each point; the nearest one for a point outside the box."""
        nodes, going = np.zeros(len(points), dtype=np.int64), np.arange(len(points))
        while len(going := going[self.axis[nodes[going]] >= 0]):
            at = nodes[going]
            nodes[going] = self.child[at] + (points[going, self.axis[at]] > self.cut[at])
        return nodes

    def overlapping(self, low: Array, high: Array) -> tuple[Indices, Indices]:
        """Pairs of a box and a leaf whose insides meet. A flat box that lies in a cut belongs to the lower side."""
        boxes, nodes = np.arange(len(low)), np.zeros(len(low), dtype=np.int64)
        found = [(boxes[:0], nodes[:0])]
        while len(boxes):
            leaf = self.axis[nodes] < 0
            found.append((boxes[leaf], nodes[leaf]))
            boxes, nodes = boxes[~leaf], nodes[~leaf]
            above = high[boxes, self.axis[nodes]] > self.cut[nodes]
            below = (low[boxes, self.axis[nodes]] < self.cut[nodes]) | ~above
            boxes = np.concatenate([boxes[below], boxes[above]])
            nodes = np.concatenate([self.child[nodes[below]], self.child[nodes[above]] + 1])
        boxes, nodes = map(np.concatenate, zip(*found, strict=True))
        return boxes, nodes

    def beside(self, leaves: Indices, axis: int, side: int, periodic: bool = False) -> tuple[Indices, Indices]:
        """Pairs of one of these leaves and a leaf that touches its upper (1) or lower (-1) face."""
        level = (self.high if side > 0 else self.low)[leaves, axis]
        first, last = (self.low[0, axis], self.high[0, axis])[::side]
        if periodic:
            level = np.where(level == last, first, level)
        leaves, level = leaves[level != last], level[level != last]
        margin = SLIVER * self.size[leaves]
        low, high = self.low[leaves] + margin, self.high[leaves] - margin
        low[:, axis] = high[:, axis] = np.nextafter(level, side * np.inf)
        own, other = self.overlapping(low, high)
        return leaves[own], other
