"""Shapes in space. A shape says which points are inside it, and cuts its outline into pieces that can be sampled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError
from solvers.problem.problem import Array
from solvers.problem.schema import ShapeEntry

Mask = NDArray[np.bool_]


class Piece(Protocol):
    @property
    def measure(self) -> float: ...

    def locate(self, unit: Array) -> tuple[Array, Array]:
        """Map points of the unit cube evenly onto it: the points, NaN where lost, and their unit normals."""


class Shape(Protocol):
    def inside(self, points: Array) -> Mask: ...
    def pieces(self) -> Sequence[Piece]: ...


@dataclass(frozen=True, eq=False)
class Flat:
    """A point, a segment or a rectangle: a corner and the edges that leave it."""

    corner: Array
    edges: Array
    normal: Array

    @property
    def measure(self) -> float:
        return float(np.linalg.norm(self.edges, axis=1).prod())

    def locate(self, unit: Array) -> tuple[Array, Array]:
        return self.corner + unit[:, : len(self.edges)] @ self.edges, np.tile(self.normal, (len(unit), 1))


@dataclass(frozen=True, eq=False)
class Box:
    low: Array
    high: Array

    def inside(self, points: Array) -> Mask:
        return np.all((points >= self.low) & (points <= self.high), axis=1)

    def pieces(self) -> Sequence[Piece]:
        edges, directions = np.diag(self.high - self.low), np.eye(len(self.low))
        return [
            Flat(np.where(direction, end, self.low), np.delete(edges, axis, axis=0), sign * direction)
            for axis, direction in enumerate(directions)
            for sign, end in ((-1, self.low), (1, self.high))
        ]


@dataclass(frozen=True, eq=False)
class Ball:
    """A disc or a ball. Its outline is one piece."""

    centre: Array
    radius: float

    def inside(self, points: Array) -> Mask:
        return np.sum((points - self.centre) ** 2, axis=1) <= self.radius**2

    def pieces(self) -> Sequence[Piece]:
        return [self]

    @property
    def measure(self) -> float:
        return math.pi * (2 * self.radius) ** (len(self.centre) - 1)

    def locate(self, unit: Array) -> tuple[Array, Array]:
        angle = 2 * math.pi * unit[:, 0]
        normals = np.column_stack([np.cos(angle), np.sin(angle)])
        if len(self.centre) == 3:
            height = 2 * unit[:, 1:2] - 1
            normals = np.hstack([normals * np.sqrt(1 - height**2), height])
        return self.centre + self.radius * normals, normals


@dataclass(frozen=True, eq=False)
class Polygon:
    corners: Array
    """Anticlockwise."""

    def inside(self, points: Array) -> Mask:
        x, y = points.T
        odd = np.zeros(len(points), dtype=bool)
        for (x0, y0), (dx, dy), y1 in zip(
            self.corners, _edges(self.corners), np.roll(self.corners[:, 1], -1), strict=True
        ):
            if dy:
                odd ^= ((y0 > y) != (y1 > y)) & (x < x0 + (y - y0) * dx / dy)
        return odd

    def pieces(self) -> Sequence[Piece]:
        return [
            Flat(corner, edge[None], np.array([edge[1], -edge[0]]) / np.hypot(*edge))
            for corner, edge in zip(self.corners, _edges(self.corners), strict=True)
        ]


def make_shape(entry: ShapeEntry, dimensions: int, number: Callable[[str], float]) -> Shape:
    numbers = np.vectorize(number, otypes=[float])
    given = entry.model_dump(exclude_none=True).keys()
    if given == {"polygon"}:
        _expect(2, dimensions)
        return _polygon(numbers(entry.polygon))
    if given == {"box"}:
        _expect(len(entry.box or ()), dimensions)
        low, high = numbers(entry.box).T
        if np.any(low > high):
            raise InputError("a range ends before it starts", hint="A box is [[x0, x1], [y0, y1]].")
        return Box(low, high)
    if given == {"centre", "radius"}:
        _expect(len(entry.centre or ()), dimensions)
        centre, radius = numbers(entry.centre), number(str(entry.radius))
        if not 0 < radius < 1e100:
            raise InputError("the radius must be positive and finite")
        return Ball(centre, radius) if dimensions > 1 else Box(centre - radius, centre + radius)
    raise InputError("a shape has either polygon, or box, or centre and radius")


def _expect(given: int, dimensions: int) -> None:
    if given != dimensions or not given:
        raise InputError(f"the shape has {given} dimensions and the problem's space has {dimensions}")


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
