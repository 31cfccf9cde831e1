"""An interval, a rectangle or a cuboid."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solvers.errors import InputError
from solvers.problem.entries import Range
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
class Box:
    low: Array
    high: Array
    effort = 1

    def inside(self, points: Array) -> Mask:
        return np.all((points >= self.low) & (points <= self.high), axis=1)

    def crossings(self, points: Array, axis: int) -> Array:
        apart = np.delete((points < self.low) | (points > self.high), axis, axis=1).any(axis=1, keepdims=True)
        return np.where(apart, np.nan, [self.low[axis], self.high[axis]])

    def pieces(self) -> Sequence[Piece]:
        edges, directions = np.diag(self.high - self.low), np.eye(len(self.low))
        return [
            Flat(np.where(direction, end, self.low), np.delete(edges, axis, axis=0), sign * direction)
            for axis, direction in enumerate(directions)
            for sign, end in ((-1, self.low), (1, self.high))
        ]


class Keys(Entry):
    box: list[Range]

    def shape(self, dimensions: int, numbers: Numbers, files: Files = NO_FILES) -> Shape:
        expect_dimensions(len(self.box), dimensions)
        low, high = numbers(self.box).T
        if np.any(low > high):
            raise InputError("a range ends before it starts", hint="A box is [[x0, x1], [y0, y1]].")
        return Box(low, high)
