"""The place where a function of the coordinates is zero."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import sympy

from solvers.problem.algebra.calculus import expand, finish, partial
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.geometry.domain import Domain, spread
from solvers.problem.geometry.shapes.protocol import Mask
from solvers.problem.problem import Array

_STEP = 1e-7


@dataclass(frozen=True)
class Surface:
    """Where `level` changes sign inside the domain. That includes the seam of a periodic axis whose ends differ."""

    domain: Domain
    level: sympy.Expr
    scarce = False

    @property
    def dimension(self) -> int:
        return len(self.domain.axes) - 1

    @cached_property
    def fixed(self) -> Mapping[int, float]:
        if len(self._axes) != 1 or not len(self.probe[0]):
            return {}
        (axis,) = self._axes
        values = self.probe[0][:, axis]
        return {axis: float(np.median(values))} if np.ptp(values) < _STEP * self.domain.length[axis] else {}

    def locate(self, unit: Array) -> tuple[Array, Array]:
        points, normals, keep = self.mapped(unit)
        return points[keep], normals[keep]

    def mapped(self, unit: Array) -> tuple[Array, Array, Mask]:
        """As `locate`, with a point for every row, and which of them lie on the surface."""
        domain = self.domain
        start = domain.low + np.asarray(unit, dtype=float) * domain.length
        points, normals = self._project(start)
        for axis in self._seams:
            near = np.abs(unit[:, axis] - 0.5) > 0.5 - 0.25 / len(self._seams)
            seam = start[near]
            seam[:, axis] = domain.low[axis]
            points[near] = seam
            normals[near] = np.outer(np.where(self.positive(seam), 1, -1), np.eye(len(domain.axes))[axis])
        with np.errstate(invalid="ignore"):
            sides = self.sides(points, normals)
            keep = ~self.positive(sides[0]) & self.positive(sides[1])
            for side in sides:
                keep &= np.all((side >= domain.low) & (side <= domain.high), axis=1) & domain.inside(side)
        return points, normals, keep

    @cached_property
    def effort(self) -> tuple[int, int]:
        """How many simple tests `mapped` makes for each point, and in how many steps."""
        linear = not any(slope.free_symbols for slope in self._expressions[1:])
        tests = (2 if linear else 10) * (2 + sympy.count_ops(self.level) // 4) + 2 * self.domain.effort + 4
        return tests, tests

    @cached_property
    def probe(self) -> tuple[Array, Array]:
        return self.locate(spread(512, len(self.domain.axes)))

    def positive(self, points: Array) -> Mask:
        return self._evaluate(points)[0] > 0

    def sides(self, points: Array, normals: Array) -> tuple[Array, Array]:
        """Points just behind and just ahead of the surface."""
        with np.errstate(all="ignore"):
            across = normals * self.domain.length
            step = _STEP * self.domain.length * across / np.linalg.norm(across, axis=1, keepdims=True)
            return self.domain.wrap(points - step), self.domain.wrap(points + step)

    @cached_property
    def _axes(self) -> list[int]:
        return [axis for axis in range(len(self.domain.axes)) if self.level.has(axis_symbol(axis))]

    @cached_property
    def _seams(self) -> list[int]:
        domain, seams = self.domain, []
        for axis in (axis for axis in self._axes if domain.axes[axis].periodic):
            seam = domain.low + spread(512, len(domain.axes)) * domain.length
            seam[:, axis] = domain.low[axis]
            behind, ahead = self.sides(seam, np.eye(len(domain.axes))[[axis]])
            if np.any(self.positive(behind) != self.positive(ahead)):
                seams.append(axis)
        return seams

    def _evaluate(self, points: Array) -> tuple[Array, Array]:
        """The level and its gradient."""
        with np.errstate(all="ignore"):
            values = self._formulas({axis_symbol(axis): column for axis, column in enumerate(points.T)})
        level, *gradient = (np.broadcast_to(value, len(points)) for value in values)
        return level, np.column_stack(gradient)

    @cached_property
    def _formulas(self) -> Formulas:
        return Formulas(self._expressions)

    @cached_property
    def _expressions(self) -> list[sympy.Expr]:
        level = expand(self.level)
        return [finish(level), *(finish(partial(level, axis_symbol(axis))) for axis in range(len(self.domain.axes)))]

    def _project(self, points: Array) -> tuple[Array, Array]:
        """Newton's method along the gradient. It moves in space alone if it can, so that times stay as given."""
        length = self.domain.length
        moving = np.isin(
            np.arange(len(length)), [axis for axis in self._axes if axis in self.domain.space] or self._axes
        )
        with np.errstate(all="ignore"):
            for _ in range(60):
                level, gradient = self._evaluate(points)
                slope = gradient * length * moving
                step = slope * (level / np.sum(slope**2, axis=1))[:, None]
                size = np.linalg.norm(step, axis=1, keepdims=True)
                points = points - length * step / np.maximum(1, 4 * size)
                if not np.any(size > 1e-13):
                    break
            gradient = self._evaluate(points)[1]
            return points, gradient / np.linalg.norm(gradient, axis=1, keepdims=True)
