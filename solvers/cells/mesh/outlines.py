"""Points on the curved and slanted surfaces that cut through cells: the region's outline, and where materials meet."""

from functools import cached_property
from typing import TypeGuard

import numpy as np

from solvers.cells.mesh.quadrature import Cloud, in_boxes, stretches
from solvers.cells.mesh.tree import SLIVER, Indices, Tree
from solvers.cells.mesh.triangles import on_triangles
from solvers.problem.algebra.calculus import partial
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.intervals import bounds
from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.geometry.domain import domain_of
from solvers.problem.geometry.meshes.facets import Facets, normals_of
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.shapes.protocol import Mask, Piece, extent
from solvers.problem.problem import Array, Problem

# How many points a cell's width gets, by the number of axes of space, or of all axes.
_ALONG_OUTLINE = {2: 20, 3: 7}
_LINES = {1: 1, 2: 20, 3: 9, 4: 5}
_STOPS, _HALVINGS = 9, 44
_BITS_A_RUN, _RUN_STOPS = 40, 24
_CURVED, _MOST_TRIANGLES = 1 << 20, 5000


def is_coarse_surface(piece: Piece) -> TypeGuard[Facets]:
    """Whether it is made of triangles, and of so few that each can have points of its own."""
    return isinstance(piece, Facets) and piece.corners.shape[1] == 3 and len(piece.corners) <= _MOST_TRIANGLES


