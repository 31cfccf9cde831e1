"""What outlines leave of each cell, and how scraps too small for a network of their own join their neighbours."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from solvers.cells.mesh.outlines import Outlines
from solvers.cells.mesh.parts import Parts, keys_of, looked_up, unpacked
from solvers.cells.mesh.quadrature import Cloud, in_boxes
from solvers.cells.mesh.tree import Indices, Tree
from solvers.problem.problem import Array

_SAMPLES = {1: 16, 2: 10, 3: 6, 4: 4}
_SCRAP = 0.2
_MOST_STRETCH = 1.8
_STEP = 1e-6


class Fragments:
    """Each is one material in one cell."""

    def __init__(self, outlines: Outlines, tree: Tree, leaves: Indices, surfaces: Sequence[Cloud]) -> None:
        self._outlines, self._tree, axes = outlines, tree, tree.low.shape[1]
        self.cut = np.zeros(len(tree.low), dtype=bool)
        for surface in surfaces:
            self.cut[surface.behind] = True
        whole, cut = leaves[~self.cut[leaves]], leaves[self.cut[leaves]]
        self._labels = np.full(len(tree.low), -1)
        self._labels[whole] = outlines.labels(tree.middle[whole])

        rows, points, weights = in_boxes(tree.low[cut], tree.high[cut], range(axes), _SAMPLES[axes])
        samples = [(whole, tree.middle[whole], np.ones(len(whole))), (cut[rows], points, weights)]
        samples += [(each.behind, self._off(each, side), 0 * each.shares) for each in surfaces for side in (-1, 1)]
        cells = np.concatenate([each[0] for each in samples])
        points, weights = (np.concatenate([each[column] for each in samples]) for column in (1, 2))
        keys = self._keys_at(cells, points)
        inside = keys >= 0
        cells, points, weights, keys = cells[inside], points[inside], weights[inside], keys[inside]
        self.keys, own = np.unique(keys, return_inverse=True)
        self._shares = np.bincount(own, weights)
        reach = tree.size[cells] * np.where(self.cut[cells], 0.5 / _SAMPLES[axes], 1)[:, None]
        reach[:, outlines.uncut_axes] = np.inf
        self._low, self._high = np.full((2, len(self.keys), axes), [[[np.inf]], [[-np.inf]]])
        np.minimum.at(self._low, own, np.maximum(points - reach, tree.low[cells]))
        np.maximum.at(self._high, own, np.minimum(points + reach, tree.high[cells]))

    def holds_any(self, cells: Indices) -> np.ndarray:
        return self.cut[cells] | (self._labels[cells] >= 0)

    def around(self, cloud: Cloud) -> Cloud:
        """The cloud between fragments, where it was between cells."""
        sides = []
        for side, cells in ((-1, cloud.behind), (1, cloud.ahead)):
            keys = np.where(cells < 0, -1, self._keys_at(cells, self._off(cloud, side)))
            # A scrap that no sample met is not outside, and so bears no boundary condition.
            found = looked_up(self.keys, np.arange(len(self.keys)), keys)
            sides.append(np.where((found < 0) & (keys >= 0), -2, found))
        return replace(cloud, behind=sides[0], ahead=sides[1]).take(np.minimum(*sides) > -2)

    def gathered(self, faces: Sequence[Cloud]) -> Parts:
        """Give each scrap to the neighbour of its own material with which it shares the most."""
        owners, materials = np.arange(len(self.keys)), unpacked(self.keys)[1]
        low, high, placed = self._low.copy(), self._high.copy(), self._shares >= _SCRAP
        if not placed.all() and faces:
            links = Cloud.joined(faces)
            links = links.take(~(placed[links.behind] & placed[links.ahead]))
            links = links.take(np.minimum(links.behind, links.ahead) >= 0)
            links = links.take(materials[links.behind] == materials[links.ahead])
            pairs, which = np.unique(links.behind * len(owners) + links.ahead, return_inverse=True)
            ranked = np.divmod(pairs[np.argsort(-np.bincount(which, links.shares), kind="stable")], len(owners))
            for pair in 2 * np.transpose(ranked).tolist():
                scrap, neighbour = sorted(pair, key=placed.__getitem__)
                host = owners[neighbour]
                if placed[scrap] or not placed[neighbour]:
                    continue
                least, most = np.minimum(low[host], low[scrap]), np.maximum(high[host], high[scrap])
                if (most - least <= _MOST_STRETCH * (self._high[host] - self._low[host])).all():
                    owners[scrap], placed[scrap], low[host], high[host] = host, True, least, most
        hosts, owners = np.unique(owners, return_inverse=True)
        low, high = low[hosts], high[hosts]
        return Parts(self._tree, self.keys, owners, materials[hosts], (low + high) / 2, (high - low) / 2)

    def _keys_at(self, cells: Indices, points: Array) -> Indices:
        labels, cut = self._labels[cells], self.cut[cells]
        if cut.any():
            labels[cut] = self._outlines.labels(self._outlines.domain.wrap(points[cut]))
        return keys_of(cells, labels)

    def _off(self, cloud: Cloud, side: int) -> Array:
        """The cloud's points, a little to one side of their surface."""
        size = self._tree.size[np.where(cloud.behind < 0, cloud.ahead, cloud.behind)]
        across = cloud.normals * size
        return cloud.points + side * _STEP * size * across / np.linalg.norm(across, axis=1, keepdims=True)
