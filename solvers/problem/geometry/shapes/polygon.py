"""A polygon that does not cross itself."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from solvers.errors import InputError
from solvers.problem.entries import MAX_ENTRIES, Range
from solvers.problem.geometry.shapes.protocol import (
    NO_FILES,
    Entry,
    Files,
    Flat,
    Mask,
    Numbers,
    Piece,
    Shape,
    expect_dimensions,
)
from solvers.problem.problem import Array


@dataclass(frozen=True, eq=False)
class Polygon:
    corners: Array
    """Anticlockwise."""

    @property
    def effort(self) -> int:
        return len(self.corners) // 2

    def inside(self, points: Array) -> Mask:
        x, y = points.T
        odd = np.zeros(len(points), dtype=bool)
        for (x0, y0), (dx, dy), y1 in zip(
            self.corners, _edges(self.corners), np.roll(self.corners[:, 1], -1), strict=True
        ):
            if dy:
                odd ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * dx / dy)
        return odd

    def crossings(self, points: Array, axis: int) -> Array:
        across, edges = points[:, 1 - axis, None], _edges(self.corners)
        if np.isnan(across).any():
            return self.corners[None, :, axis]
        with np.errstate(all="ignore"):
            along = (across - self.corners[:, 1 - axis]) / edges[:, 1 - axis]
            return np.where((along >= 0) & (along <= 1), self.corners[:, axis] + along * edges[:, axis], np.nan)

    def pieces(self) -> Sequence[Piece]:
        return [
            Flat(corner, edge[None], np.array([edge[1], -edge[0]]) / np.hypot(*edge))
            for corner, edge in zip(self.corners, _edges(self.corners), strict=True)
        ]


class Keys(Entry):
    polygon: Annotated[list[Range], Field(min_length=3, max_length=MAX_ENTRIES)]

    def shape(self, dimensions: int, numbers: Numbers, files: Files = NO_FILES) -> Shape:
        expect_dimensions(2, dimensions)
        return _polygon(numbers(self.polygon))


def _edges(corners: Array) -> Array:
    return np.roll(corners, -1, axis=0) - corners


def _cross(a: Array, b: Array) -> Array:
    return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]


def _polygon(corners: Array) -> Polygon:
    corners = corners[_edges(corners).any(axis=1)]
    edges = _edges(corners)
    side = np.sign(_cross(edges[:, None], corners[None] - corners[:, None]))
    straddles = side * np.roll(side, -1, axis=1) < 0
    following = np.roll(np.eye(len(corners), dtype=bool), 1, axis=1)
    if np.any(straddles & straddles.T & ~following & ~following.T):
        raise InputError("the polygon crosses itself", hint="List its corners in order round the outline.")
    area = _cross(corners - corners[:1], edges).sum()
    if not area:
        raise InputError("the polygon has no area")
    return Polygon(corners if area > 0 else corners[::-1])