class Outlines:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.domain = problem, domain_of(problem)
        self._levels = Formulas(switch.level for switch in problem.switches)

    def materials(self, points: Array) -> Indices:
        """The switches' sides at each point, as the bits of one number."""
        found = np.zeros(len(points), dtype=np.int64)
        for index, level in enumerate(_at(self._levels, points)):
            found |= (level > 0).astype(np.int64) << index
        return found

    def labels(self, points: Array) -> Indices:
        """As `materials`, and -1 outside the region."""
        found = self.materials(points)
        return found if self.domain.region is None else np.where(self.domain.inside(points), found, -1)

    @cached_property
    def uncut_axes(self) -> list[int]:
        """Those along which no surface moves."""
        levels = [switch.level for switch in self.problem.switches if len(switch.level.free_symbols) > 1]
        others = (axis for axis in range(len(self.domain.axes)) if axis not in self.domain.space)
        return [axis for axis in others if not any(level.has(axis_symbol(axis)) for level in levels)]

    @cached_property
    def exact(self) -> bool:
        """Whether the points on the region's outline integrate exactly up to the faces of each cell."""
        return len(self.domain.space) < 3 or self._curved is None

    @cached_property
    def _pieces(self) -> list[Piece]:
        return [] if self.domain.region is None else [each for each in self.domain.region.pieces() if each.measure]

    @cached_property
    def _curved(self) -> Patch | None:
        domain, pieces = self.domain, [piece for piece in self._pieces if not is_coarse_surface(piece)]
        curved = [piece for piece in pieces if np.ptp(extent(piece, len(domain.space)), axis=0).min() > domain.hair]
        return Patch(domain, pieces=tuple(curved), on_boundary=True) if curved else None

    def outline(self, tree: Tree, leaves: Indices, count: int) -> Cloud | None:
        """The curved and slanted boundary in these cells, in their middle along time and parameters."""
        clouds = [each for each in (self._on_curves(tree, leaves, count), self._on_triangles(tree, leaves)) if each]
        return Cloud.joined(clouds) if clouds else None

    def _on_triangles(self, tree: Tree, leaves: Indices) -> Cloud | None:
        if not (surfaces := [piece.corners for piece in self._pieces if is_coarse_surface(piece)]):
            return None
        corners, space = np.concatenate(surfaces), list(self.domain.space)
        spatial, areas, owners, cells = on_triangles(corners, tree, leaves, space)
        points, normals = tree.middle[cells], np.zeros((len(cells), len(self.domain.axes)))
        points[:, space], normals[:, space] = spatial, normals_of(corners)[owners]
        sides = self.domain.outward(points, normals)
        keep = sides != 0
        return self._cloud(tree, points[keep], (normals * sides[:, None])[keep], areas[keep], cells[keep])

    def _cloud(self, tree: Tree, points: Array, normals: Array, areas: Array, cells: Indices) -> Cloud:
        size = tree.size[cells]
        shares = areas / size[:, self.domain.space].prod(axis=1) / np.linalg.norm(normals / size, axis=1)
        return Cloud(points, normals, shares, cells, cells, np.full(len(cells), _CURVED))

    def _on_curves(self, tree: Tree, leaves: Indices, count: int) -> Cloud | None:
        if (patch := self._curved) is None:
            return None
        space, axes = list(self.domain.space), len(self.domain.axes)
        running, finest = patch.moving(space), _ALONG_OUTLINE[len(space)]
        ends = np.unique(patch.joints.round(15)) if len(running) == 1 else patch.breaks
        low, high = np.zeros((len(ends) - 1, axes)), np.ones((len(ends) - 1, axes))
        low[:, space[0]], high[:, space[0]] = ends[:-1], ends[1:]
        if len(running) == 1:  # Rounding must not let a side reach into the next piece.
            low[:, space[0]], high[:, space[0]] = ends[:-1] + 1e-14, ends[1:] - 1e-14
        corners = np.array(patch.enclose(low, high)[1:])
        others = [axis for axis in range(axes) if axis not in space]
        corners[0][:, others], corners[1][:, others] = (
            tree.low[leaves].min(0)[others],
            tree.high[leaves].max(0)[others],
        )
        chosen, cells = tree.overlapping(*corners)
        ours = np.isin(cells, leaves)
        low, high, cells, done = low[chosen[ours]], high[chosen[ours]], cells[ours], []
        # Each cell keeps the bits of the outline that reach into it, and halves them until they are small against it.
        while len(cells):
            _, least, most = patch.enclose(low, high)
            meets = ((least < tree.high[cells]) & (most > tree.low[cells]))[:, space].all(axis=1)
            small = ((most - least) / tree.size[cells])[:, space].max(axis=1) * finest <= 1
            done.append((low[meets & small], high[meets & small], cells[meets & small]))
            low, high, cells = low[meets & ~small], high[meets & ~small], cells[meets & ~small]
            rows, axis = np.arange(len(cells)), _longest(patch, low, high, running, tree.size[cells])
            middle = (low + high)[rows, axis] / 2
            low, high, cells = np.tile(low, (2, 1)), np.tile(high, (2, 1)), np.tile(cells, 2)
            high[rows, axis] = low[rows + len(rows), axis] = middle
        if not done:
            return None
        low, high, cells = map(np.concatenate, zip(*done, strict=True))
        unit, areas = (low + high) / 2, (high - low)[:, running].prod(axis=1)
        if len(running) == 1 and len(cells):
            unit, areas, cells = _along_runs(patch, tree, low[:, space[0]], high[:, space[0]], cells, count)
        points, normals, keep = _in_cells(patch, tree, unit, cells)
        areas = areas * sum(piece.measure for piece in patch.pieces or ())
        return self._cloud(tree, points[keep], normals[keep], areas[keep], cells[keep])

    def interface(self, index: int, tree: Tree, leaves: Indices) -> Cloud | None:
        """Where a switch's level changes sign inside these cells, found along lines through them."""
        level, axes = self.problem.switches[index].level, tree.low.shape[1]
        margin = 10 * SLIVER * tree.size[leaves]
        least, greatest = bounds(level, tree.low[leaves] + margin, tree.high[leaves] - margin)
        leaves = leaves[~((least > 0) | (greatest <= 0))]
        if not len(leaves):
            return None
        height, clouds = Formulas([level]), []
        slopes = Formulas(partial(level, axis_symbol(axis)) for axis in range(axes))
        for axis in (axis for axis in range(axes) if level.has(axis_symbol(axis))):
            free = [other for other in range(axes) if other != axis]
            rows, points, weights = in_boxes(tree.low[leaves], tree.high[leaves], free, _LINES[axes])
            cells = leaves[rows]
            lines, points = crossings(height, points, axis, tree.size[cells, axis] * (0.5 - 10 * SLIVER))
            normals = np.column_stack(_at(slopes, points))
            stretched = normals * tree.size[cells[lines]]
            # Lines along each axis meet the surface, and each axis counts as far as the surface faces it.
            shares = weights[lines] * np.abs(stretched[:, axis]) / np.linalg.norm(stretched, axis=1)
            normals /= np.linalg.norm(normals, axis=1, keepdims=True)
            clouds.append(Cloud(points, normals, shares, cells[lines], cells[lines], np.full(len(lines), _CURVED)))
        return Cloud.joined(clouds)


