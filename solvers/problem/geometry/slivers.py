"""Parts of an outline so small that even probes miss them. They can only lie where other outlines touch it."""

from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np

from solvers.problem.geometry.shapes.protocol import Piece, Shape, extent
from solvers.problem.problem import Array

SMALL = 0.02
"""Less than this share of a place is too little for evenly spread points."""
_MOST_CUTS = {1: 1024, 2: 32}
_MOST_ON_A_MESH = 6
_ROUNDING = 1e-12


def landmarks(shapes: Iterable[Shape], dimensions: int, meshed: bool = True) -> Array:
    """[pieces, 2, dimensions]: a box round each piece of the shapes' outlines."""
    pieces = [piece for shape in shapes for piece in shape.pieces() if meshed or not len(piece.joints)]
    return np.reshape([extent(piece, dimensions) for piece in pieces], (-1, 2, dimensions))


def small_cells(piece: Piece, marks: Array, slack: float) -> Iterator[tuple[Array, Array]]:
    """Cut a piece's unit cube wherever a landmark that touches it begins or ends, and give the small cells."""
    dimensions = marks.shape[-1]
    if dimensions - 1 not in _MOST_CUTS:
        return
    low, high = extent(piece, dimensions)
    marks = marks[np.all((marks[:, 0] <= high + slack) & (marks[:, 1] >= low - slack), axis=1)]
    sizes, most = (marks[:, 1] - marks[:, 0]).max(axis=1), _MOST_CUTS[dimensions - 1]
    if len(piece.joints):
        # On a mesh, hardly two corners give the same cut.
        most = min(_MOST_ON_A_MESH, np.sum(sizes < SMALL**0.5 * (high - low).max()))
    if not len(marks := marks[np.argsort(sizes)[:most]]):
        return
    corners = np.concatenate([marks[:, ends, range(dimensions)] for ends in product((0, 1), repeat=dimensions)])
    spans = []
    for column in piece.nearest(corners).T:
        cuts = np.unique(np.r_[0, column.clip(0, 1), 1])
        spans.append(np.column_stack([cuts[:-1], cuts[1:]])[np.diff(cuts) > _ROUNDING])
    for cell in product(*spans):
        start, stop = np.transpose([*cell, (0, 1)])
        if np.prod(stop - start) < SMALL:
            yield start, stop
