"""Shapes joined by +, - and &."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solvers.errors import InputError
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.geometry.shapes.protocol import Mask, Piece, Shape
from solvers.problem.notation.cursor import Cursor
from solvers.problem.problem import Array

MAX_PARTS = 200


@dataclass(frozen=True)
class Joined:
    left: Shape
    sign: str
    right: Shape

    @cached_property
    def effort(self) -> int:
        return self.left.effort + self.right.effort

    def inside(self, points: Array) -> Mask:
        left, right = self.left.inside(points), self.right.inside(points)
        return left | right if self.sign == "+" else left & (right if self.sign == "&" else ~right)

    def crossings(self, points: Array, axis: int) -> Array:
        found = self.left.crossings(points, axis), self.right.crossings(points, axis)
        return np.hstack([np.broadcast_to(each, (len(points), each.shape[1])) for each in found])

    def pieces(self) -> Sequence[Piece]:
        """All that may be part of the outline: `Domain.outward` tells what is."""
        return [*self.left.pieces(), *(_Unshared(piece, self.left) for piece in self.right.pieces())]


@dataclass(frozen=True)
class _Unshared:
    """A piece, less what it shares with another shape's outline, so that no edge is sampled twice."""

    piece: Piece
    other: Shape

    @property
    def measure(self) -> float:
        return self.piece.measure

    @property
    def joints(self) -> Sequence[float] | Array:
        return self.piece.joints

    def locate(self, unit: Array) -> tuple[Array, Array]:
        points, normals = self.piece.locate(unit)
        step = 1e-10 * (np.abs(points).max() or 1) * normals
        points[self.other.inside(points - step) != self.other.inside(points + step)] = np.nan
        return points, normals

    def enclose(self, low: Array, high: Array) -> tuple[Array, Array]:
        return self.piece.enclose(low, high)

    def nearest(self, points: Array) -> Array:
        return self.piece.nearest(points)


def parts_of(region: Shape | None) -> list[Shape]:
    if isinstance(region, Joined):
        return parts_of(region.left) + parts_of(region.right)
    return [] if region is None else [region]


def shape_named(name: str, shapes: Mapping[str, Shape], others: Sequence[str] = ()) -> Shape:
    if name not in shapes:
        hint = did_you_mean(name, [*shapes, *others]) or "Declare it in [shapes]."
        raise InputError(f"there is no shape named {name}", hint=hint)
    return shapes[name]


def parse_region(text: str, shapes: Mapping[str, Shape]) -> Shape:
    """& binds more tightly than + and -, which go from left to right."""
    if sum(map(text.count, "+-&−")) >= MAX_PARTS:
        raise InputError(f"a region may have {MAX_PARTS} parts")
    cursor = Cursor(text)

    def union() -> Shape:
        shape = intersection()
        while sign := cursor.take("+", "-"):
            shape = Joined(shape, sign, intersection())
        return shape

    def intersection() -> Shape:
        shape = part()
        while cursor.take("&"):
            shape = Joined(shape, "&", part())
        return shape

    def part() -> Shape:
        if not cursor.take("("):
            return shape_named(cursor.name("the name of a shape"), shapes)
        shape = cursor.nested(union)
        cursor.expect(")")
        return shape

    region = union()
    cursor.end()
    return region
