"""The small things in a problem that evenly spread points would miss, as boxes that get points of their own."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from solvers.model.frame import Frame
from solvers.problem.features import features_of
from solvers.problem.geometry.domain import Domain, domain_of
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.region import parts_of
from solvers.problem.geometry.slivers import SMALL, landmarks
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Constraint, Place

_THIN = 1 / 32
_LEAST_SAY = 0.1
"""The share of a condition's mean square that its small parts have at least. A narrow well drains a whole island."""
_WIDEST_RING, _RING_RATIO, _MOST_IN_A_RING = 1 / 16, 4, 64


@dataclass(frozen=True)
class Focus:
    """Boxes of the unit cube that a place maps."""

    boxes: Array
    """[boxes, 2, axes]"""
    masses: Array
    """How the points are shared out among them."""
    boosts: Array
    """How much more than its own measure each one weighs."""

    def __len__(self) -> int:
        return len(self.boxes)

    @classmethod
    def of(cls, boxes: Array, masses: Array | None = None, say: float = 0.0) -> "Focus":
        """Together the boxes get one share of the points, and weigh as much more as `say` of the whole cube."""
        masses = np.ones(len(boxes)) if masses is None else masses
        masses = masses / (masses.sum() or 1)
        return cls(boxes, masses, say * masses / volumes(boxes) if say else 0 * masses)

    @classmethod
    def joined(cls, parts: Iterable["Focus"]) -> "Focus":
        return cls(*map(np.concatenate, zip(*((each.boxes, each.masses, each.boosts) for each in parts), strict=True)))

    def take(self, chosen: np.ndarray) -> "Focus":
        return Focus(self.boxes[chosen], self.masses[chosen], self.boosts[chosen])


def volumes(boxes: Array) -> Array:
    return (boxes[:, 1] - boxes[:, 0]).prod(axis=1)


class Foci:
    """A solution answers a small thing on every scale from its size upwards, so each is surrounded by growing rings."""

    def __init__(self, frame: Frame, constants: Sequence[float] | None) -> None:
        self._frame, self._constants, self._domain = frame, constants, domain_of(frame.problem)
        self._nothing = Focus.of(np.empty((0, 2, len(frame.box))))

    @cached_property
    def inside(self) -> Focus:
        """For the equations."""
        problem, domain = self._frame.problem, self._domain
        own = {each.boxes.tobytes(): each for each in map(self._features, problem.equations)}
        spots = [_thin_shapes(domain), *(each.boxes for each in own.values())]
        for index, condition in enumerate(problem.conditions):
            patch = patch_of(condition)
            spots += [_in_domain(patch, self._features(condition).boxes), _small_spots(patch)]
            if index in self._frame.built_in:
                # The lift carries a face's values right through the domain.
                spots.append(_stretched(spots[-2], patch.fixed))
        return Focus.joined([self._nothing, *own.values(), _rings(np.concatenate(spots))])

    def on(self, condition: Constraint) -> Focus:
        patch, near = patch_of(condition), self.inside
        if not patch.dimension:
            return self._nothing
        if len(near):
            # On pieces, a box in space is no box of the unit cube; one in time or a parameter is.
            needed = (
                _in_domain(patch, _cubes(1, patch.domain))[0] if patch.pieces is None else _cubes(1, patch.domain)[0]
            )
            axes = [*patch.fixed] if patch.pieces is None else list(patch.domain.space)
            touches = (near.boxes[:, 0] <= needed[0]) & (near.boxes[:, 1] >= needed[1])
            near = _flattened(near.take(touches[:, axes].all(axis=1)), patch.fixed)
        return Focus.joined([self._features(condition), _small_parts(patch), near])

    def across(self, surface: Place) -> Focus:
        """For an interface. Its points are projected onto it, so a box picks the part that runs through it."""
        near = self.inside
        if len(near) and surface.fixed:
            near = _flattened(near, surface.fixed)
        return Focus.of(near.boxes, near.masses, _LEAST_SAY)

    def _features(self, constraint: Constraint) -> Focus:
        found = features_of(self._frame.problem, constraint, self._constants)
        return (
            Focus.of(np.stack([found.unit_low, found.unit_high], axis=1), found.masses) if len(found) else self._nothing
        )