def _in_cells(patch: Patch, tree: Tree, unit: Array, cells: Indices) -> tuple[Array, Array, Mask]:
    points, normals, keep = patch.mapped(unit)
    others = [axis for axis in range(unit.shape[1]) if axis not in patch.domain.space]
    points[:, others] = tree.middle[cells][:, others]
    return points, normals, keep & ((points >= tree.low[cells]) & (points < tree.high[cells])).all(axis=1)


def _along_runs(
    patch: Patch, tree: Tree, low: Array, high: Array, cells: Indices, count: int
) -> tuple[Array, Array, Indices]:
    """For the bits of a line, Gauss's points on each unbroken run of them, up to where it leaves its cell."""
    order = np.lexsort([low, cells])
    low, high, cells, places = low[order], high[order], cells[order], np.arange(len(order))
    begins = np.r_[True, (np.diff(cells) != 0) | (low[1:] != high[:-1])]
    first = np.flatnonzero((places - np.maximum.accumulate(places * begins)) % _BITS_A_RUN == 0)
    bits = np.diff(first, append=len(order))
    low, length, cells = low[first], high[first + bits - 1] - low[first], cells[first]

    def unit_at(runs: Indices, along: Array) -> Array:
        unit = np.full((len(runs), tree.low.shape[1]), 0.5)
        unit[:, patch.domain.space[0]] = low[runs] + along * length[runs]
        return unit

    runs, start, stop = stretches(
        lambda runs, along: _in_cells(patch, tree, unit_at(runs, along), cells[runs])[2] - 1, len(first), _RUN_STOPS
    )
    found, counts = [], np.select([bits[runs] == 1, bits[runs] <= 4], [2, 5], count + 4)
    for each in np.unique(counts).tolist() or [1]:
        chosen = counts == each
        rows, along, weights = in_boxes(start[chosen, None], stop[chosen, None], [0], each)
        own = runs[chosen][rows]
        found.append((unit_at(own, along[:, 0]), weights * (stop - start)[chosen][rows] * length[own], cells[own]))
    unit, areas, cells = map(np.concatenate, zip(*found, strict=True))
    return unit, areas, cells


def _at(formulas: Formulas, points: Array) -> list[Array]:
    with np.errstate(all="ignore"):
        values = formulas({axis_symbol(axis): column for axis, column in enumerate(points.T)})
    return [np.broadcast_to(value, len(points)) for value in values]


def _longest(patch: Patch, low: Array, high: Array, running: list[int], size: Array) -> Indices:
    """For each bit of an outline, the axis of the unit cube along which it reaches farthest."""
    if len(running) == 1:
        return np.full(len(low), running[0])
    space, reaches = list(patch.domain.space), []
    for axis in running:
        ends = np.where(np.arange(low.shape[1]) == axis, [low, high], (low + high) / 2)
        _, least, most = patch.enclose(ends[0], ends[1])
        reaches.append(((most - least) / size)[:, space].max(axis=1))
    return np.array(running)[np.argmax(reaches, axis=0)]


def crossings(height: Formulas, middles: Array, axis: int, reach: Array) -> tuple[Indices, Array]:
    """The points at which lines along an axis cross a level's zero, and the line of each."""
    stops = middles[:, axis, None] + reach[:, None] * np.linspace(-1, 1, _STOPS)
    probes = middles.repeat(_STOPS, axis=0)
    probes[:, axis] = stops.ravel()
    positive = _at(height, probes)[0].reshape(stops.shape) > 0
    lines, gaps = np.nonzero(positive[:, 1:] != positive[:, :-1])
    points, step = middles[lines], 2 * reach[lines] / (_STOPS - 1)
    before, first = stops[lines, gaps], positive[lines, gaps]
    for _ in range(_HALVINGS):
        step = step / 2
        points[:, axis] = before + step
        before = np.where((_at(height, points)[0] > 0) == first, points[:, axis], before)
    return lines, points
