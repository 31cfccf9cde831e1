"""A place, cut into tiles that each lie in one cell, so that the fields are polynomials on them."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from solvers.cells.mesh.tree import Indices, Tree
from solvers.problem.integrals.integrands import OverPlace
from solvers.problem.problem import Array

INSET = 1e-7
"""How far into a tile, as a share of it, stands what is meant for its rim."""
_SLACK, _ALIGNED = 1e-4, 1e-6
_MOST_ROUNDS = 200


@dataclass(frozen=True)
class Tiles:
    owners: Indices
    """The integral that each belongs to."""
    low: Array
    high: Array
    """In the integrand's unit cube."""

    def __len__(self) -> int:
        return len(self.owners)

    def take(self, chosen: np.ndarray) -> "Tiles":
        return Tiles(self.owners[chosen], self.low[chosen], self.high[chosen])

    def __add__(self, other: "Tiles") -> "Tiles":
        return Tiles(np.r_[self.owners, other.owners], np.r_[self.low, other.low], np.r_[self.high, other.high])

    def split(self, axes: "Indices | int", shares: "Array | float" = 0.5) -> "Tiles":
        """All the lower parts, and then all the upper ones."""
        rows, below, above = np.arange(len(self)), self.high.copy(), self.low.copy()
        below[rows, axes] = above[rows, axes] = self.low[rows, axes] + shares * (self.high - self.low)[rows, axes]
        return Tiles(self.owners, self.low, below) + Tiles(self.owners, above, self.high)

    def lattice(self) -> Array:
        """[tiles, 3^axes, axes]: corners, middles of sides and centre."""
        steps = np.array(list(product((INSET, 0.5, 1 - INSET), repeat=self.low.shape[1])))
        return self.low[:, None] + steps * (self.high - self.low)[:, None]


def tiles_of(function: OverPlace, count: int, tree: Tree, most: int) -> Tiles:
    """Each tile goes down the tree, and is cut where its node is. Beyond `most` of them, tiles span several cells."""
    first = _first(function)
    tiles = Tiles(np.arange(count).repeat(len(first)), np.tile(first.low, (count, 1)), np.tile(first.high, (count, 1)))
    nodes, done = np.zeros(len(tiles), dtype=np.int64), tiles.take(np.arange(0))
    for _ in range(_MOST_ROUNDS):
        if not len(tiles) or len(done) + 2 * len(tiles) > most:
            break
        lattice = tiles.lattice()
        points = function.sites(tiles.owners.repeat(lattice.shape[1]), np.concatenate(lattice)).points
        points = points.reshape(*lattice.shape[:2], -1)
        nodes = _straddled(tree, nodes, points)
        axes, shares = _cuts(tree, nodes, points, lattice.shape[2])
        going = (tree.axis[nodes] >= 0) & (shares > 0)
        done += tiles.take(~going)
        tiles, nodes = tiles.take(going).split(axes[going], shares[going]), np.tile(nodes[going], 2)
    return done + tiles


def _first(function: OverPlace) -> Tiles:
    """One for each smooth stretch of an outline, or one round the shape that a section lies in."""
    patch, axes, domain = function.patch, function.axes, function.patch.domain
    box = np.array([np.zeros(len(domain.axes)), np.ones(len(domain.axes))])
    if patch.pieces is None and domain.space:
        space = list(domain.space)
        box[:, space] = ((patch.hull - domain.low[space]) / domain.length[space]).clip(0, 1)
    joints = np.unique(patch.joints.round(14)) if patch.pieces is not None else box[:, axes[0]]
    low, high = np.tile(box[:, None, axes], (1, len(joints) - 1, 1))
    low[:, 0], high[:, 0] = joints[:-1], joints[1:]
    tiles = Tiles(np.zeros(len(low), dtype=np.int64), low, high)
    # The ends of a closed curve tell nothing of where it goes.
    return tiles.split(0).split(0) if patch.pieces is not None and len(tiles) < 16 else tiles


def _straddled(tree: Tree, nodes: Indices, points: Array) -> Indices:
    """Below these nodes, the first whose cut runs through each tile; or else its leaf."""
    least, most = np.fmin.reduce(points, axis=1), np.fmax.reduce(points, axis=1)
    slack, nodes, going = _SLACK * (most - least) + 1e-12 * tree.size[0], nodes.copy(), np.arange(len(nodes))
    while len(going := going[tree.axis[nodes[going]] >= 0]):
        at, cut = (going, tree.axis[nodes[going]]), tree.cut[nodes[going]]
        above, below = most[at] - slack[at] > cut, least[at] + slack[at] < cut
        going, above = going[~(above & below)], above[~(above & below)]
        nodes[going] = tree.child[nodes[going]] + above
    return nodes


def _cuts(tree: Tree, nodes: Indices, points: Array, dimensions: int) -> tuple[Indices, Array]:
    """Along which of its axes to cut each tile, and at what share; 0 for none.

    A tile that its node's cut crosses at a slant is halved until it is no larger than the cells that it meets.
    """
    rows, grid = np.arange(len(nodes)), points.reshape(len(nodes), *(3,) * dimensions, -1)
    lines = np.stack(
        [np.moveaxis(grid, 1 + axis, 1).reshape(len(nodes), 3, -1, grid.shape[-1]) for axis in range(dimensions)], 1
    )
    reaches = np.nan_to_num(np.ptp(lines, axis=2).max(axis=2))
    across = reaches[rows, :, tree.axis[nodes]]
    axes = across.argmax(axis=1)
    start, _, stop = lines[rows, axes, :, 0, tree.axis[nodes]].T
    with np.errstate(all="ignore"):
        shares = INSET + (1 - 2 * INSET) * (tree.cut[nodes] - start) / (stop - start)
    shares = np.where((shares > _SLACK / 2) & (shares < 1 - _SLACK / 2), shares, 0.5)
    if (slanted := across.sum(axis=1) > (1 + _ALIGNED) * across.max(axis=1)).any():
        met = tree.size[tree.locate(np.concatenate(points[slanted]))].reshape(points[slanted].shape).min(axis=1)
        relative = (reaches[slanted] / met[:, None]).max(axis=2)
        axes[slanted], shares[slanted] = relative.argmax(axis=1), 0.5 * (relative.max(axis=1) > 1)
    return axes, shares
