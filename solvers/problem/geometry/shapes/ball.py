"""A disc or a ball."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import AliasChoices, Field

from solvers.errors import InputError
from solvers.problem.algebra.intervals import cosine, product, sine
from solvers.problem.entries import Formula
from solvers.problem.geometry.shapes.box import Box
from solvers.problem.geometry.shapes.protocol import Entry, Mask, Numbers, Piece, Shape, expect_dimensions
from solvers.problem.problem import Array


@dataclass(frozen=True, eq=False)
class Ball:
    """Its outline is one piece."""

    centre: Array
    radius: float
    effort = 1

    def inside(self, points: Array) -> Mask:
        return np.sum((points - self.centre) ** 2, axis=1) <= self.radius**2

    def pieces(self) -> Sequence[Piece]:
        return [self]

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

    def nearest(self, points: Array) -> Array:
        offsets = (points - self.centre).T
        columns = [np.atan2(offsets[1], offsets[0]) / (2 * math.pi) % 1]
        for axis in range(2, len(self.centre)):
            height = np.sin(np.atan2(offsets[axis], np.linalg.norm(offsets[:axis], axis=0)))
            columns.append(_share(height, axis))
        return np.column_stack(columns)


def _height(share: Array, axis: int) -> Array:
    """The height below which this share of a unit sphere lies, where its last axis has this index."""
    if axis == 2:
        return 2 * share - 1
    from scipy.special import betaincinv

    return 2 * betaincinv(axis / 2, axis / 2, share) - 1


def _share(height: Array, axis: int) -> Array:
    """The inverse of `_height`."""
    if axis == 2:
        return (1 + height) / 2
    from scipy.special import betainc

    return betainc(axis / 2, axis / 2, (1 + height) / 2)


class Keys(Entry):
    centre: list[Formula] = Field(validation_alias=AliasChoices("centre", "center"))
    radius: Formula

    def shape(self, dimensions: int, numbers: Numbers) -> Shape:
        expect_dimensions(len(self.centre), dimensions)
        centre, radius = numbers(self.centre), float(numbers(self.radius))
        if not 0 < radius < 1e100:
            raise InputError("the radius must be positive and finite")
        return Ball(centre, radius) if dimensions > 1 else Box(centre - radius, centre + radius)
