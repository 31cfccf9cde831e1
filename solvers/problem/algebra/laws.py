"""Functions that a table of values gives. Beyond its range, a table keeps the value at its edge."""

import hashlib
import math
from collections.abc import Sequence
from functools import cached_property
from itertools import product
from typing import Any, Literal

import numpy as np

from solvers.errors import InputError
from solvers.problem.problem import Array

Between = Literal["linear", "hold", "smooth"]
_FITTED_ROWS = 2000
_GRID = {1: 256, 2: 128, 3: 32}


class Law:
    """`points` is [rows, arguments], without repeats."""

    def __init__(self, name: str, points: Array, values: Array, between: Between, titles: Sequence[str] = ()) -> None:
        order = np.lexsort(points.T[::-1])
        self.name, self.between, self.points, self.values = name, between, points[order], values[order]
        self.titles = list(titles)
        """Of its file's columns, the value's last."""
        self._low, self._width = points.min(axis=0), np.ptp(points, axis=0)
        lines = tuple(np.unique(column) for column in points.T)
        self.breakpoints = lines if math.prod(map(len, lines)) == len(points) else None
        """For a table on a grid, the values that each argument takes."""
        content = f"{name} {between} {points.shape}".encode() + self.points.tobytes() + self.values.tobytes()
        self.digest = hashlib.sha256(content).hexdigest()[:16]

    def __reduce__(self) -> tuple[Any, ...]:
        return Law, (self.name, self.points, self.values, self.between, self.titles)

    @property
    def ranges(self) -> list[tuple[float, float]]:
        return list(zip(self.points.min(axis=0).tolist(), self.points.max(axis=0).tolist(), strict=True))

    def __call__(self, at: Array, orders: tuple[int, ...]) -> Array:
        """A derivative at [n, arguments]."""
        unit = (at - self._low) / self._width
        lost = np.isnan(unit).any(axis=1)
        inside = np.nan_to_num(unit).clip(0, 1)
        gridded = self.breakpoints is not None or self.between == "smooth"
        values = self._spline(inside, nu=orders) if gridded else self._scattered(inside, orders)
        flat = (np.abs(unit - inside) > 1e-9)[:, np.flatnonzero(orders)].any(axis=1)
        return np.where(lost, np.nan, np.where(flat, 0.0, values / np.prod(self._width**orders)))

    def excess(self, at: Array) -> Array:
        """How far points lie outside the table, as a share of its range; not positive within it."""
        unit = (at - self._low) / self._width
        if self.breakpoints is not None:
            return np.abs(unit - 0.5).max(axis=1) - 0.5
        # Scattered rows never reach the very corners, so each speaks for its own neighbourhood.
        planes, spacing = self._hull, 2 * len(self.points) ** (-1 / at.shape[1])
        return (unit @ planes[:, :-1].T + planes[:, -1]).max(axis=1) - min(spacing, 0.1)

    def bounds(self, low: Array, high: Array, orders: tuple[int, ...]) -> tuple[Array, Array]:
        """The extremes over boxes, from the boxes' corners and the nodes within them."""
        corners = [np.where(corner, high, low) for corner in product((False, True), repeat=low.shape[1])]
        found = np.array([self(corner, orders) for corner in corners])
        least, greatest = found.min(axis=0), found.max(axis=0)
        if not (high > low).any():
            return least, greatest
        lines = self._nodes
        nodes = self(_mesh(lines), orders).reshape(list(map(len, lines)))
        first = np.array([np.searchsorted(line, ends, "right") for line, ends in zip(lines, low.T, strict=True)]).T
        last = np.array([np.searchsorted(line, ends, "left") for line, ends in zip(lines, high.T, strict=True)]).T
        for box in np.flatnonzero((last > first).any(axis=1)):
            # Along an argument with no node in the box, the nodes on either side stand in.
            ends = zip(first[box], last[box], strict=True)
            block = nodes[tuple(slice(a, b) if b > a else slice(max(a - 1, 0), a + 1) for a, b in ends)]
            least[box], greatest[box] = min(least[box], block.min()), max(greatest[box], block.max())
        return least, greatest

    def verify(self) -> None:
        if not self._width.all():
            raise InputError("an argument has only one value", hint="A table needs two or more along each argument.")
        if np.linalg.matrix_rank(self._unit - self._unit.mean(axis=0), tol=1e-9) < len(self._width):
            raise InputError("its arguments all lie on one line or plane", hint="The last column is the value.")

    @cached_property
    def _unit(self) -> Array:
        return (self.points - self._low) / self._width

    @cached_property
    def _nodes(self) -> tuple[Array, ...]:
        return self.breakpoints or tuple(np.linspace(*ends, _GRID[len(self._width)]) for ends in self.ranges)

    @cached_property
    def _spline(self) -> Any:
        from scipy.interpolate import NdBSpline, RBFInterpolator, make_interp_spline

        lines = [(line - low) / width for line, low, width in zip(self._nodes, self._low, self._width, strict=True)]
        values = self.values
        if self.breakpoints is None:
            values = RBFInterpolator(self._unit, values, neighbors=None if len(values) < _FITTED_ROWS else 40)(
                _mesh(lines)
            )
        values = values.reshape(list(map(len, lines)))
        if self.between == "hold":
            return NdBSpline(tuple(np.append(line, 2.0) for line in lines), values, 0)
        splines = []
        for axis, line in enumerate(lines):
            degree = min(1 if self.between == "linear" else 3, len(line) - 1)
            splines.append(make_interp_spline(line, values, degree, axis=axis))
            values = np.moveaxis(splines[-1].c, 0, axis)
        return NdBSpline(tuple(spline.t for spline in splines), values, tuple(spline.k for spline in splines))

    @cached_property
    def _hull(self) -> Array:
        from scipy.spatial import ConvexHull

        return np.unique(ConvexHull(self._unit).equations.round(12), axis=0)

    @cached_property
    def _neighbours(self) -> tuple[Any, Any]:
        from scipy.spatial import Delaunay, KDTree

        return KDTree(self._unit), Delaunay(self._unit) if self.between == "linear" else None

    def _scattered(self, unit: Array, orders: tuple[int, ...]) -> Array:
        """Linear on triangles, and else the value of the nearest row."""
        tree, triangles = self._neighbours
        values = np.zeros(len(unit)) if any(orders) else self.values[tree.query(unit)[1]]
        if triangles is None or sum(orders) > 1:
            return values
        found = triangles.find_simplex(unit, tol=1e-9)
        maps, corners = triangles.transform[found], self.values[triangles.simplices[found]]
        slopes = np.einsum("ni,nij->nj", corners[:, :-1] - corners[:, -1:], maps[:, :-1])
        linear = (
            slopes[:, orders.index(1)] if any(orders) else corners[:, -1] + np.sum(slopes * (unit - maps[:, -1]), 1)
        )
        return np.where((found >= 0) & np.isfinite(linear), linear, values)


def _mesh(lines: Any) -> Array:
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(lines))
