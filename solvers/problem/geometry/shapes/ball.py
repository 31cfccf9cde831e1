"""A disc or a ball."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from pydantic import AliasChoices, Field

from solvers.errors import InputError
from solvers.problem.algebra.intervals import cosine, product, sine
from solvers.problem.entries import Formula
from solvers.problem.geometry.shapes.box import Box
from solvers.problem.geometry.shapes.protocol import (
    NO_FILES,
    Entry,
    Files,
    Mask,
    Numbers,
    Piece,
    Shape,
    expect_dimensions,
)
from solvers.problem.problem import Array


@dataclass(frozen=True, eq=False)
class Ball:
    """Its outline is one piece."""

    centre: Array
    radius: float
    effort, joints = 1, ()

    def inside(self, points: Array) -> Mask:
        return np.sum((points - self.centre) ** 2, axis=1) <= self.radius**2

    def pieces(self) -> Sequence[Piece]:
        return [self]

    def crossings(self, points: Array, axis: int) -> Array:
        square = self.radius**2 - np.nansum(np.delete(points - self.centre, axis, axis=1) ** 2, axis=1)
        return self.centre[axis] + np.sqrt(np.where(square > 0, square, np.nan))[:, None] * [-1, 1]

    @property
    def measure(self) -> float:
        dimensions = len(self.centre)
        return 2 * math.pi ** (dimensions / 2) / math.gamma(dimensions / 2) * self.radius ** (dimensions - 1)

    def locate(self, unit: Array) -> tuple[Array, Array]:
        """A circle, lifted by one axis at a time to the sphere of one more dimension."""
        angle = 2 * math.pi * unit[:, 0]
        normals = np.column_stack([np.cos(angle), np.sin(angle)])
        for axis in range(2, len(self.centre)):
            height = _height(unit[:, axis - 1, None], axis)
            normals = np.hstack([normals * np.sqrt(1 - height**2), height])
        return self.centre + self.radius * normals, normals

    def enclose(self, low: Array, high: Array) -> tuple[Array, Array]:
        angle = 2 * math.pi * low[:, 0], 2 * math.pi * high[:, 0]
        columns = [cosine(angle), sine(angle)]
        for axis in range(2, len(self.centre)):
            height = _height(low[:, axis - 1], axis), _height(high[:, axis - 1], axis)
            ring = cosine((np.asin(height[0]), np.asin(height[1])))
            columns = [*(product(column, ring) for column in columns), height]
        least, greatest = self.centre + self.radius * np.transpose(columns, (1, 2, 0))
        return least, greatest

    @property
    def volume(self) -> float:
        return self.measure * self.radius / len(self.centre)

    def fill(self, unit: Array) -> Array:
        """Map the unit cube evenly onto its inside. The last axis sets the distance from the centre."""
        return self.centre + (self.locate(unit)[0] - self.centre) * unit[:, -1:] ** (1 / len(self.centre))

    def enclose_filled(self, low: Array, high: Array) -> tuple[Array, Array]:
        distances = low[:, -1:] ** (1 / len(self.centre)), high[:, -1:] ** (1 / len(self.centre))
        least, greatest = product(tuple(np.array(self.enclose(low, high)) - self.centre), distances)
        return self.centre + least, self.centre + greatest

    def nearest(self, points: Array) -> Array:
        offsets = (points - self.centre).T
        columns = [np.atan2(offsets[1], offsets[0]) / (2 * math.pi) % 1]
        for axis in range(2, len(self.centre)):
            height = np.sin(np.atan2(offsets[axis], np.linalg.norm(offsets[:axis], axis=0)))
            columns.append(np.interp(height, *_heights(axis)))
        return np.column_stack(columns)


@cache
def _heights(axis: int) -> tuple[Array, Array]:
    """Heights on a unit sphere whose last axis has this index, and the share of it that lies below each."""
    if axis == 2:
        return np.array([-1.0, 1.0]), np.array([0.0, 1.0])
    angles = np.linspace(0, np.pi, 4097)
    shares = np.r_[0, np.cumsum(np.sin((angles[1:] + angles[:-1]) / 2) ** (axis - 1))]
    return -np.cos(angles), shares / shares[-1]


def _height(share: Array, axis: int) -> Array:
    return np.interp(share, *_heights(axis)[::-1])


class Keys(Entry):
    centre: list[Formula] = Field(validation_alias=AliasChoices("centre", "center"))
    radius: Formula

    def shape(self, dimensions: int, numbers: Numbers, files: Files = NO_FILES) -> Shape:
        expect_dimensions(len(self.centre), dimensions)
        centre, radius = numbers(self.centre), float(numbers(self.radius))
        if not 0 < radius < 1e100:
            raise InputError("the radius must be positive and finite")
        return Ball(centre, radius) if dimensions > 1 else Box(centre - radius, centre + radius)
