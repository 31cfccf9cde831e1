"""A piece of an outline made of segments in the plane, or of triangles in space."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solvers.problem.problem import Array


def _areas(corners: Array) -> Array:
    """Normals as long as the facets are large. A segment's points to its right."""
    edges = corners[:, 1:] - corners[:, :1]
    return edges[:, 0, ::-1] * [1, -1] if edges.shape[1] == 1 else np.cross(edges[:, 0], edges[:, 1]) / 2


def measures_of(corners: Array) -> Array:
    return np.linalg.norm(_areas(corners), axis=1)


def normals_of(corners: Array) -> Array:
    return _areas(corners) / np.maximum(measures_of(corners), np.finfo(float).tiny)[:, None]


@dataclass(frozen=True, eq=False)
class Facets:
    """The unit cube's first axis runs through the facets in turn; in a triangle, from its first corner outwards."""

    corners: Array
    """[facets, corners, dimensions]"""

    @cached_property
    def measure(self) -> float:
        return float(measures_of(self.corners).sum())

    @cached_property
    def joints(self) -> Array:
        return np.r_[0, np.cumsum(measures_of(self.corners))] / self.measure

    def locate(self, unit: Array) -> tuple[Array, Array]:
        facets = self._facet_at(unit[:, 0])
        return self._points(facets, unit), self._normals[facets]

    def enclose(self, low: Array, high: Array) -> tuple[Array, Array]:
        first = self._facet_at(low[:, 0])
        last = np.maximum(first, self._facet_at(np.nextafter(high[:, 0], 0)))
        ends = [(first, low), (first, high), (last, low), (last, high)]
        corners = [self._points(facets, np.c_[end[:, 0], side[:, 1:]]) for facets, end in ends for side in (low, high)]
        least, greatest = np.min(corners, axis=0), np.max(corners, axis=0)
        if (many := last > first + 1).any():
            spans, rows = np.unique(np.c_[first + 1, last][many], axis=0, return_inverse=True)
            least[many] = np.minimum(least[many], np.minimum.reduceat(self._extents[0], spans.ravel())[::2][rows])
            greatest[many] = np.maximum(greatest[many], np.maximum.reduceat(self._extents[1], spans.ravel())[::2][rows])
        return least, greatest

    def nearest(self, points: Array) -> Array:
        origins, edges = self.corners[:, 0], self.corners[:, 1:] - self.corners[:, :1]
        inverse, found = np.linalg.pinv(edges), []
        for point in points:
            shares = np.einsum("fd,fde->fe", point - origins, inverse).clip(0)
            shares /= np.maximum(1, shares.sum(axis=1, keepdims=True))
            facet = np.linalg.norm(origins + np.einsum("fe,fed->fd", shares, edges) - point, axis=1).argmin()
            reach = shares[facet].sum()
            along = np.interp(reach ** edges.shape[1], (0, 1), self.joints[facet : facet + 2])
            found.append([along, *shares[facet, 1:] / (reach or 1)])
        return np.reshape(found, (-1, edges.shape[1]))

    @cached_property
    def _normals(self) -> Array:
        return normals_of(self.corners)

    @cached_property
    def _extents(self) -> tuple[Array, Array]:
        return self.corners.min(axis=1), self.corners.max(axis=1)

    def _facet_at(self, position: Array) -> np.ndarray:
        return (np.searchsorted(self.joints, position, side="right") - 1).clip(0, len(self.corners) - 1)

    def _points(self, facets: np.ndarray, unit: Array) -> Array:
        corners, (start, stop) = self.corners[facets], self.joints[[facets, facets + 1], None]
        along = ((unit[:, :1] - start) / np.maximum(stop - start, np.finfo(float).tiny)).clip(0, 1)
        far = corners[:, 1]
        if corners.shape[1] == 3:
            along, far = np.sqrt(along), far + unit[:, 1:2] * (corners[:, 2] - far)
        return corners[:, 0] + along * (far - corners[:, 0])
