"""A disc or a ball."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import AliasChoices, Field

from solvers.errors import InputError
from solvers.problem.entries import Formula
from solvers.problem.geometry.shapes.box import Box
from solvers.problem.geometry.shapes.protocol import Entry, Mask, Numbers, Piece, Shape, expect_dimensions
from solvers.problem.problem import Array


@dataclass(frozen=True, eq=False)
class Ball:
    """Its outline is one piece."""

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


class Keys(Entry):
    centre: list[Formula] = Field(validation_alias=AliasChoices("centre", "center"))
    radius: Formula

    def shape(self, dimensions: int, numbers: Numbers) -> Shape:
        expect_dimensions(len(self.centre), dimensions)
        centre, radius = numbers(self.centre), float(numbers(self.radius))
        if not 0 < radius < 1e100:
            raise InputError("the radius must be positive and finite")
        return Ball(centre, radius) if dimensions > 1 else Box(centre - radius, centre + radius)
