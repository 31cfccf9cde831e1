"""Where a problem lives: the box of its axes, cut down in space to its region."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
import sympy
from numpy.typing import NDArray

from solvers.errors import InputError
from solvers.problem.geometry.shapes.box import Box
from solvers.problem.geometry.shapes.protocol import Mask, Shape
from solvers.problem.problem import Array, Axis, Problem

ROUNDING = 1e-6
"""How far, as a share of an axis's length, a typed coordinate may miss the domain."""


def spread(count: int, dimensions: int) -> Array:
    """Fixed, evenly spread points of the unit cube: Halton's, shifted off the round numbers where formulas break."""
    columns = []
    for base in map(sympy.prime, range(1, dimensions + 1)):
        column = np.zeros(1)
        while len(column) < count:
            column = (column + np.arange(base)[:, None] / (base * len(column))).ravel()
        columns.append((column[:count] + base**0.5) % 1)
    return np.column_stack(columns)


@dataclass(frozen=True)
class Domain:
    axes: tuple[Axis, ...]
    space: tuple[int, ...]
    region: Shape | None = None

    @cached_property
    def low(self) -> Array:
        return np.array([axis.low for axis in self.axes])

    @cached_property
    def high(self) -> Array:
        return np.array([axis.high for axis in self.axes])

    @cached_property
    def length(self) -> Array:
        return self.high - self.low

    @cached_property
    def box(self) -> Box:
        return Box(self.low[list(self.space)], self.high[list(self.space)])

    @cached_property
    def hair(self) -> float:
        """A step in space that is far smaller than any feature and far larger than rounding."""
        return 1e-7 * float(self.length[list(self.space)].min())

    @property
    def effort(self) -> int:
        """How many simple tests `inside` makes for each point, beyond the box's."""
        return 0 if self.region is None else self.region.effort

    def wrap(self, points: Array) -> Array:
        periodic = [axis.periodic for axis in self.axes]
        return np.where(periodic, self.low + (points - self.low) % self.length, points) if any(periodic) else points

    def inside(self, points: Array) -> Mask:
        """Which points lie inside in space, with no allowance for rounding."""
        spatial = self.wrap(points)[:, self.space]
        return self.box.inside(spatial) & (True if self.region is None else self.region.inside(spatial))

    def contains(self, points: Array) -> Mask:
        with np.errstate(invalid="ignore"):
            points = self.wrap(points)
        slack = ROUNDING * self.length
        found = np.all((points >= self.low - slack) & (points <= self.high + slack), axis=1)
        if self.region is None:
            return found
        # A point on the outline has a neighbour inside; one on an edge that was cut away has none.
        doubtful = np.flatnonzero(found)[~self.inside(points[found])]
        for step in 4 * slack * (2 * spread(256, len(self.axes)) - 1):
            if len(doubtful):
                doubtful = doubtful[~self.inside(points[doubtful] + step)]
        found[doubtful] = False
        return found

    def require(self, points: Array, lines: Sequence[int] | NDArray[np.int_]) -> None:
        """Refuse the first of a file's points that lies outside."""
        outside = np.flatnonzero(~self.contains(points))
        if len(outside):
            ranges = ", ".join(f"{axis.name} from {axis.low:g} to {axis.high:g}" for axis in self.axes)
            raise InputError(
                f"line {lines[int(outside[0])]}: {self.label(points[outside[0]])} lies outside the domain",
                hint=f"The domain is {'its region within ' if self.region else ''}{ranges}.",
            )

    def label(self, point: Array) -> str:
        return ", ".join(f"{axis.name} = {value:.7g}" for axis, value in zip(self.axes, point, strict=True))

    def outward(self, points: Array, normals: Array) -> Array:
        """For points on outlines: 1 where the normal leaves the domain, -1 where it enters, 0 off the boundary."""
        step = self.hair * normals
        return self.inside(points - step).astype(float) - self.inside(points + step)


def domain_of(problem: Problem) -> Domain:
    return cast(Domain, problem.interior.domain)  # type: ignore[attr-defined]


def contains(problem: Problem, points: Array) -> Mask:
    """Which points lie in the closed domain, to rounding. On a periodic axis every value does."""
    return domain_of(problem).contains(np.asarray(points, dtype=float))
