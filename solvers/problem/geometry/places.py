"""The places where equations and conditions hold."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from solvers.problem.geometry.domain import ROUNDING, Domain, spread
from solvers.problem.geometry.region import Joined
from solvers.problem.geometry.shapes.ball import Ball
from solvers.problem.geometry.shapes.protocol import Flat, Mask, Piece, Shape
from solvers.problem.geometry.slivers import SMALL, landmarks, small_cells
from solvers.problem.problem import Array

PROBES = 1024
_PROBES_A_CELL = 32
_BESIDE = 1e-3


class _Survey(NamedTuple):
    points: Array
    normals: Array
    shares: Array
    """How much of each piece belongs to the place."""
    slivers: Array


@dataclass(frozen=True, eq=False)
class Patch:
    """The points of the domain that have the `fixed` coordinates, narrowed by the other fields."""

    domain: Domain
    fixed: Mapping[int, float] = field(default_factory=dict)
    pieces: tuple[Piece, ...] | None = None
    """The outlines that it lies on, if it is not simply a section through the domain."""
    on_boundary: bool = False
    along: Shape | None = None
    """It follows this shape's outline."""
    within: Shape | None = None
    without: tuple["Patch", ...] = ()

    @property
    def dimension(self) -> int:
        flat = any(axis in self.domain.space for axis in self.fixed)
        return len(self.domain.axes) - len(self.fixed) - (self.pieces is not None and not flat)

    def locate(self, unit: Array) -> tuple[Array, Array]:
        points, normals, keep = self.mapped(unit)
        return points[keep], normals[keep]

    def mapped(self, unit: Array) -> tuple[Array, Array, Mask]:
        """As `locate`, with a point for every row, and which of them lie on the place."""
        if self.pieces is None:
            return self._located(unit)
        # The first coordinate of space picks the piece, and what is left of it runs along that piece.
        unit, first = np.array(unit, dtype=float), self.domain.space[0]
        picked = self.piece_at(unit[:, first])
        unit[:, first] = (unit[:, first] - self.breaks[picked]) / np.diff(self.breaks)[picked]
        return self._located(unit, picked)

    def enclose(self, low: Array, high: Array) -> tuple[NDArray[np.int_], Array, Array]:
        """Boxes that hold what `mapped` makes of boxes of the unit cube: one for each piece that a box reaches.

        The first result tells which of the given boxes each comes from.
        """
        domain, space, owners = self.domain, list(self.domain.space), np.arange(len(low))
        if self.pieces is not None:
            first, last = self.piece_at(low[:, space[0]]), self.piece_at(np.nextafter(high[:, space[0]], 0))
            counts = np.maximum(last - first, 0) + 1
            owners = np.repeat(owners, counts)
            picked = first[owners] + np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        unit = np.array([low[owners], high[owners]])
        corners = domain.low + unit * domain.length
        for axis, value in self.fixed.items():
            corners[..., axis] = value
        if self.ball is not None:
            corners[..., space] = self.ball.enclose_filled(low[:, space], high[:, space])
        if self.pieces is not None:
            unit[..., space[0]] = ((unit[..., space[0]] - self.breaks[picked]) / np.diff(self.breaks)[picked]).clip(
                0, 1
            )
            for index in np.unique(picked):
                rows = np.ix_(np.flatnonzero(picked == index), np.array(space, dtype=int))
                corners[0][rows], corners[1][rows] = self.pieces[index].enclose(unit[0][rows], unit[1][rows])
        return owners, corners[0], corners[1]

    def moving(self, axes: Iterable[int]) -> list[int]:
        """The axes of the unit cube that these coordinates change with."""
        space, axes = self.domain.space, set(axes) - self.fixed.keys()
        if self.pieces is not None and axes & set(space):
            axes = axes - set(space) | set(space[: max(1, len(space) - 1)])
        return sorted(axes | set(space) if self.ball is not None and axes & set(space) else axes)

    @cached_property
    def ball(self) -> Ball | None:
        """The ball that the unit cube is mapped onto, in so many dimensions that it fills little of its box."""
        shape, space = self.domain.region, list(self.domain.space)
        while isinstance(shape, Joined) and shape.sign != "+":
            shape = shape.left
        if len(space) <= 3 or self.pieces is not None or self.fixed.keys() & space or not isinstance(shape, Ball):
            return None
        return shape if shape.volume < self.domain.length[space].prod() else None

    @cached_property
    def breaks(self) -> Array:
        """Where each piece begins along the unit cube's first axis of space, and where the last one ends."""
        ends = np.cumsum([0, *(piece.measure for piece in self.pieces)] if self.pieces is not None else [0, 1])
        return ends / (ends[-1] or 1)

    @cached_property
    def joints(self) -> Array:
        """The breaks, and the corners within the pieces."""
        spans = zip(self.pieces or (), self.breaks, np.diff(self.breaks), strict=False)
        return np.concatenate([self.breaks, *(start + size * np.array(piece.joints) for piece, start, size in spans)])

    @property
    def hull(self) -> Array:
        """The two corners of a box in space that holds it."""
        if self.within is None:
            return np.array([self.domain.box.low, self.domain.box.high])
        marks = landmarks([self.within], len(self.domain.space))
        return np.array([marks[:, 0].min(axis=0), marks[:, 1].max(axis=0)])

    def piece_at(self, position: Array) -> NDArray[np.int_]:
        return (np.searchsorted(self.breaks, position, side="right") - 1).clip(0, len(self.breaks) - 2)

    def covers(self, points: Array, normals: Array) -> Mask:
        """Which points, taken with their normals from a place of the same dimension, lie on this one."""
        domain = self.domain
        keep = np.ones(len(points), dtype=bool)
        for axis, value in self.fixed.items():
            keep &= np.abs(points[:, axis] - value) <= ROUNDING * domain.length[axis]
        if self.on_boundary:
            keep &= domain.outward(points, normals) != 0
        elif domain.region is not None and self.pieces is None and self._across.sum() == 1 < len(domain.space):
            step = _BESIDE * domain.hair * self._across
            keep &= domain.inside(points - step) | domain.inside(points + step)
        elif self.pieces is not None or domain.region is not None:
            keep &= domain.contains(points) if self.fixed.keys() & domain.space else domain.inside(points)
        for shape, touches in ((self.along, np.not_equal), (self.within, np.logical_or)):
            if shape is not None:
                before, at, after = (
                    shape.inside((points + s * domain.hair * normals)[:, domain.space]) for s in (-1, 0, 1)
                )
                keep &= touches(before, after) | (at & (shape is self.within))
        for other in self.without:
            keep &= ~other.covers(points, normals)
        return keep

    @property
    def probe(self) -> tuple[Array, Array]:
        """Some of its points and their normals, from every piece however small; none if it is empty."""
        return self._survey.points, self._survey.normals

    @property
    def measure(self) -> float:
        """Its extent in space, to compare with places of the same dimension."""
        return self.extent * self.filled

    @property
    def extent(self) -> float:
        """The measure in space of all that `mapped` reaches, on the place or off it."""
        if self.pieces is not None:
            return sum(piece.measure for piece in self.pieces)
        if self.ball is not None:
            return self.ball.volume
        return float(np.prod([self.domain.length[axis] for axis in self.domain.space if axis not in self.fixed]))

    @property
    def filled(self) -> float:
        """The share of the unit cube that lands on it."""
        return float(self._survey.shares @ np.diff(self.breaks))

    @property
    def slivers(self) -> Array:
        """[boxes, 2, axes] of the unit cube: its parts on pieces that it fills too little of to be met by chance."""
        return self._survey.slivers

    @property
    def scarce(self) -> bool:
        """Whether it is little but slivers."""
        volume = float(np.diff(self.slivers, axis=1).prod(axis=2).sum())
        return self.filled < SMALL and volume >= 0.9 * self.filled > 0

    @cached_property
    def effort(self) -> tuple[int, int]:
        """How many simple tests `mapped` makes for each point, and in how many steps."""
        tests = self.domain.effort * (5 if self.on_boundary else 1)
        tests += sum(3 * shape.effort for shape in (self.along, self.within) if shape is not None)
        tests += sum(other.effort[0] for other in self.without)
        return tests, tests + len(self.pieces or ()) * (2 + self.domain.effort)

    def trimmed(self) -> "Patch":
        """The same place, without the pieces that add no point to it."""
        if self.pieces is None or self._survey.shares.all():
            return self
        return replace(self, pieces=tuple(compress(self.pieces, self._survey.shares)))

    @cached_property
    def _survey(self) -> "_Survey":
        axes, count = len(self.domain.axes), len(self.breaks) - 1
        if self.pieces is None:
            each = (8 * PROBES if self.domain.region else PROBES) if self.dimension else 1
        else:
            each = max(_PROBES_A_CELL, PROBES // (1 + count // 16))
        points, normals, keep = self._located(
            np.tile(spread(each, axes), (count, 1)), np.repeat(np.arange(count), each)
        )
        shares = keep.reshape(count, each).mean(axis=1)
        cells = [
            (index, cell) for index in np.flatnonzero(shares < SMALL).tolist() for cell in self._small_cells(index)
        ]
        if not cells:
            return _Survey(points[keep], normals[keep], shares, np.empty((0, 2, axes)))
        picked, boxes = map(np.array, zip(*cells, strict=True))
        sizes = boxes[:, 1] - boxes[:, 0]
        unit = boxes[:, None, 0] + spread(_PROBES_A_CELL, axes) * sizes[:, None]
        more, their_normals, found = self._located(unit.reshape(-1, axes), np.repeat(picked, _PROBES_A_CELL))
        hits = found.reshape(len(boxes), -1).mean(axis=1)
        shares = np.maximum(shares, np.bincount(picked, hits * sizes.prod(axis=1), count))
        along = boxes[..., self.domain.space[0]]
        along[:] = self.breaks[picked, None] + along * np.diff(self.breaks)[picked, None]
        return _Survey(
            np.r_[points[keep], more[found]], np.r_[normals[keep], their_normals[found]], shares, boxes[hits > 0]
        )

    def _small_cells(self, index: int) -> Iterator[Array]:
        """Boxes of the unit cube, as one piece sees it, in which a sliver may hide."""
        domain, space = self.domain, list(self.domain.space)
        if self.pieces is not None:
            piece, columns = self.pieces[index], space
        elif self.without and len(across := [axis for axis in space if axis in self.fixed]) == 1:
            piece, columns = domain.box.pieces()[2 * space.index(across[0])], [*sorted(set(space) - {*across}), *across]
            piece = replace(
                cast(Flat, piece), corner=np.array([self.fixed.get(axis, domain.low[axis]) for axis in space])
            )
        else:
            return
        for cell in small_cells(piece, self._landmarks, domain.hair):
            box = np.array([np.zeros(len(domain.axes)), np.ones(len(domain.axes))])
            box[:, columns] = cell
            yield box

    @cached_property
    def _landmarks(self) -> Array:
        shapes = [shape for patch in (self, *self.without) for shape in (patch.along, patch.within)]
        return landmarks(
            filter(None, [self.domain.region, self.domain.box, *shapes]), len(self.domain.space), meshed=False
        )

    def _located(self, unit: Array, picked: NDArray[np.int_] | None = None) -> tuple[Array, Array, Mask]:
        domain, space = self.domain, np.array(self.domain.space)
        points = domain.low + np.asarray(unit, dtype=float) * domain.length
        normals = np.tile(self._normal, (len(points), 1))
        for axis, value in self.fixed.items():
            points[:, axis] = value
        if self.ball is not None:
            points[:, space] = self.ball.fill(unit[:, space])
        for index, piece in enumerate(self.pieces or ()):
            if len(rows := np.flatnonzero(picked == index)):
                points[np.ix_(rows, space)], normals[np.ix_(rows, space)] = piece.locate(unit[np.ix_(rows, space)])
        keep = self.covers(points, normals)
        if self.on_boundary:
            normals *= domain.outward(points, normals)[:, None]
        return points, normals, keep

    @cached_property
    def _across(self) -> Mask:
        """The axes of space that it fixes."""
        return np.isin(np.arange(len(self.domain.axes)), list(self.fixed.keys() & self.domain.space))

    @cached_property
    def _normal(self) -> Array:
        """A section has a normal if it lies in just one wall of the box."""
        normal = np.zeros(len(self.domain.axes))
        for index, value in self.fixed.items():
            axis = self.domain.axes[index]
            if index in self.domain.space and not axis.periodic:
                normal[index] = (value == axis.high) - (value == axis.low)
        return normal if np.count_nonzero(normal) == 1 else 0 * normal


def whole_boundary(domain: Domain, fixed: Mapping[int, float]) -> Patch:
    pieces = (domain.box if domain.region is None else Joined(domain.region, "&", domain.box)).pieces()
    return Patch(domain, fixed, tuple(piece for piece in pieces if piece.measure), on_boundary=True)
