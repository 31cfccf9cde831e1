"""Many integrals over the unit cube at once, one axis inside the other, each by adaptive Clenshaw-Curtis panels.

Between two cuts the nodes crowd towards the ends, which makes square roots and their inverses there smooth.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from solvers.problem.geometry.domain import spread
from solvers.problem.problem import Array

Indices = NDArray[np.int_]

MOST_NESTED = 3
"""Beyond this many axes, evenly spread points take the place of panels."""
_INSET, _CLOSEST = 1e-5, 1e-13
_MOST_PANELS, _MOST_ROUNDS = 256, 40
_BLOCKS, _MOST_SPREAD = 8, 1 << 15


class Accuracy(NamedTuple):
    tolerance: float
    """Relative to the integral of the absolute value."""
    nodes: int
    """Roughly the most for all the integrals together."""
    panels: int = 1
    """How many span an axis at the start."""


class Integrand(Protocol):
    def values(self, owners: Indices, nodes: Array) -> tuple[Array, Array]:
        """For each node of these integrals: the value, and a density that is 0 where the node does not count."""

    def cuts(self, owners: Indices, outer: Array) -> Array:
        """[lines, cuts], or one row for all: where the next axis is not smooth, given those before it. NaN is none."""


@dataclass(frozen=True)
class Rule:
    owners: Indices
    """The integral that each node belongs to."""
    nodes: Array
    weights: Array
    values: Array
    errors: Array
    """One for each integral."""

    def summed(self, values: Array) -> Array:
        return np.asarray(np.bincount(self.owners, self.weights * values, len(self.errors)), dtype=float)


def integrate(integrand: Integrand, count: int, dimensions: int, accuracy: Accuracy) -> Rule:
    if dimensions > MOST_NESTED:
        return _by_spread_points(integrand, count, dimensions, min(_MOST_SPREAD, max(512, accuracy.nodes // count)))
    rule = _Nest(integrand, dimensions, accuracy, count).along(np.arange(count), np.empty((count, 0)))
    order = np.argsort(rule.owners, kind="stable")
    return Rule(rule.owners[order], rule.nodes[order], rule.weights[order], rule.values[order], rule.errors)


@cache
def _panel(order: int) -> tuple[Array, Array, Array]:
    """Nodes that all but touch the ends, so that no jump goes unseen; their weights; and those of every second one."""
    nodes = -(1 - 2 * _INSET) * np.cos(np.pi * np.arange(order + 1) / order)
    weights = np.zeros((2, order + 1))
    for row, step in zip(weights, (1, 2), strict=True):
        used = nodes[::step]
        row[::step] = np.linalg.inv(np.polynomial.legendre.legvander(used, len(used) - 1))[0]
    return (nodes + 1) / 2, weights[0], weights[1]


def _at_nodes(integrand: Integrand, owners: Indices, nodes: Array) -> Rule:
    values, density = integrand.values(owners, nodes)
    keep = np.flatnonzero((density != 0) & ~np.isinf(values))
    return Rule(keep, nodes[keep], density[keep], values[keep], np.zeros(len(nodes)))


class _Nest:
    def __init__(self, integrand: Integrand, dimensions: int, accuracy: Accuracy, count: int) -> None:
        self._integrand, self._dimensions, self._accuracy = integrand, dimensions, accuracy
        self._room = (accuracy.nodes / count) ** (1 / max(1, dimensions))
        """Nodes along one line."""

    def along(self, owners: Indices, outer: Array) -> Rule:
        """The integral over the remaining axes, for each line that the outer coordinates pick."""
        if outer.shape[1] == self._dimensions:
            return _at_nodes(self._integrand, owners, outer)
        count, cuts = len(owners), np.nan_to_num(self._integrand.cuts(owners, outer), nan=1.0).clip(0, 1)
        ends = np.sort(np.c_[np.zeros(count), np.broadcast_to(cuts, (count, cuts.shape[1])), np.ones(count)])
        lines, columns = np.nonzero(np.diff(ends) > 10 * _CLOSEST)
        starts, lengths = ends[lines, columns], np.diff(ends)[lines, columns]
        each = self._room * count / len(lines)
        order = 16 if each > 16 or (self._dimensions == 1 and len(lines) < 64 * count) else 8 if each > 1 else 4
        spare = np.full(count, np.clip(self._room / order, 16 if self._dimensions == 1 else 1, _MOST_PANELS))
        parts = np.ceil(lengths * min(self._accuracy.panels, spare[0] / 2)).astype(int)
        spans = np.repeat(np.arange(len(lines)), parts)
        sizes = 1 / parts[spans]
        panels = (np.arange(len(spans)) - (np.cumsum(parts) - parts)[spans]) * sizes
        nodes, fine, coarse = _panel(order)
        found, errors, magnitudes = [], np.zeros(count), np.zeros(count)
        for rounds_left in range(_MOST_ROUNDS, -1, -1):
            line, length = lines[spans], lengths[spans, None]
            along, stretch, unseen = _graded(panels[:, None] + sizes[:, None] * nodes, length, order > 4)
            stretch, of_node = stretch * length * sizes[:, None], np.repeat(line, len(nodes))
            inner = self.along(owners[of_node], np.c_[outer[of_node], (starts[spans, None] + length * along).ravel()])
            values, sizes_of, doubts = (
                stretch * each.reshape(stretch.shape)
                for each in (inner.summed(inner.values), np.abs(inner.summed(np.abs(inner.values))), inner.errors)
            )
            error, magnitude = np.abs(values @ (fine - coarse)), sizes_of @ fine
            scale = np.nan_to_num(magnitudes + np.bincount(line, magnitude, count))
            goal = self._accuracy.tolerance * np.maximum(scale, scale.mean())[line]
            worst = np.zeros(count)
            np.fmax.at(worst, line, error)
            # With little room left, only the worst panels of a line may have it.
            room = np.where(error > worst[line] / 4, 0, 2 * np.bincount(line, minlength=count)[line])
            split = (error > np.maximum(goal, 2 * doubts @ fine)) & (spare[line] > room) & bool(rounds_left)
            error += doubts @ fine + (np.abs(values) * unseen).max(axis=1) / sizes
            errors += np.bincount(line, error * ~split, count)
            magnitudes += np.bincount(line, magnitude * ~split, count)
            keep = ~split[inner.owners // len(nodes)]
            weights = inner.weights * (stretch * fine).ravel()[inner.owners]
            found.append((of_node[inner.owners[keep]], inner.nodes[keep], weights[keep], inner.values[keep]))
            if not split.any():
                break
            spare -= np.bincount(line, split, count)
            spans, sizes = np.repeat(spans[split], 2), np.repeat(sizes[split] / 2, 2)
            panels = np.repeat(panels[split], 2) + sizes * (np.arange(len(sizes)) % 2)
        return Rule(*map(np.concatenate, zip(*found, strict=True)), errors)  # type: ignore[call-arg]


def _graded(even: Array, length: Array, crowd: bool) -> tuple[Array, Array, Array]:
    """Positions in a span, their derivatives, and for nodes that rounding keeps off an end, how much is left out."""
    if not crowd:
        return even, np.ones_like(even), np.zeros_like(even)
    least = np.sqrt(_CLOSEST / 3 / length)
    held = even.clip(least, 1 - least)
    return held**2 * (3 - 2 * held), 6 * held * (1 - held), 5 * least * (held != even)


def _by_spread_points(integrand: Integrand, count: int, dimensions: int, each: int) -> Rule:
    """The same points, shifted a few times. The error is twice the standard error over the shifts."""
    shifts = np.random.default_rng(0).random((_BLOCKS, 1, dimensions))
    nodes = (spread(each // _BLOCKS, dimensions) + shifts).reshape(-1, dimensions) % 1
    # Folding makes the integrand periodic, which suits shifted points.
    nodes = 1 - np.abs(2 * nodes - 1)
    found = _at_nodes(integrand, np.repeat(np.arange(count), len(nodes)), np.tile(nodes, (count, 1)))
    blocks = found.summed(found.values).reshape(count, _BLOCKS, -1).mean(axis=2)
    errors = 2 * blocks.std(axis=1, ddof=1) / np.sqrt(_BLOCKS)
    return Rule(found.owners // len(nodes), found.nodes, found.weights / len(nodes), found.values, errors)