def _cubes(count: int, domain: Domain) -> Array:
    return np.tile([[0.0], [1.0]], (count, 1, len(domain.axes)))


def _stretched(boxes: Array, axes: Iterable[int]) -> Array:
    boxes = boxes.copy()
    boxes[..., list(axes)] = [[0], [1]]
    return boxes


def _flattened(focus: Focus, fixed: Iterable[int]) -> Focus:
    """For a place that ignores these axes: the boxes that are still small on it."""
    focus = replace(focus, boxes=_stretched(focus.boxes, fixed))
    return focus.take(volumes(focus.boxes) < 0.5)


def _in_domain(patch: Patch, boxes: Array) -> Array:
    """Boxes of a place's unit cube as boxes of the domain's."""
    if not len(boxes):
        return boxes
    return (np.stack(patch.enclose(boxes[:, 0], boxes[:, 1])[1:], axis=1) - patch.domain.low) / patch.domain.length


def _piece_boxes(patch: Patch) -> Array:
    boxes = _cubes(len(patch.breaks) - 1, patch.domain)
    if patch.pieces is not None:
        boxes[..., patch.domain.space[0]] = np.column_stack([patch.breaks[:-1], patch.breaks[1:]])
    return boxes


@lru_cache(maxsize=256)
def _small_parts(patch: Patch) -> Focus:
    """Slivers, and the pieces of each size that together are a small share of the place."""
    boxes = _piece_boxes(patch)
    sizes = volumes(boxes)
    parts = [Focus.of(patch.slivers, say=_LEAST_SAY * patch.filled)]
    classes = np.floor(np.log(sizes) / np.log(_RING_RATIO))
    for size in np.unique(classes[sizes < SMALL]):
        alike = (classes == size) & (sizes < SMALL)
        if (lacking := _LEAST_SAY * patch.filled - sizes[alike].sum()) > 0:
            parts.append(Focus.of(boxes[alike], say=lacking))
    return Focus.joined(parts)


@lru_cache(maxsize=256)
def _small_spots(patch: Patch) -> Array:
    """Where in the domain its small parts lie, or all of it if it is small."""
    boxes = _in_domain(patch, _small_parts(patch).boxes)
    if patch.pieces is None:
        return boxes
    whole = _in_domain(patch, _piece_boxes(patch))
    boxes = np.r_[boxes, [[whole[:, 0].min(axis=0), whole[:, 1].max(axis=0)]]]
    widths = (boxes[:, 1] - boxes[:, 0])[:, patch.domain.space].max(axis=1)
    return boxes[(widths > 0) & (widths < _THIN)]


def _thin_shapes(domain: Domain) -> Array:
    """Wells, slots and necks."""
    shapes, space = parts_of(domain.region), list(domain.space)
    boxes = _cubes(len(shapes), domain)
    for box, shape in zip(boxes, shapes, strict=True):
        marks = (landmarks([shape], len(space)) - domain.low[space]) / domain.length[space]
        box[:, space] = marks[:, 0].min(axis=0), marks[:, 1].max(axis=0)
    return boxes[(boxes[:, 1] - boxes[:, 0]).min(axis=1) < _THIN]


def _rings(spots: Array) -> Focus:
    """Boxes round the spots, on grids that get finer until they are as fine as the spots."""
    widths = spots[:, 1] - spots[:, 0]
    finest = np.where(widths > 0, widths, np.inf).min(axis=1)
    rings, step = [Focus.of(spots[:0])], _WIDEST_RING
    while len(near := spots[finest < step * _RING_RATIO]):
        cells = np.unique(
            np.stack([np.floor(near[:, 0] / step - 0.5), np.ceil(near[:, 1] / step + 0.5)], axis=1), axis=0
        )
        boxes = (cells * step).clip(0, 1)
        rings.append(Focus.of(boxes[(volumes(boxes) > 0) & (volumes(boxes) < 0.5)]))
        if len(cells) > _MOST_IN_A_RING:
            break
        step /= _RING_RATIO
    joined = Focus.joined(rings)
    return Focus.of(joined.boxes, joined.masses)
