"""A body, or a named part of its boundary, from a mesh file."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.entries import Formula
from solvers.problem.geometry.meshes.columns import Columns
from solvers.problem.geometry.meshes.facets import Facets, normals_of
from solvers.problem.geometry.meshes.outline import open_ends, outline_of, runs_of
from solvers.problem.geometry.meshes.reading import read_mesh
from solvers.problem.geometry.shapes.box import Box
from solvers.problem.geometry.shapes.protocol import NO_FILES, Entry, Files, Flat, Mask, Numbers, Piece, Shape
from solvers.problem.problem import Array

_ON_IT = 1e-8
"""How near to a facet counts as on it, as a share of the mesh's size."""
_OTHER_UNIT = 8
_STRAIGHT = 1e-9
_MOST_CORNERS = {2: 512, 3: 24}


@dataclass(frozen=True, eq=False)
class Mesh:
    """What its facets enclose; or, if it is not `solid`, the facets themselves."""

    vertices: Array
    facets: np.ndarray
    """[facets, dimensions]: the vertices of each segment or triangle."""
    parts: np.ndarray
    """Facets with different labels belong to different named groups."""
    solid: bool
    effort = 12

    def inside(self, points: Array) -> Mask:
        if self.solid:
            owners, heights = self._columns(points.shape[1] - 1).hits(points)
            return np.bincount(owners, heights > points[owners, -1], len(points)) % 2 == 1
        found = np.zeros(len(points), dtype=bool)
        for axis in range(points.shape[1]):
            owners, heights = self._columns(axis).hits(points)
            found[owners[np.abs(heights - points[owners, axis]) <= _ON_IT * self._size]] = True
        return found

    def pieces(self) -> Sequence[Piece]:
        return self._pieces

    def crossings(self, points: Array, axis: int) -> Array:
        if np.isnan(np.delete(points, axis, axis=1)).any():
            corners = self._corners[..., axis]
            level = np.unique(corners if points.shape[1] == 2 else corners[np.ptp(corners, axis=1) == 0])
            return np.r_[corners.min(), corners.max(), level if len(level) <= _MOST_CORNERS[points.shape[1]] else []][
                None
            ]
        owners, heights = self._columns(axis).hits(points)
        ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
        found = np.full((len(points), ranks.max(initial=0) + 1), np.nan)
        found[owners, ranks] = heights
        return found

    def require_size(self, box: Box) -> None:
        """Cut down to a box in another unit, a mesh would leave a plain corner, and no error."""
        ratio = self._size / (box.high - box.low).max()
        if ratio > _OTHER_UNIT:
            spans = " by ".join(
                f"{low:g} to {high:g}" for low, high in zip(self.vertices.min(0), self.vertices.max(0), strict=True)
            )
            hint = "If it is in another unit, give the factor: scale = 0.001 turns millimetres into metres."
            raise InputError(f"the mesh spans {spans}, which is {ratio:.3g} times the size of [domain]", hint=hint)

    @cached_property
    def _corners(self) -> Array:
        return self.vertices[self.facets]

    @cached_property
    def _size(self) -> float:
        return float(np.ptp(self.vertices, axis=0).max())

    @cached_property
    def _indices(self) -> dict[int, Columns]:
        return {}

    def _columns(self, axis: int) -> Columns:
        if axis not in self._indices:
            self._indices[axis] = Columns(self._corners, axis)
        return self._indices[axis]

    @cached_property
    def _pieces(self) -> list[Piece]:
        """Files do not agree on which way a facet faces, so the body decides."""
        facets = self.facets.copy()
        if self.solid:
            inward = self.inside(self._corners.mean(axis=1) + 10 * _ON_IT * self._size * normals_of(self._corners))
            facets[inward] = facets[inward, ::-1]
        return [_piece(corners) for corners in runs_of(self.vertices, facets, self.parts)]


class Keys(Entry):
    mesh: str
    group: Formula | None = None
    scale: Formula = "1"

    def files(self) -> list[str]:
        return [self.mesh]

    def shape(self, dimensions: int, numbers: Numbers, files: Files = NO_FILES) -> Shape:
        if dimensions not in (2, 3):
            raise InputError(f"a mesh needs two or three axes of space, and the problem has {dimensions}")
        if not 0 < (scale := float(numbers(self.scale))) < 1e100:
            raise InputError("the scale must be positive and finite")
        with located(file=self.mesh):
            return _mesh(self.mesh, files[self.mesh], dimensions, self.group, scale)


@lru_cache(maxsize=64)
def _mesh(name: str, text: str, dimensions: int, group: str | None, scale: float) -> Mesh:
    file = read_mesh(name, text, dimensions, scale)
    cells = file.whole
    if group is not None:
        if group not in file.groups:
            known = f"Its groups are {', '.join(file.groups)}." if file.groups else "It has no named groups."
            raise InputError(f"there is no group named {group}", hint=did_you_mean(group, file.groups) or known)
        cells = file.groups[group]
    solid = bool(len(cells.volumes)) or not len(file.whole.volumes)
    facets = outline_of(cells.volumes) if len(cells.volumes) else cells.facets
    if not len(facets):
        kind = "triangles, quadrilaterals or lines" if dimensions == 2 else "volume cells or faces"
        raise InputError(f"{'it' if group is None else f'the group {group}'} has no {kind}")
    if solid and len(ends := open_ends(facets)):
        if group is None or len(cells.volumes):
            near = ", ".join(f"{value:.6g}" for value in file.vertices[ends[0]].mean(axis=0))
            raise InputError(
                f"its surface is not closed: at {len(ends)} {'ends' if dimensions == 2 else 'edges'}, the first near "
                f"({near}), it has a hole, a crack or a stray facet",
                hint="Repair it in the program that made it, or export a mesh of the whole body.",
            )
        solid = False
    return Mesh(file.vertices, facets, file.labels_of(facets), solid)


def _piece(corners: Array) -> Piece:
    normals = normals_of(corners)
    joined = corners.shape[1] == 2 and np.array_equal(corners[1:, 0], corners[:-1, 1])
    if joined and np.ptp(normals, axis=0).max() < _STRAIGHT:
        return Flat(corners[0, 0], corners[-1, 1:] - corners[0, 0], normals[0])
    return Facets(corners)
