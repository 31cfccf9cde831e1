"""The points at which a solution is wanted: from a file, or on a grid. They come in blocks, to bound memory."""

import itertools
import math
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.io.table import BLOCK
from solvers.problem.geometry.domain import domain_of
from solvers.problem.problem import Array, Problem
from solvers.problem.reading.data.samples import read_points

MAX_GRID_POINTS = 50_000_000
MAX_STEPS = 10_000

Cells = tuple[str, NDArray[np.int_]]
"""A kind of cell, by its name in meshio, and the points of each."""

# A cell's corners in VTK's order; a line and a quadrilateral use the first two and four.
_CORNERS = np.array([[x, y, z] for z in (0, 1) for x, y in ((0, 0), (1, 0), (1, 1), (0, 1))])


class Positions(Protocol):
    def __iter__(self) -> Iterator[Array]: ...

    def mesh(self, points: Array) -> tuple[list[int], Cells]:
        """The axes to draw, three at most, and the cells between all its points."""


class Schedule(Positions, Protocol):
    def in_time(self) -> bool:
        """Whether there are several times."""

    def steps(self) -> Iterator[tuple[float, Positions]]:
        """Each time in order, with its points."""


class PointFile:
    """The whole file is checked, and set aside on disk, before its first point is handed out."""

    def __init__(self, problem: Problem, path: Path) -> None:
        self._problem, self._path = problem, path

    def __iter__(self) -> Iterator[Array]:
        with tempfile.TemporaryFile() as spool:
            blocks = 0
            for _, points in read_points(self._problem, self._path):
                np.save(spool, points)
                blocks += 1
            spool.seek(0)
            for _ in range(blocks):
                yield np.load(spool)

    def mesh(self, points: Array) -> tuple[list[int], Cells]:
        return _space_first(self._problem, range(points.shape[1]))[:3], _vertices(points)

    def in_time(self) -> bool:
        return self._problem.time is not None and len(list(itertools.islice(self.steps(), 2))) > 1

    def steps(self) -> Iterator[tuple[float, Positions]]:
        points = np.vstack(list(self))
        times = np.zeros(len(points)) if self._problem.time is None else points[:, self._problem.time]
        for time in _few(np.unique(times)):
            yield time, _Instant(self._problem, points[times == time])


class _Instant:
    """Points at one time."""

    def __init__(self, problem: Problem, points: Array) -> None:
        self._problem, self._points = problem, points

    def __iter__(self) -> Iterator[Array]:
        return iter(np.split(self._points, range(BLOCK, len(self._points), BLOCK)))

    def mesh(self, points: Array) -> tuple[list[int], Cells]:
        axes = [axis for axis in range(points.shape[1]) if axis != self._problem.time]
        return _space_first(self._problem, axes)[:3], _vertices(points)


class Grid:
    """Even points along each axis that is not held fixed, less those outside the region."""

    def __init__(self, problem: Problem, count: int, fixed: Sequence[str], times: int | None = None) -> None:
        self._problem, self._domain, self._count, self._fixed = problem, domain_of(problem), count, fixed
        held = dict(map(self._held, fixed))
        self._free = _space_first(problem, [axis for axis in range(len(problem.axes)) if axis not in held])
        if times is not None and not self.in_time():
            raise InputError("this grid does not run along t", key="--times")
        counts = {axis: times if axis == problem.time and times is not None else count for axis in self._free}
        self._total = math.prod(counts.values())
        if min([count, *counts.values()]) < 2 or self._total > MAX_GRID_POINTS:
            raise InputError(f"a grid has from 2 points an axis to {MAX_GRID_POINTS:,} points in all", key="--grid")
        self._lines = [
            np.array([held[index]]) if index in held else np.linspace(axis.low, axis.high, counts[index])
            for index, axis in enumerate(problem.axes)
        ]
        self._shape = tuple(map(len, self._lines))

    def in_time(self) -> bool:
        return self._problem.time in self._free

    def steps(self) -> Iterator[tuple[float, Positions]]:
        if self._problem.time is None:
            yield 0.0, self
            return
        for time in _few(self._lines[self._problem.time]):
            yield time, Grid(self._problem, self._count, [*self._fixed, f"t={time!r}"])

    def __iter__(self) -> Iterator[Array]:
        blocks = (points[inside] for points, inside in self._blocks() if inside.any())
        if (first := next(blocks, None)) is None:
            raise InputError("no point of the grid lies in the domain", key="--grid")
        return itertools.chain([first], blocks)

    def mesh(self, points: Array) -> tuple[list[int], Cells]:
        free = self._free
        if len(free) > 3:
            name = self._problem.axes[free[-1]].name
            raise InputError("a mesh has three axes at most", hint=f"Hold the others fixed, like --at {name}=1.")
        inside = np.concatenate([inside for _, inside in self._blocks()])
        numbers = np.where(inside, inside.cumsum() - 1, -1).reshape(self._shape)
        numbers = np.moveaxis(numbers, free, range(len(free))).reshape([self._shape[axis] for axis in free])
        corners = _CORNERS[: 2 ** len(free), : len(free)]
        cells = np.column_stack([numbers[tuple(slice(c, c - 1 or None) for c in corner)].ravel() for corner in corners])
        return free, (("vertex", "line", "quad", "hexahedron")[len(free)], cells[np.all(cells >= 0, axis=1)])

    def _blocks(self) -> Iterator[tuple[Array, NDArray[np.bool_]]]:
        for start in range(0, self._total, BLOCK):
            indices = np.unravel_index(np.arange(start, min(start + BLOCK, self._total)), self._shape)
            points = np.column_stack([line[index] for line, index in zip(self._lines, indices, strict=True)])
            yield points, self._domain.contains(points)

    def _held(self, text: str) -> tuple[int, float]:
        names = [axis.name for axis in self._problem.axes]
        name, _, value = plain(text).partition("=")
        try:
            return names.index(name.strip()), float(value)
        except ValueError:
            hint = f"Write it like {names[-1]}=0.5; the axes are {', '.join(names)}."
            raise InputError(f"{text!r} is not an axis with a number", key="--at", hint=hint) from None


def _space_first(problem: Problem, axes: Sequence[int]) -> list[int]:
    return sorted(axes, key=lambda axis: axis not in problem.space)


def _vertices(points: Array) -> Cells:
    return "vertex", np.arange(len(points))[:, None]


def _few(times: Array) -> list[float]:
    if len(times) > MAX_STEPS:
        raise InputError(f"a series has a file for each time, {MAX_STEPS:,} at most, and here are {len(times):,} times")
    return times.tolist()
