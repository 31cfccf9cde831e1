"""A shape says which points are inside it, and cuts its outline into pieces that can be sampled."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError
from solvers.problem.entries import Table
from solvers.problem.problem import Array

Mask = NDArray[np.bool_]
Numbers = Callable[[Any], Array]
"""The values of a formula, or of nested lists of them."""
Files = Mapping[str, str]
NO_FILES: Files = MappingProxyType({})


class Piece(Protocol):
    @property
    def joints(self) -> Sequence[float] | Array:
        """Where along the unit cube's first axis it has corners."""

    @property
    def measure(self) -> float: ...

    def locate(self, unit: Array) -> tuple[Array, Array]:
        """Map points of the unit cube evenly onto it: the points, NaN where lost, and their unit normals."""

    def enclose(self, low: Array, high: Array) -> tuple[Array, Array]:
        """For boxes of the unit cube, boxes in space that hold what `locate` makes of them."""

    def nearest(self, points: Array) -> Array:
        """[points, dimensions - 1]: what `locate` takes to come close to the points."""


class Shape(Protocol):
    @property
    def effort(self) -> int:
        """How many simple tests `inside` makes for each point."""

    def inside(self, points: Array) -> Mask: ...
    def pieces(self) -> Sequence[Piece]: ...

    def crossings(self, points: Array, axis: int) -> Array:
        """[points, any], or one row for all: where along an axis its section through each point changes; NaN for none.

        Coordinates that are NaN are left open: with all others given, these are where a line crosses the outline.
        """


class Entry(Table):
    """The keys that state one kind of shape in a problem file."""

    def files(self) -> list[str]:
        """The files that it names."""
        return []

    @abstractmethod
    def shape(self, dimensions: int, numbers: Numbers, files: Files = NO_FILES) -> Shape: ...


@dataclass(frozen=True, eq=False)
class Flat:
    """A point, a segment or a rectangle: a corner and the edges that leave it."""

    corner: Array
    edges: Array
    normal: Array
    joints = ()

    @property
    def measure(self) -> float:
        return float(np.linalg.norm(self.edges, axis=1).prod())

    def locate(self, unit: Array) -> tuple[Array, Array]:
        return self.corner + unit[:, : len(self.edges)] @ self.edges, np.tile(self.normal, (len(unit), 1))

    def enclose(self, low: Array, high: Array) -> tuple[Array, Array]:
        middle = self.locate((low + high) / 2)[0]
        reach = (high - low)[:, : len(self.edges)] / 2 @ np.abs(self.edges)
        return middle - reach, middle + reach

    def nearest(self, points: Array) -> Array:
        return (points - self.corner) @ self.edges.T / np.sum(self.edges**2, axis=1)


def extent(piece: Piece, dimensions: int) -> Array:
    """The two corners of a box round it."""
    return np.concatenate(piece.enclose(np.zeros((1, dimensions)), np.ones((1, dimensions))))


def expect_dimensions(given: int, dimensions: int) -> None:
    if given != dimensions or not given:
        raise InputError(f"the shape has {given} dimensions and the problem's space has {dimensions}")
