"""Which local network holds where. Each has one part: a cell, or one material's share of it, with any scraps nearby."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from solvers.cells.mesh.outlines import Outlines
from solvers.cells.mesh.tree import Indices, Tree
from solvers.problem.problem import Array

_MATERIAL_BITS = 36
NUDGE = 1e-6
REACHES = (1e-4, 0.03, 1.0)


def keys_of(cells: Indices, materials: Indices) -> Indices:
    """One number for a cell and a material in it; -1 for what lies outside the region."""
    return np.where(materials < 0, -1, cells << _MATERIAL_BITS | materials)


def unpacked(keys: Indices) -> tuple[Indices, Indices]:
    return keys >> _MATERIAL_BITS, keys & ((1 << _MATERIAL_BITS) - 1)


def nudged(tree: Tree, cells: Indices, points: Array) -> Array:
    """Points on the faces of their cells, moved just inside."""
    margin = NUDGE * tree.size[cells]
    return points.clip(tree.low[cells] + margin, tree.high[cells] - margin)


def looked_up(keys: Indices, values: Indices, wanted: Indices) -> Indices:
    """The value of each wanted key among sorted ones, or -1."""
    at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[at] == wanted, values[at], -1)


@dataclass(frozen=True)
class Parts:
    tree: Tree
    keys: Indices
    """Sorted; see `keys_of`."""
    owners: Indices
    """The part that each key belongs to."""
    materials: Indices
    """The sides of the problem's switches, as bits."""
    centre: Array
    half: Array
    """[parts, axes]: the box that each network maps to [-1, 1]."""

    def __len__(self) -> int:
        return len(self.centre)

    @property
    def cells(self) -> Indices:
        """The cell of each key."""
        return unpacked(self.keys)[0]

    def at(self, outlines: Outlines, points: Array) -> Indices:
        """The part that holds each point. One on the outline, or in a scrap too small to be seen, gets a neighbour."""
        tree = self.tree
        cells = tree.locate(points)
        materials = outlines.materials(nudged(tree, cells, points))
        found = looked_up(self.keys, self.owners, keys_of(cells, materials))
        for reach in REACHES:
            if not len(lost := np.flatnonzero(found < 0)):
                break
            around = reach * np.minimum(tree.size[cells[lost]], 2 * np.median(self.half, axis=0))
            rows, near = tree.overlapping(points[lost] - around, points[lost] + around)
            rows, parts = lost[rows], looked_up(self.keys, self.owners, keys_of(near, materials[lost[rows]]))
            # On a boundary between materials, the one that the tests give may lie outside the region.
            first = np.searchsorted(self.keys, keys_of(near, 0 * near)).clip(max=len(self.keys) - 1)
            other = (parts < 0) & (unpacked(self.keys[first])[0] == near)
            parts[other] = self.owners[first[other]]
            rows, parts, other = rows[parts >= 0], parts[parts >= 0], other[parts >= 0]
            distances = np.abs((points[rows] - self.centre[parts]) / self.half[parts]).max(axis=1) + other
            order = np.argsort(-distances)
            found[rows[order]] = parts[order]
        return found.clip(min=0)

    @staticmethod
    def joined(tree: Tree, windows: Sequence["Parts"]) -> "Parts":
        starts = np.cumsum([0, *map(len, windows)])
        keys = np.concatenate([each.keys for each in windows])
        owners = np.concatenate([each.owners + start for each, start in zip(windows, starts, strict=False)])
        order = np.argsort(keys)
        rest = (np.concatenate([getattr(each, name) for each in windows]) for name in ("materials", "centre", "half"))
        return Parts(tree, keys[order], owners[order], *rest)
