"""The places where equations and conditions hold."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from solvers.problem.domain import ROUNDING, Domain, spread
from solvers.problem.problem import Array
from solvers.problem.shapes import Mask, Piece, Shape

PROBES = 1024


@dataclass(frozen=True)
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
        domain = self.domain
        points = domain.low + np.asarray(unit, dtype=float) * domain.length
        normals = np.zeros_like(points)
        for axis, value in self.fixed.items():
            points[:, axis] = value
        if self.pieces is None:
            normals[:] = self._normal
        else:
            points[:, domain.space], normals[:, domain.space] = self._on_pieces(unit[:, domain.space])
        keep = self.covers(points, normals)
        if self.pieces is not None and self.on_boundary:
            normals *= domain.outward(points, normals)[:, None]
        return points[keep], normals[keep]

    def covers(self, points: Array, normals: Array) -> Mask:
        """Which points, taken with their normals from a place of the same dimension, lie on this one."""
        domain = self.domain
        keep = np.ones(len(points), dtype=bool)
        for axis, value in self.fixed.items():
            keep &= np.abs(points[:, axis] - value) <= ROUNDING * domain.length[axis]
        if self.pieces is not None and self.on_boundary:
            keep &= domain.outward(points, normals) != 0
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

    @cached_property
    def probe(self) -> tuple[Array, Array]:
        """Some of its points and their normals, from every piece however small; none if it is empty."""
        if self.pieces is not None and len(self.pieces) != 1:
            empty = np.empty((0, len(self.domain.axes)))
            parts = [part.probe for part in self._parts] or [(empty, empty)]
            return np.vstack([part[0] for part in parts]), np.vstack([part[1] for part in parts])
        count = (PROBES if self.pieces else 8 * PROBES if self.domain.region else PROBES) if self.dimension else 1
        return self.locate(spread(count, len(self.domain.axes)))

    @property
    def measure(self) -> float:
        """Its extent in space, to compare with places of the same dimension."""
        share = len(self.probe[0]) / (PROBES if self.dimension else 1)
        if self.pieces is None:
            return share * float(np.prod([self.domain.length[i] for i in self.domain.space if i not in self.fixed]))
        return share * self.pieces[0].measure if len(self.pieces) == 1 else sum(part.measure for part in self._parts)

    def trimmed(self) -> "Patch":
        """The same place, without the pieces that add no point to it."""
        if self.pieces is None:
            return self
        return replace(self, pieces=tuple(p for p, part in zip(self.pieces, self._parts, strict=True) if part.measure))

    @cached_property
    def _parts(self) -> list["Patch"]:
        return [replace(self, pieces=(piece,)) for piece in self.pieces or ()]

    @cached_property
    def _normal(self) -> Array:
        """A section has a normal if it lies in just one wall of the box."""
        normal = np.zeros(len(self.domain.axes))
        for index, value in self.fixed.items():
            axis = self.domain.axes[index]
            if index in self.domain.space and not axis.periodic:
                normal[index] = (value == axis.high) - (value == axis.low)
        return normal if np.count_nonzero(normal) == 1 else 0 * normal

    def _on_pieces(self, unit: Array) -> tuple[Array, Array]:
        """The first coordinate picks the piece, and what is left of it runs along that piece."""
        pieces = self.pieces or ()
        edges = np.cumsum([0, *(piece.measure for piece in pieces)])
        position = unit[:, 0] * edges[-1]
        picked = np.minimum(np.searchsorted(edges, position, side="right") - 1, len(pieces) - 1)
        local = np.column_stack([(position - edges[picked]) / np.diff(edges)[picked], unit[:, 1:]])
        points, normals = np.empty_like(local), np.empty_like(local)
        for index in np.unique(picked):
            points[picked == index], normals[picked == index] = pieces[index].locate(local[picked == index])
        return points, normals
