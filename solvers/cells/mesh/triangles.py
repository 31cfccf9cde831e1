"""Points on a surface of triangles, which integrate exactly up to the faces of the cells that it runs through."""

import numpy as np

from solvers.cells.mesh.quadrature import gauss
from solvers.cells.mesh.tree import Indices, Tree
from solvers.problem.problem import Array

_TOUCHING, _SPECK = 1e-6, 1e-7
_POINTS_A_CELL, _MOST_POINTS = 6, 6
"""Along each of a triangle's two directions."""


def on_triangles(
    corners: Array, tree: Tree, leaves: Indices, space: list[int]
) -> tuple[Array, Array, Indices, Indices]:
    """For [triangles, 3, 3]: points, the area that each stands for, its triangle and its cell."""
    low, high = (np.tile(ends, (len(corners), 1)) for ends in (tree.low[leaves].min(0), tree.high[leaves].max(0)))
    low[:, space], high[:, space] = corners.min(axis=1), corners.max(axis=1)
    owners, cells = tree.overlapping(low, high)
    margin = _TOUCHING * tree.size[cells]
    # A triangle in a cell's face is that face's affair.
    ours = np.isin(cells, leaves) & (
        (low[owners] < tree.high[cells] - margin) & (high[owners] > tree.low[cells] + margin)
    ).all(axis=1)
    owners, cells = owners[ours], cells[ours]
    parts = corners[owners]
    for column, axis in enumerate(space):
        for sign, ends in ((1, tree.low), (-1, tree.high)):
            rows, parts = _clipped(parts, sign * (parts[..., column] - ends[cells, axis, None]))
            owners, cells = owners[rows], cells[rows]
    edges = parts[:, 1:] - parts[:, :1]
    within = edges / tree.size[cells][:, None, space]
    counts = np.ceil(_POINTS_A_CELL * np.abs(within).max(axis=(1, 2), initial=0)).clip(1, _MOST_POINTS).astype(int)
    counts[np.linalg.norm(np.cross(within[:, 0], within[:, 1]), axis=1) < _SPECK] = 0
    points, areas, picks = [np.empty((0, 3))], [np.empty(0)], [np.empty(0, dtype=np.int64)]
    for count in np.unique(counts[counts > 0]).tolist():
        rows, (square, weights) = np.flatnonzero(counts == count), gauss(count, 2)
        out, across = (square.T + 1) / 2
        points.append((parts[rows, :1] + np.c_[out * across, out * (1 - across)] @ edges[rows]).reshape(-1, 3))
        areas.append(np.outer(np.linalg.norm(np.cross(edges[rows, 0], edges[rows, 1]), axis=1), weights * out).ravel())
        picks.append(rows.repeat(len(weights)))
    picked = np.concatenate(picks)
    return np.concatenate(points), np.concatenate(areas), owners[picked], cells[picked]


def _clipped(corners: Array, heights: Array) -> tuple[Indices, Array]:
    """What lies above a plane, as triangles, and the one that each comes from."""
    order = np.argsort(-heights, axis=1)
    corners, heights = np.take_along_axis(corners, order[..., None], 1), np.take_along_axis(heights, order, 1)
    whole = np.flatnonzero(heights[:, 2] >= 0)
    tip, base = (np.flatnonzero(((heights > 0).sum(axis=1) == count) & (heights[:, 2] < 0)) for count in (1, 2))

    def crossing(rows: Indices, above: int, below: int) -> Array:
        share = heights[rows, above] / (heights[rows, above] - heights[rows, below])
        return corners[rows, above] + share[:, None] * (corners[rows, below] - corners[rows, above])

    parts = [
        corners[whole],
        np.stack([corners[tip, 0], crossing(tip, 0, 1), crossing(tip, 0, 2)], 1),
        np.stack([corners[base, 0], corners[base, 1], crossing(base, 1, 2)], 1),
        np.stack([corners[base, 0], crossing(base, 1, 2), crossing(base, 0, 2)], 1),
    ]
    return np.concatenate([whole, tip, base, base]), np.concatenate(parts)
