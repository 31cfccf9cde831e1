"""The facets that bound a mesh's cells, and how they fall into pieces."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from solvers.problem.geometry.meshes.facets import measures_of, normals_of
from solvers.problem.problem import Array

FACES: dict[str, Sequence[Sequence[int]]] = {
    "triangle": [(0, 1), (1, 2), (2, 0)],
    "quad": [(0, 1), (1, 2), (2, 3), (3, 0)],
    "tetra": list(combinations(range(4), 3)),
    "pyramid": [(0, 1, 2, 3), (0, 1, 4), (1, 2, 4), (2, 3, 4), (3, 0, 4)],
    "wedge": [(0, 1, 2), (3, 4, 5), (0, 1, 4, 3), (1, 2, 5, 4), (2, 0, 3, 5)],
    "hexahedron": [(0, 1, 2, 3), (4, 5, 6, 7), (0, 1, 5, 4), (1, 2, 6, 5), (2, 3, 7, 6), (3, 0, 4, 7)],
}
_CORNERS = {"line": 2, "triangle": 3, "quad": 4}
_MOST_PIECES = 128
_SHARP = np.radians(35)


def simplices(kind: str, cells: np.ndarray) -> np.ndarray:
    """Segments as they are, and faces as triangles, cut alike from whichever side they are listed."""
    cells = cells[:, : _CORNERS.get(kind)]
    if (corners := cells.shape[1]) > 3:
        turned = np.take_along_axis(cells, (cells.argmin(axis=1)[:, None] + np.arange(corners)) % corners, axis=1)
        cells = np.concatenate([turned[:, [0, corner, corner + 1]] for corner in range(1, corners - 1)])
    return cells[np.diff(np.sort(cells)).all(axis=1)]


def outline_of(volumes: Sequence[tuple[str, np.ndarray]]) -> np.ndarray:
    """The faces that only one cell has."""
    faces = []
    for kind, cells in volumes:
        # Gmsh's older format lists a cell once for each group that it is in.
        cells = cells[np.unique(np.sort(cells), axis=0, return_index=True)[1]]
        sides = FACES.get(kind) or [(corner - 1, corner) for corner in range(cells.shape[1])]
        faces += [simplices("polygon", cells[:, side]) for side in sides]
    return _unpaired(np.concatenate(faces))


def open_ends(facets: np.ndarray) -> np.ndarray:
    """The edges of triangles, or the ends of segments, at which they do not close up."""
    return _unpaired(np.concatenate([np.delete(facets, corner, axis=1) for corner in range(facets.shape[1])]))


def _unpaired(rows: np.ndarray) -> np.ndarray:
    rows = np.sort(rows)
    rows = rows[np.lexsort(rows.T)]
    starts = np.flatnonzero(np.r_[True, np.diff(rows, axis=0).any(axis=1), True])
    return rows[starts[:-1][np.diff(starts) % 2 == 1]]


def runs_of(vertices: Array, facets: np.ndarray, parts: np.ndarray) -> list[Array]:
    """The facets' corners, for each connected part of each group. In the plane a run also ends at a sharp turn."""
    from scipy.spatial import KDTree

    keep = measures_of(vertices[facets]) > 0
    facets, parts = facets[keep], parts[keep]
    if facets.shape[1] == 2:
        runs = list(_chains(vertices, facets, parts))
    else:
        order = KDTree(vertices[facets].mean(axis=1), leafsize=1).indices
        runs = _grouped(order, _connected(facets, parts)[order])
    if len(runs) > _MOST_PIECES:
        # Small pieces must still be told from large ones.
        sizes = [(parts[run[0]], np.log(measures_of(vertices[facets[run]]).sum()) // np.log(4)) for run in runs]
        kinds = np.unique(sizes, axis=0, return_inverse=True)[1]
        runs = _grouped(np.concatenate(runs), np.repeat(kinds, list(map(len, runs))))
    return [vertices[facets[run]] for run in runs]


def _grouped(rows: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    order = np.argsort(labels, kind="stable")
    return np.split(rows[order], np.flatnonzero(np.diff(labels[order])) + 1)


def _connected(facets: np.ndarray, parts: np.ndarray) -> np.ndarray:
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = np.unique(facets * (parts.max() + 1) + parts[:, None], return_inverse=True)[1].reshape(facets.shape)
    links = np.ones(2 * len(nodes)), (np.repeat(nodes[:, 0], 2), nodes[:, 1:].ravel())
    return connected_components(coo_array(links, shape=(nodes.max() + 1,) * 2), directed=False)[1][nodes[:, 0]]


def _chains(vertices: Array, segments: np.ndarray, parts: np.ndarray) -> Iterator[np.ndarray]:
    """Runs of segments of one group, each beginning where the last ends, with no sharp turn."""
    leaving = np.full(len(vertices), -1)
    leaving[segments[:, 0]] = np.arange(len(segments))
    normals, following = normals_of(vertices[segments]), leaving[segments[:, 1]]
    following[(parts[following] != parts) | (np.sum(normals * normals[following], axis=1) < np.cos(_SHARP))] = -1
    seen, heads = np.zeros(len(segments), dtype=bool), ~np.isin(np.arange(len(segments)), following)
    for segment in np.argsort(~heads, kind="stable"):
        run = []
        while segment >= 0 and not seen[segment]:
            seen[segment] = True
            run.append(segment)
            segment = following[segment]
        if run:
            yield np.array(run)
