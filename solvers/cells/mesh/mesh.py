"""The cells of one window: their parts, and the points on which parts meet each other and the conditions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from solvers.cells.mesh.fragments import Fragments
from solvers.cells.mesh.outlines import Outlines
from solvers.cells.mesh.parts import Parts, nudged
from solvers.cells.mesh.quadrature import Cloud, in_boxes, stretches
from solvers.cells.mesh.tree import Indices, Tree
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.shapes.protocol import Mask
from solvers.problem.problem import Array

# Where outlines cross a face along two axes, it gets this many times more lines.
_DENSER = 1.3
_STOPS, _BESIDE, _MIXING = 16, 1e-6, 1_000_003


class Mesh:
    def __init__(self, outlines: Outlines, tree: Tree, leaves: Indices, count: int, coupled: list[int]) -> None:
        """Faces get `count` points along each axis. Cells are joined only along the `coupled` axes."""
        self.outlines, self.tree, self.leaves, self._count = outlines, tree, leaves, count
        self.coupled = coupled
        self._domain, switches = outlines.domain, range(len(outlines.problem.switches))
        outline = outlines.outline(tree, leaves, count)
        interfaces = {index: cloud for index in switches if (cloud := outlines.interface(index, tree, leaves))}
        self._fragments = fragments = Fragments(
            outlines, tree, leaves, [*filter(None, [outline]), *interfaces.values()]
        )
        faces = {axis: fragments.around(self._faces(axis)) for axis in coupled}
        self.parts: Parts = fragments.gathered(list(faces.values()))
        self._outline = outline and self._owned(fragments.around(outline))
        self._faces_by_axis = {axis: self._owned(cloud) for axis, cloud in faces.items()}
        self._interfaces = {index: self._owned(fragments.around(cloud)) for index, cloud in interfaces.items()}

    @property
    def cut_parts(self) -> np.ndarray:
        """Which parts do not fill their boxes."""
        return np.bincount(self.parts.owners, self._fragments.cut[self.parts.cells], len(self.parts)) > 0

    def joints(self) -> Iterator[tuple[int | None, int | None, Cloud]]:
        """Where two parts meet: across an axis within one material, or else across a switch."""
        across = {index: [_between_parts(cloud)] for index, cloud in self._interfaces.items()}
        for axis, cloud in self._faces_by_axis.items():
            cloud = _between_parts(cloud)
            changed = self.parts.materials[cloud.behind] ^ self.parts.materials[cloud.ahead]
            yield axis, None, cloud.take(changed == 0) if changed.any() else cloud
            for bits in np.unique(changed[changed > 0]).tolist():
                across.setdefault((bits & -bits).bit_length() - 1, []).append(cloud.take(changed == bits))
        yield from ((None, index, Cloud.joined(clouds)) for index, clouds in across.items())

    def on(self, patch: Patch) -> Cloud:
        """The points of a condition's place in this window, each with its part behind it."""
        if patch.pieces is None:
            return self._section(patch)
        clouds = []
        for axis in self._domain.space:
            cloud = self._faces_by_axis[axis]
            clouds += [each.take(each.ahead < 0) for each in (cloud, cloud.turned())]
        cloud = Cloud.joined(clouds)
        clouds = [_covered(cloud.take(cloud.behind >= 0), patch)]
        if self._outline:
            clouds.append(self._extruded(_covered(self._outline.take(self._outline.behind >= 0), patch)))
        return Cloud.joined(clouds)

    def handover(self, earlier: Parts, time: int, side: int) -> Cloud:
        """Where this window's parts, behind, meet those of the window before it, which lies to one `side` in time."""
        own, other = self.tree.beside(self.leaves, time, side)
        outer = ~np.isin(other, self.leaves)
        cloud = self._between(own[outer], other[outer], time, side)
        past = cloud.points + 1e-6 * self.tree.size[cloud.ahead] * cloud.normals
        cloud = replace(cloud, ahead=np.full(len(cloud), -1), facet=earlier.at(self.outlines, past))
        cloud = self._owned(self._fragments.around(cloud))
        return replace(cloud, ahead=cloud.facet, facet=0 * cloud.facet).take(cloud.behind >= 0)

    def _owned(self, cloud: Cloud) -> Cloud:
        owners = np.r_[self.parts.owners, -1]
        return replace(cloud, behind=owners[cloud.behind], ahead=owners[cloud.ahead])

    def _faces(self, axis: int) -> Cloud:
        tree, leaves, periodic = self.tree, self.leaves, self._domain.axes[axis].periodic
        own, other = tree.beside(leaves, axis, 1, periodic)
        inner = np.isin(other, leaves) & (self._fragments.holds_any(own) | self._fragments.holds_any(other))
        clouds = [self._between(own[inner], other[inner], axis, 1)]
        if axis in self._domain.space and not periodic:
            for side, ends in ((1, tree.high), (-1, tree.low)):
                outer = leaves[(ends[leaves, axis] == ends[0, axis]) & self._fragments.holds_any(leaves)]
                cloud = self._between(outer, outer, axis, side)
                clouds.append(replace(cloud, ahead=np.full(len(cloud), -1), facet=cloud.facet + 2 * len(ends[0])))
        return Cloud.joined(clouds)

    def _between(self, own: Indices, other: Indices, axis: int, side: int) -> Cloud:
        """What the faces of pairs of cells have in common."""
        tree = self.tree
        low, high = np.maximum(tree.low[own], tree.low[other]), np.minimum(tree.high[own], tree.high[other])
        low[:, axis] = high[:, axis] = (tree.high if side > 0 else tree.low)[own, axis]
        free = [index for index in range(low.shape[1]) if index != axis]
        areas = [tree.size[cells][:, free].prod(axis=1) for cells in (own, other)]
        smaller = np.where(self._fragments.holds_any(other), np.minimum(*areas), areas[0])
        smaller = np.where(self._fragments.holds_any(own), smaller, areas[1])
        rows, points, weights = self._gauss(low, high, free, own, self._fragments.cut[own] | self._fragments.cut[other])
        shares = weights * ((high - low)[:, free].prod(axis=1) / smaller)[rows]
        normals = np.tile(side * np.eye(low.shape[1])[axis], (len(rows), 1))
        return Cloud(points, normals, shares, own[rows], other[rows], np.full(len(rows), 2 * axis + (side > 0)))

    def _gauss(
        self, low: Array, high: Array, free: list[int], cells: Indices, cut: Mask
    ) -> tuple[Indices, Array, Array]:
        """A cut face gets lines along the axis in which outlines cross it most, with points between the crossings."""
        candidates = [axis for axis in free if axis not in self.outlines.uncut_axes]
        if not (cut.any() and candidates):
            return in_boxes(low, high, free, self._count)
        rows, points, weights = in_boxes(low[~cut], high[~cut], free, self._count)
        found = [(np.flatnonzero(~cut)[rows], points, weights)]
        step = _BESIDE * self.tree.size[cells[cut]] * (low[cut] == high[cut])
        count = round(self._count * _DENSER) if len(candidates) > 1 else self._count
        rules = [self._lines(low[cut], high[cut], step, free, axis, count) for axis in candidates]
        best = np.argmax([crossings for crossings, *_ in rules], axis=0)
        for index, (_, rows, points, weights) in enumerate(rules):
            own = best[rows] == index
            found.append((np.flatnonzero(cut)[rows[own]], points[own], weights[own]))
        rows, points, weights = map(np.concatenate, zip(*found, strict=True))
        return rows, points, weights

    def _lines(
        self, low: Array, high: Array, step: Array, free: list[int], axis: int, count: int
    ) -> tuple[Array, Indices, Array, Array]:
        """How often the lines on each face are crossed, and their points as `in_boxes` gives them."""
        faces, starts, shares = in_boxes(low, high, [other for other in free if other != axis], count)
        starts[:, axis], spans = low[faces, axis], (high - low)[faces] * np.eye(low.shape[1])[axis]

        def labels_at(lines: Indices, along: Array) -> Indices:
            points = starts[lines] + along[:, None] * spans[lines]
            both = self._domain.wrap(np.r_[points - step[faces[lines]], points + step[faces[lines]]])
            behind, ahead = self.outlines.labels(both).reshape(2, -1) + 1
            return behind * _MIXING + ahead - 1

        lines, start, stop = stretches(labels_at, len(faces), _STOPS)
        rows, along, weights = in_boxes(start[:, None], stop[:, None], [0], self._count)
        crossings, own = np.bincount(faces[lines], (start > 0) | (stop < 1), len(low)), lines[rows]
        return crossings, faces[own], starts[own] + along * spans[own], weights * (stop - start)[rows] * shares[own]

    def _section(self, patch: Patch) -> Cloud:
        tree, leaves, axes = self.tree, self.leaves, self.tree.low.shape[1]
        low, high = tree.low[leaves], tree.high[leaves]
        meets, normal = self._fragments.holds_any(leaves), np.zeros(axes)
        for axis, value in patch.fixed.items():
            # In a cut between two cells, a section of a region may have one side only; both take what is theirs.
            meets &= (low[:, axis] <= value) & (value <= high[:, axis])
            low[:, axis] = high[:, axis] = value
            normal[axis] = 1 if value == self._domain.high[axis] else -1
        leaves, free = leaves[meets], [axis for axis in range(axes) if axis not in patch.fixed]
        rows, points, weights = self._gauss(low[meets], high[meets], free, leaves, self._fragments.cut[leaves])
        normals = np.tile(patch.probe[1][0], (len(rows), 1))
        keep = patch.covers(points, normals)
        cells, points = leaves[rows[keep]], points[keep]
        parts = self.parts.at(self.outlines, nudged(tree, cells, points))
        across = np.tile(normal * (len(patch.fixed) == 1), (len(cells), 1))
        return Cloud(points, across, weights[keep], parts, np.full(len(cells), -1), np.zeros_like(cells))

    def _extruded(self, cloud: Cloud) -> Cloud:
        """An outline's points, at every stop along time and the parameters."""
        others = [axis for axis in range(cloud.points.shape[1]) if axis not in self._domain.space]
        if not others:
            return cloud
        half = np.zeros_like(cloud.points)
        half[:, others] = self.tree.size[self.tree.locate(cloud.points)][:, others] / 2
        rows, points, weights = in_boxes(cloud.points - half, cloud.points + half, others, self._count)
        return replace(cloud.take(rows), points=points, shares=cloud.shares[rows] * weights)


def _between_parts(cloud: Cloud) -> Cloud:
    return cloud.take((np.minimum(cloud.behind, cloud.ahead) >= 0) & (cloud.behind != cloud.ahead))


def _covered(cloud: Cloud, patch: Patch) -> Cloud:
    return cloud.take(patch.covers(cloud.points, cloud.normals))
