"""Integrals over tiles by Gauss's rule, checked by Lobatto's. Tiles on which the two disagree are halved."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product

import numpy as np
import sympy
from numpy.polynomial import legendre

from solvers.cells.mesh.outlines import crossings
from solvers.cells.mesh.tree import Indices
from solvers.outputs.tiles import INSET, Tiles
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.integrals.cubature import Accuracy, Rule
from solvers.problem.integrals.integrands import OverPlace
from solvers.problem.problem import Array

_MOST_ROUNDS = 30
_WORTH_HALVING = 0.1


def nodes_a_tile(points: int, dimensions: int) -> int:
    return sum(len(nodes) ** dimensions for nodes, _ in _rules(points))


def integrate_tiles(function: OverPlace, tiles: Tiles, count: int, degree: int, accuracy: Accuracy, mean: bool) -> Rule:
    """Exact for polynomials of a degree, if the nodes suffice. A `mean` forgives what only moves the measure."""
    dimensions, points = len(function.axes), degree // 2 + 1
    while points > 2 and len(tiles) * nodes_a_tile(points, dimensions) > accuracy.nodes:
        points -= 1
    placed, found, spent = _Placement(function), [], 0
    every, sums, alive = tiles.take(np.arange(0)), np.empty((2, 3, 0)), np.empty(0, dtype=bool)
    for _ in range(_MOST_ROUNDS):
        rules = [placed.rule(tiles, *each) for each in _rules(points)]
        found.append((rules[0].owners + len(every), rules[0].nodes, rules[0].weights, rules[0].values))
        more = [[rule.summed(each) for each in (rule.values, 1 + 0 * rule.weights, abs(rule.values))] for rule in rules]
        every, sums, alive = every + tiles, np.dstack([sums, more]), np.r_[alive, np.ones(len(tiles), dtype=bool)]
        cost = max(nodes_a_tile(points, dimensions) / 4, sum(len(rule.weights) for rule in rules) / len(tiles))
        spent += round(cost * len(tiles))

        integrals, measures, sizes = (np.bincount(every.owners, each * alive, count) for each in sums[0])
        misses = (sums[0, 0] - sums[1, 0]) * alive
        if mean:
            misses -= np.nan_to_num(integrals / measures)[every.owners] * (sums[0, 1] - sums[1, 1]) * alive
        errors = np.sqrt(np.bincount(every.owners, misses, count) ** 2 + np.bincount(every.owners, misses**2, count))
        urgency = (
            np.nan_to_num(abs(misses)) * (errors > accuracy.tolerance * np.maximum(sizes, sizes.mean()))[every.owners]
        )
        affordable = int(max(0, accuracy.nodes - spent) / cost / 2**dimensions / 2)
        worst = np.argsort(-urgency)[: min(affordable, np.count_nonzero(urgency > _WORTH_HALVING * urgency.max()))]
        if not len(worst) or len(found) == _MOST_ROUNDS:
            break
        tiles, alive[worst] = every.take(worst), False
        for axis in range(dimensions):
            tiles = tiles.split(axis)
    rows, nodes, weights, values = map(np.concatenate, zip(*found, strict=True))
    order = np.flatnonzero(alive[rows])
    order = order[np.argsort(every.owners[rows[order]], kind="stable")]
    return Rule(every.owners[rows[order]], nodes[order], weights[order], values[order], errors)


@cache
def _rules(points: int) -> list[tuple[Array, Array]]:
    """On [0, 1]. The second all but touches the ends, so that no jump goes unseen, unless nodes are very scarce."""
    gauss = legendre.leggauss(points)[0]
    lobatto = np.r_[-1, legendre.Legendre.basis(points).deriv().roots().real, 1] * (1 - 2 * INSET)
    return [
        ((nodes + 1) / 2, np.linalg.inv(legendre.legvander(nodes, len(nodes) - 1))[0])
        for nodes in (gauss, lobatto if points > 2 else np.zeros(1))
    ]


@dataclass(frozen=True)
class _Placement:
    """Puts a rule on tiles, one axis inside the other, with a copy of it between each two outlines that cross."""

    function: OverPlace

    def rule(self, tiles: Tiles, unit: Array, shares: Array) -> Rule:
        """Its owners are the tiles."""
        rows, nodes, weights = np.arange(len(tiles)), tiles.low.copy(), np.ones(len(tiles))
        for column in range(nodes.shape[1]):
            lines, start, stop = self._spans(tiles.take(rows), nodes, column)
            along, lengths = start[:, None] + (stop - start)[:, None] * unit, (stop - start)[:, None] * shares
            if column == 0:
                self._straighten(start, stop, unit, along, lengths)
            rows, nodes = rows[lines].repeat(len(unit)), nodes[lines].repeat(len(unit), axis=0)
            nodes[:, column], weights = along.ravel(), (weights[lines, None] * lengths).ravel()
        values, density = self.function.values(tiles.owners[rows], nodes)
        keep = (density != 0) & ~np.isinf(values)
        return Rule(rows[keep], nodes[keep], (weights * density)[keep], values[keep], np.zeros(len(tiles)))

    def _straighten(self, start: Array, stop: Array, unit: Array, along: Array, lengths: Array) -> None:
        """In a triangle, the first coordinate is the square of a distance. Nodes are spaced by that distance."""
        patch = self.function.patch
        if patch.pieces is None or len(patch.domain.space) != 3:
            return
        middle, joints = (start + stop) / 2, np.sort(patch.joints)
        faceted = np.array([len(piece.joints) > 0 for piece in patch.pieces])[patch.piece_at(middle)]
        origin = joints[np.searchsorted(joints, middle[faceted]) - 1, None]
        near, far = (np.sqrt((end[faceted, None] - origin).clip(min=0)) for end in (start, stop))
        distances = near + (far - near) * unit
        along[faceted] = origin + distances**2
        lengths[faceted] *= 2 * distances / (near + far)

    def _spans(self, tiles: Tiles, nodes: Array, column: int) -> tuple[Indices, Array, Array]:
        low, high, lines = tiles.low[:, column], tiles.high[:, column], np.arange(len(tiles))
        cuts = [(lines, low), (lines, high)]
        for rows, at in self._crossings(tiles, nodes, column):
            margin = 10 * INSET * (high - low)[rows]
            within = (at > low[rows] + margin) & (at < high[rows] - margin)
            cuts.append((rows[within], at[within]))
        if not any(len(rows) for rows, _ in cuts[2:]):
            return lines, low, high
        rows, at = map(np.concatenate, zip(*cuts, strict=True))
        order = np.lexsort([at, rows])
        rows, at = rows[order], at[order]
        spans = np.flatnonzero((np.diff(rows) == 0) & (np.diff(at) > 1e-12 * (high - low)[rows[1:]]))
        return rows[spans], at[spans], at[spans + 1]

    def _crossings(self, tiles: Tiles, nodes: Array, column: int) -> Iterator[tuple[Indices, Array]]:
        """Where outlines and tests cross lines along one axis. For the axes inside it, lines run along the rims."""
        function, patch, domain = self.function, self.function.patch, self.function.patch.domain
        if patch.pieces is not None:
            return
        axis, size = function.axes[column], tiles.high - tiles.low
        shapes = function.shapes if axis in domain.space else []
        levels = [height for level, height in self._levels.items() if level.has(axis_symbol(axis))]
        for rim in product((INSET, 1 - INSET), repeat=nodes.shape[1] - column - 1) if shapes or levels else ():
            unit = np.c_[nodes[:, :column], tiles.low[:, column:] + size[:, column:] * (0.5, *rim)]
            points = function.askers.points[tiles.owners]
            points[:, function.axes] = domain.low[function.axes] + unit * domain.length[function.axes]
            points[:, list(patch.fixed)] = list(patch.fixed.values())
            for shape in shapes:
                found = shape.crossings(points[:, domain.space], domain.space.index(axis))
                rows, which = np.nonzero(np.isfinite(found))
                yield rows, (found[rows, which] - domain.low[axis]) / domain.length[axis]
            for height in levels:
                rows, found = crossings(height, points, axis, (0.5 - INSET) * size[:, column] * domain.length[axis])
                yield rows, (found[:, axis] - domain.low[axis]) / domain.length[axis]

    @cached_property
    def _levels(self) -> dict[sympy.Expr, Formulas]:
        """Of the tests by position in the operand, and of the problem's switches."""
        function = self.function
        levels = [test.lhs - test.rhs for test in function.operand.atoms(sympy.core.relational.Relational)]
        levels += [switch.level for switch in function.problem.switches if not switch.place.fixed]
        axes = set(map(axis_symbol, range(len(function.problem.axes))))
        return {level: Formulas([level]) for level in levels if level.free_symbols <= axes}
