"""Where lines along one axis meet some facets. A grid across that axis lists the facets over each of its cells."""

import numpy as np

from solvers.problem.problem import Array

_ENTRIES_A_FACET = 32
_PAIRS_AT_ONCE = 1 << 19
# A line passes beside its point by this share of the size, so that it never runs through an edge or a corner.
_ASIDE = np.array([3.14159e-12, 1.73205e-12])


class Columns:
    def __init__(self, corners: Array, axis: int) -> None:
        """`corners` is [facets, corners, dimensions]."""
        self._axis, shadows = axis, np.delete(corners, axis, axis=2)
        self._aside = _ASIDE[: shadows.shape[2]] * np.ptp(corners, axis=(0, 1)).max()
        edges = shadows[:, 1:] - shadows[:, :1]
        seen = np.abs(np.linalg.det(edges)) > 1e-12 * np.linalg.norm(edges, axis=2).prod(axis=1)
        self._origins, self._inverses = shadows[seen, 0], np.linalg.inv(edges[seen])
        self._heights = corners[seen, :, axis]
        self._low, self._length = shadows.min(axis=(0, 1)), np.maximum(np.ptp(shadows, axis=(0, 1)), 1e-300)
        self._cells = int(2 * (1 + seen.sum()) ** (1 / shadows.shape[2]))
        while True:
            first, last = self._cell(shadows[seen].min(axis=1)), self._cell(shadows[seen].max(axis=1))
            counts = (last - first + 1).prod(axis=1)
            if counts.sum() <= _ENTRIES_A_FACET * len(counts) + 100_000:
                break
            self._cells //= 2
        facets, ranks = _listed(counts)
        cells = np.zeros(len(facets), dtype=int)
        for start, span in zip(first[facets].T, (last - first + 1)[facets].T, strict=True):
            ranks, step = np.divmod(ranks, span)
            cells = cells * self._cells + start + step
        self._facets = facets[np.argsort(cells, kind="stable")]
        self._starts = np.r_[0, np.cumsum(np.bincount(cells, minlength=self._cells ** shadows.shape[2]))]

    def hits(self, points: Array) -> tuple[np.ndarray, Array]:
        """For each meeting, in the order of the points: the point whose line it is, and the coordinate on the axis."""
        shadows = np.delete(points, self._axis, axis=1) + self._aside
        over = np.flatnonzero(np.all((shadows >= self._low) & (shadows <= self._low + self._length), axis=1))
        cells = np.ravel_multi_index(tuple(self._cell(shadows[over]).T), (self._cells,) * shadows.shape[1])
        counts, found = self._starts[cells + 1] - self._starts[cells], []
        for part in np.array_split(np.arange(len(over)), 1 + counts.sum() // _PAIRS_AT_ONCE):
            rows, ranks = _listed(counts[part])
            owners, facets = over[part[rows]], self._facets[self._starts[cells[part[rows]]] + ranks]
            shares = np.einsum("pd,pde->pe", shadows[owners] - self._origins[facets], self._inverses[facets])
            hit = np.all(shares >= 0, axis=1) & (shares.sum(axis=1) <= 1)
            heights = self._heights[facets[hit]]
            found.append((owners[hit], heights[:, 0] + np.sum(shares[hit] * (heights[:, 1:] - heights[:, :1]), axis=1)))
        owners, heights = map(np.concatenate, zip(*found, strict=True))
        return owners, heights

    def _cell(self, shadows: Array) -> np.ndarray:
        return ((shadows - self._low) / self._length * self._cells).astype(int).clip(0, self._cells - 1)


def _listed(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For runs of these lengths, each entry's run and its rank in it."""
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) - (np.cumsum(counts) - counts)[runs]
