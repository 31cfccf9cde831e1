"""Where the cells of a model lie in a slice, and how uncertain its fields are there."""

import numpy as np

from pinnsmith.pages.slices import Slice
from solvers.cells.model import CellModel
from solvers.problem.geometry.domain import contains, spread
from solvers.problem.problem import Array

_NEIGHBOURS = 128


def boxes_in(cells: CellModel, part: Slice) -> Array:
    """[cells, 2, shown axes]: the ends of each cell that the slice passes through."""
    parts, shown = cells.solution.parts, list(part.lines)
    used, tree = np.unique(parts.cells), parts.tree
    low, high, at = tree.low[used], tree.high[used], part.points[0]
    crossed = np.delete((at <= high) & ((at > low) | (low == tree.low[0])), shown, axis=1).all(1)
    return np.stack([low, high], 1)[crossed][..., shown]


def uncertainty(cells: CellModel, points: Array) -> Array:
    """[points, unknowns]: the root mean square of the model's sample of its error, over the points in each cell."""
    _, owners, counts = np.unique(_owners(cells, points), return_inverse=True, return_counts=True)
    return np.column_stack([np.sqrt(np.bincount(owners, each**2) / counts)[owners] for each in _sample(cells, points)])


def doubt_at(cells: CellModel, point: Array) -> Array:
    """For each unknown, the largest of that sample in the point's cell. Beside a jump, an extreme is an overshoot."""
    parts, (owner,) = cells.solution.parts, _owners(cells, point[None])
    near = parts.centre[owner] + parts.half[owner] * (2 * spread(_NEIGHBOURS, len(point)) - 1)
    return np.abs(_sample(cells, np.vstack([point, near[contains(cells.problem, near)]]))).max(1)


def _owners(cells: CellModel, points: Array) -> np.ndarray:
    return cells.solution.parts.at(cells.solution.outlines, points)


def _sample(cells: CellModel, points: Array) -> Array:
    sample = cells.with_weights(cells.errors).at(points, [(0,) * points.shape[1]])
    return cells.accuracy.gain * sample[:, 0].cpu().numpy()
