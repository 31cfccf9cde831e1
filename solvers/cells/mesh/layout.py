"""Where the cells lie: the first ones, from the statement alone, and how they are split."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import sympy

from solvers.cells.mesh.outlines import is_coarse_surface
from solvers.cells.mesh.tree import SLIVER, Indices, Tree
from solvers.network.known import flips
from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.algebra.tables import Tabulated
from solvers.problem.features import features_of
from solvers.problem.geometry.domain import Domain, domain_of
from solvers.problem.geometry.meshes.facets import measures_of
from solvers.problem.geometry.region import parts_of
from solvers.problem.geometry.shapes.protocol import Mask, Piece, extent
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Problem

_FIRST_CELLS = {1: 8, 2: 4, 3: 2, 4: 1}
"""Along each axis, by the number of axes: enough points to meet all that `features_of` leaves to even sampling."""
_SLENDER, _MOST_SQUARINGS = 2.5, 4
_FEATURES_A_CELL = {1: 1.5, 2: 3, 3: 4, 4: 4}
"""By the number of axes. A box can be four times as wide as its feature, which must not slip between two points."""
_UNEVEN = 3.2
_FINEST_IN_SPACE, _FINEST = 2e-6, 1e-9
_MOST_KINKS = 256
_BROAD = 0.05
_LARGE_FACE, _IN_A_WALL = 0.005, 1e-5


@dataclass(frozen=True)
class Layout:
    domain: Domain
    tree: Tree
    coupled: tuple[int, ...]
    """The axes along which cells are joined."""
    time: int | None
    """The axis that is marched along, if any."""
    stops: tuple[float, ...] = ()
    """The times that no cell spans, both ends included."""
    breaks: tuple[float, ...] = ()
    """Those of them at which something given jumps or kinks."""
    kinks: Mapping[int, Array] = field(default_factory=dict)
    """For an axis, the rows of tables along it, where a cell is cut by preference."""

    def largest_window(self) -> int:
        if self.time is None:
            return len(self.tree.leaves)
        return int(np.bincount(self._spans()).max())

    def with_windows_under(self, most: int) -> "Layout":
        """Each span of time with more cells is cut in two, if that helps."""
        if self.time is None or self.largest_window() <= most:
            return self
        cut = self.stopped_at(self._middles()[np.bincount(self._spans()) > most])
        return cut if cut.largest_window() <= most else self

    def _spans(self) -> Indices:
        """The span between two stops that each leaf lies in."""
        return np.searchsorted(self.stops, self.tree.middle[self.tree.leaves, self.time]) - 1

    def _middles(self) -> Array:
        stops = np.array(self.stops)
        return (stops[:-1] + stops[1:]) / 2

    def within(self, start: float, stop: float) -> Indices:
        leaves = self.tree.leaves
        if self.time is None:
            return leaves
        times = self.tree.middle[leaves, self.time]
        return leaves[(times > min(start, stop)) & (times < max(start, stop))]

    def divisible(self, leaves: Indices) -> Mask:
        """[leaves, axes]: where halves would still be far larger than rounding."""
        finest = np.where(np.isin(np.arange(len(self.domain.axes)), self.domain.space), _FINEST_IN_SPACE, _FINEST)
        return self.tree.size[leaves] > 2 * np.maximum(
            finest * self.domain.length, 1e-10 * np.abs(self.tree.low[leaves])
        )

    def stopped_at(self, times: "Array | list[float]") -> "Layout":
        tree, time = self.tree, self.time
        assert time is not None
        stops = np.unique(np.r_[self.stops, times])
        while True:
            low, high = tree.low[tree.leaves, time], tree.high[tree.leaves, time]
            first = np.searchsorted(stops, low + SLIVER * (high - low), side="right")
            last = np.searchsorted(stops, high - SLIVER * (high - low))
            if not (spanning := first < last).any():
                return replace(self, tree=tree, stops=tuple(stops.tolist()))
            tree = tree.split(tree.leaves[spanning], time, stops[(first + last - 1)[spanning] // 2])

    def refined(self, leaves: Indices, along: Mask, span: tuple[float, float] = (-np.inf, np.inf)) -> "Layout":
        """Halve these cells, and then any in a span of time that are much wider than a neighbour."""
        layout = replace(self, tree=self._halved(self.tree, leaves, along & self.divisible(leaves)))._graded(span)
        return layout if self.time is None else layout._with_more_stops(span)

    def _halved(self, tree: Tree, leaves: Indices, along: Mask) -> Tree:
        cuts = tree.middle[leaves]
        for axis, kinks in self.kinks.items():
            middle = cuts[:, axis]
            nearest = kinks[np.searchsorted((kinks[1:] + kinks[:-1]) / 2, middle - SLIVER * tree.size[leaves, axis])]
            cuts[:, axis] = np.where(np.abs(nearest - middle) < 0.3 * tree.size[leaves, axis], nearest, middle)
        return tree.halved(leaves, along, cuts)

    def _graded(self, span: tuple[float, float]) -> "Layout":
        """A cell can balance against a few neighbours on each face, but not against many."""
        tree, fresh = self.tree, self.tree.leaves
        while len(fresh):
            along = np.zeros(tree.low.shape, dtype=bool)
            for axis in self.coupled:
                for side in (1, -1):
                    own, other = tree.beside(fresh, axis, side, self.domain.axes[axis].periodic)
                    wider = tree.size[other] > _UNEVEN * tree.size[own]
                    wider[:, axis] = False
                    np.logical_or.at(along, other, wider)
            chosen = np.intersect1d(np.flatnonzero(along.any(axis=1)), replace(self, tree=tree).within(*span))
            # The halves may be too small for their other neighbours, or still too large for the same one.
            tree = self._halved(tree, chosen, along[chosen])
            fresh = tree.leaves if len(chosen) else chosen
        return replace(self, tree=tree)

    def _with_more_stops(self, span: tuple[float, float]) -> "Layout":
        """Cut a span of time in two once most of its cells are, since two small solves cost less than a large one."""
        tree, spans, middles = self.tree, self._spans(), self._middles()
        short = tree.size[tree.leaves, self.time] < 0.75 * np.diff(self.stops)[spans]
        chosen = np.bincount(spans, short) > 1.5 * np.bincount(spans, ~short)
        chosen &= (middles > min(span)) & (middles < max(span))
        return self.stopped_at(middles[chosen]) if chosen.any() else self


def first_layout(problem: Problem, coupled: tuple[int, ...], marches: bool) -> Layout:
    domain = domain_of(problem)
    tree, time = Tree.whole(domain.low, domain.high), problem.time if marches else None
    kinks = _kinks(problem)
    planes = list(_planes(problem, kinks))
    layout = Layout(domain, tree, coupled, time, kinks=kinks)
    if time is not None:
        ends = [domain.low[time], domain.high[time]]
        layout = layout.stopped_at(ends + [low[time] for axis, low, _ in planes if axis == time])
        layout = replace(layout, breaks=layout.stops)
    layout = replace(layout, tree=_cut_by(layout.tree, planes, domain))

    space, axes = list(domain.space), len(domain.axes)
    largest = domain.length / np.where([axis.periodic for axis in domain.axes], 4, _FIRST_CELLS[axes]).clip(
        min=_FIRST_CELLS[axes]
    )
    if space:
        largest[space] = np.maximum(
            largest[space], np.where([domain.axes[a].periodic for a in space], 0, largest[space].max())
        )
    layout = _smaller_than(layout, domain.low[None], domain.high[None], largest[None])
    for _ in range(_MOST_SQUARINGS if len(space) > 1 else 0):
        tree, along = layout.tree, np.zeros((len(layout.tree.leaves), axes), dtype=bool)
        size = tree.size[tree.leaves][:, space]
        along[:, space] = size > _SLENDER * np.maximum(size.min(axis=1, keepdims=True), largest[space].max() / 8)
        layout = replace(layout, tree=tree.halved(tree.leaves, along))
    for low, high, size in _details(problem):
        layout = _smaller_than(layout, low, high, size)
    return layout.refined(np.empty(0, dtype=np.int64), np.empty((0, axes), dtype=bool))


def _kinks(problem: Problem) -> dict[int, Array]:
    found: dict[int, list[Array]] = {}
    for table in _stated(problem).atoms(Tabulated):
        for argument, rows in zip(table.args, table.law.breakpoints or (), strict=False):
            for index, axis in enumerate(problem.axes):
                slope = argument.diff(axis_symbol(index))
                if argument.free_symbols == {axis_symbol(index)} and slope.is_Number and table.law.between != "smooth":
                    positions = (rows - float(argument.subs(axis_symbol(index), 0))) / float(slope)
                    found.setdefault(index, []).append(positions[(positions > axis.low) & (positions < axis.high)])
    return {axis: kinks for axis, each in found.items() if len(kinks := np.unique(np.concatenate(each)))}


def _stated(problem: Problem) -> sympy.Tuple:
    return sympy.Tuple(*(each.residual for each in (*problem.equations, *problem.conditions)))


def _planes(problem: Problem, kinks: dict[int, Array]) -> Iterator[tuple[int, Array, Array]]:
    """Flat boxes across one axis that no cell should straddle: straight edges, jumps, and decades of a parameter."""
    domain, space = domain_of(problem), list(problem.space)
    patches = [patch_of(condition) for condition in problem.conditions]
    shapes = dict.fromkeys([*parts_of(domain.region), *filter(None, (patch.within for patch in patches))])
    for piece in (piece for shape in shapes for piece in shape.pieces()):
        for ends in (extent(piece, len(space)), *_level_facets(piece, domain)):
            low, high = domain.low.copy(), domain.high.copy()
            low[space], high[space] = ends
            yield from ((axis, low, high) for axis in space if high[axis] - low[axis] <= domain.hair)
    stated = _stated(problem)
    levels = [test.lhs - test.rhs for test in stated.atoms(sympy.core.relational.Relational)]
    levels += [sympy.sin(sympy.pi * step.args[0]) for step in stated.atoms(sympy.floor)]
    levels += [switch.level for switch in problem.switches]
    for index, axis in enumerate(problem.axes):
        positions = flips(levels, index, axis) + [
            patch.fixed[index] for patch in patches if patch.dimension == len(problem.axes) - 1 and index in patch.fixed
        ]
        if kinks.keys() == {index} and len(kinks[index]) <= _MOST_KINKS:
            positions += kinks[index].tolist()
        if axis.logarithmic:
            positions += np.geomspace(axis.low, axis.high, 2 + int(2 * np.log10(axis.high / axis.low)))[1:-1].tolist()
        for position in set(positions):
            low, high = domain.low.copy(), domain.high.copy()
            low[index] = high[index] = position
            yield index, low, high


def _level_facets(piece: Piece, domain: Domain) -> Iterator[Array]:
    """Boxes round a surface's large flat faces across each axis. Those in the domain's walls are known already."""
    for column, axis in enumerate(domain.space if is_coarse_surface(piece) else ()):
        assert is_coarse_surface(piece)
        level = piece.corners[np.ptp(piece.corners[..., column], axis=1) == 0]
        for position in np.unique(level[..., column]):
            face, share = level[level[:, 0, column] == position], (position - domain.low[axis]) / domain.length[axis]
            if measures_of(face).sum() > _LARGE_FACE * piece.measure and _IN_A_WALL < share < 1 - _IN_A_WALL:
                yield np.array([face.min(axis=(0, 1)), face.max(axis=(0, 1))])


def _cut_by(tree: Tree, planes: list[tuple[int, Array, Array]], domain: Domain) -> Tree:
    if not planes:
        return tree
    axes, low, high = map(np.array, zip(*planes, strict=True))
    positions = low[np.arange(len(axes)), axes]
    # A plane without extent along an axis, such as the rim of a patch on a face, cuts the cells that it touches.
    margin = np.where(high - low > 1e-9 * domain.length, 1e-10, -1e-10) * domain.length
    while True:
        which, leaves = tree.overlapping(low + margin, high - margin)
        offsets = np.abs(positions[which] - tree.middle[leaves, axes[which]]) / tree.size[leaves, axes[which]]
        inner = np.flatnonzero(offsets < 0.5 - 1e-9)
        if not len(inner):
            return tree
        inner = inner[np.argsort(offsets[inner], kind="stable")]
        leaves, first = np.unique(leaves[inner], return_index=True)
        tree = tree.split(leaves, axes[which[inner[first]]], positions[which[inner[first]]])


def _details(problem: Problem) -> Iterator[tuple[Array, Array, Array]]:
    """Boxes round small shapes and sources, with the largest cell that would still see each."""
    domain, space = domain_of(problem), list(problem.space)
    for shape in parts_of(domain.region):
        ends = np.array([extent(piece, len(space)) for piece in shape.pieces()])
        if (np.diff(ends, axis=1).min(axis=2) > domain.hair).any():
            low, high, size = domain.low.copy(), domain.high.copy(), domain.length.copy()
            low[space], high[space] = ends[:, 0].min(axis=0), ends[:, 1].max(axis=0)
            size[space] = (high - low)[space].max()
            yield low[None], high[None], size[None]
    for constraint in (*problem.equations, *problem.conditions):
        if len(found := features_of(problem, constraint)):
            size = np.where(
                found.high > found.low, _FEATURES_A_CELL[len(domain.axes)] * (found.high - found.low), np.inf
            )
            # What varies quickly all over shows in the residuals by itself.
            volumes = (found.unit_high - found.unit_low).prod(axis=1)
            hidden = (volumes.sum() < _BROAD) | ((volumes < _BROAD**2 * volumes.max()) & (found.heights > _BROAD))
            yield found.low[hidden], found.high[hidden], size[hidden]


def _smaller_than(layout: Layout, low: Array, high: Array, size: Array) -> Layout:
    while True:
        tree = layout.tree
        which, leaves = tree.overlapping(low, high)
        along = np.zeros(tree.low.shape, dtype=bool)
        np.logical_or.at(along, leaves, (tree.size[leaves] > 1.01 * size[which]) & layout.divisible(leaves))
        if not len(chosen := np.flatnonzero(along.any(axis=1))):
            return layout
        layout = replace(layout, tree=tree.halved(chosen, along[chosen]))
