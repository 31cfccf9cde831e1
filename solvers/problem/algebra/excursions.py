"""Where a function on the unit cube leaves the values that even sampling sees, found by branch and bound.

A grid of samples tells what is usual near each of its cells. A cell whose bounds allow more than that is halved again
and again, until the bounds are usual or samples in the box confirm them.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from solvers.problem.problem import Array

MOST_BOXES = 2048
_CELLS = {1: 128, 2: 48, 3: 16, 4: 8}
"""Along each axis, by the number of axes. With more of them there is one cell."""
_NEAR = 6
_SAMPLES = 16
_COMMON = 0.05
_FAINT = 1e-4
_NARROWEST = 2.0**-44
_DIVERS = 64
_FEWEST_HITS, _FILLING = 0.02, 0.25


class Function(Protocol):
    def bounds(self, low: Array, high: Array) -> tuple[Array, Array]: ...

    def counts(self, points: Array) -> NDArray[np.bool_]:
        """Which points matter."""


@dataclass(frozen=True)
class Excursions:
    low: Array
    high: Array
    heights: Array
    """How far the function goes beyond what is usual there, in the mean over each box."""
    lost: Array | None = None
    """A point of an excursion so thin and so long that most points in its boxes miss it."""


def excursions(function: Function, dimensions: int, axes: Sequence[int]) -> Excursions:
    """Disjoint boxes of the unit cube, for a function that changes along these axes alone."""
    with np.errstate(all="ignore"):
        return _Search(function, dimensions, list(axes)).run()


class _Search:
    """A box is [4, dimensions]: its two corners, and the least and the greatest usual value, repeated."""

    def __init__(self, function: Function, dimensions: int, axes: list[int]) -> None:
        self._function, self._dimensions, self._axes = function, dimensions, axes
        self._rng = np.random.default_rng(0)
        self._peak = self._mass = self._range = 0.0

    def run(self) -> Excursions:
        boxes, found, heights, lost = self._cells(), [np.empty((0, 4, self._dimensions))], [np.empty(0)], None
        while len(boxes := self._open(boxes)):
            bound, (excess, _, counts) = self._bound(boxes), self._sample(boxes)
            done = np.mean(excess > bound[:, None] / 4, axis=1) >= 0.25
            if len(boxes) + sum(map(len, found)) > MOST_BOXES:
                height, witness = self._dive(boxes[~done])
                if height:
                    done[:] = True
                    # The crests of a wave that fills the place are neither rare nor high.
                    rare = _volumes(boxes).sum() < _FILLING or height > self._range / 2
                    lost = witness if rare and np.mean(excess > height / 100) < _FEWEST_HITS else None
                boxes, excess, counts, done = boxes[done], excess[done], counts[done], done[done]
            keep = done & counts.any(axis=1)
            found.append(boxes[keep])
            heights.append(excess[keep].mean(axis=1))
            boxes = self._halves(boxes[~done])
        boxes = np.concatenate(found)
        keep = self._matters(boxes) if len(boxes) else slice(None)
        return Excursions(boxes[keep, 0], boxes[keep, 1], np.concatenate(heights)[keep], lost)

    def _cells(self) -> Array:
        axes, cells = self._axes, _CELLS.get(len(self._axes), 1)
        shape = (cells,) * len(axes)
        boxes = np.zeros((cells ** len(axes), 4, self._dimensions))
        boxes[:, 0, axes] = np.indices(shape).reshape(len(axes), -1).T / cells
        boxes[:, 1] = boxes[:, 0] + np.where(np.isin(range(self._dimensions), axes), 1 / cells, 1)
        # Off the middle, since formulas break at round numbers.
        points = boxes[:, 0] + 0.4871 * (boxes[:, 1] - boxes[:, 0])
        values = self._values(points if cells > 1 else self._rng.random((4096, self._dimensions)))
        if not len(finite := values[np.isfinite(values)]):
            return boxes[:0]
        least, greatest = np.quantile(finite, [0.01, 0.99])
        self._range = greatest - least
        if cells > 1:
            low, high = (sign * _sustained(sign * values.reshape(shape)).ravel() for sign in (-1, 1))
            # What oscillates faster than the grid is no rarity.
            if np.mean(np.maximum(values - high, low - values) > high - low + _FAINT * (greatest - least)) > _COMMON:
                low, high = np.fmin(low, least), np.fmax(high, greatest)
        else:
            low, high = np.array([[least], [greatest]])
        slack = high - low + _FAINT * max(abs(least), abs(greatest))
        boxes[:, 2], boxes[:, 3] = (low - slack)[:, None], (high + slack)[:, None]
        keep = np.isfinite(slack)
        # Terms like 1/r at r = 0 belong to the coordinates, and the solution does not follow them.
        for axis in axes if cells > 1 else ():
            for end in (0, 1):
                rows = np.flatnonzero(np.abs(boxes[:, end, axis] - end) < 1e-9)
                on_face = np.where(np.arange(self._dimensions) == axis, end, points[rows])
                keep[rows] &= np.isfinite(self._values(on_face))
        return boxes[keep]

    def _values(self, points: Array) -> Array:
        least, greatest = self._function.bounds(points, points)
        return np.where(least == greatest, least, np.nan)

    def _bound(self, boxes: Array) -> Array:
        """How far the function can go beyond what is usual."""
        least, greatest = self._function.bounds(boxes[:, 0], boxes[:, 1])
        bound = np.maximum(greatest - boxes[:, 3, 0], boxes[:, 2, 0] - least).clip(0, 1e300)
        return np.where(np.isinf(least) & (least == greatest), 0, bound)

    def _sample(self, boxes: Array) -> tuple[Array, Array, NDArray[np.bool_]]:
        """How far it does go at some points of each box, those points, and which of them count."""
        unit = self._rng.random((len(boxes), _SAMPLES, self._dimensions))
        points = boxes[:, None, 0] + unit * (boxes[:, 1] - boxes[:, 0])[:, None]
        values = self._values(points.reshape(-1, self._dimensions)).reshape(-1, _SAMPLES)
        excess = np.maximum(values - boxes[:, 3, :1], boxes[:, 2, :1] - values)
        excess = np.nan_to_num(excess, posinf=0).clip(0)
        counts = self._function.counts(points.reshape(-1, self._dimensions)).reshape(-1, _SAMPLES)
        self._peak = max(self._peak, (excess * counts).max())
        self._mass = max(self._mass, (np.median(excess * counts, axis=1) * _volumes(boxes)).max())
        return excess, points, counts

    def _matters(self, boxes: Array) -> NDArray[np.bool_]:
        """The far tail of a peak does not: it is both low and light."""
        bound = self._bound(boxes)
        return (bound > 10 * _FAINT * self._peak) | (bound * _volumes(boxes) > _FAINT * self._mass)

    def _open(self, boxes: Array) -> Array:
        boxes = boxes[(boxes[:, 1] - boxes[:, 0]).min(axis=1) > _NARROWEST]
        return boxes[self._matters(boxes)] if len(boxes) else boxes

    def _halves(self, boxes: Array) -> Array:
        """Cut along the axis that tightens the bounds most, or along the longest if none does much."""
        if not len(boxes):
            return boxes
        halves = np.tile(boxes, (len(self._axes), 2, 1, 1, 1))
        for (lower, upper), axis in zip(halves, self._axes, strict=True):
            lower[:, 1, axis] = upper[:, 0, axis] = boxes[:, :2, axis].mean(axis=1)
        left = self._bound(halves.reshape(-1, *boxes.shape[1:])).reshape(halves.shape[:3]).mean(axis=1)
        lengths = (boxes[:, 1] - boxes[:, 0])[:, self._axes].T
        helps = left < 0.75 * self._bound(boxes)
        choice = np.where(helps | ~helps.any(axis=0), lengths, 0).argmax(axis=0)
        return halves[choice, :, np.arange(len(boxes))].reshape(-1, *boxes.shape[1:])

    def _dive(self, boxes: Array) -> tuple[float, Array | None]:
        """Follow a few boxes down, to tell a thin excursion from bounds that are too wide: its height and a point."""
        height, witness = 0.0, None
        boxes = self._rng.permutation(boxes)
        while len(boxes := self._open(boxes)):
            excess, points, counts = self._sample(boxes)
            excess *= counts
            if excess.max() > height:
                height, witness = excess.max(), points.reshape(-1, self._dimensions)[excess.argmax()]
            if height > self._bound(boxes).max() / 4:
                break
            boxes = self._halves(boxes[np.argsort(-excess.max(axis=1), kind="stable")[:_DIVERS]])
        return height, witness


def _volumes(boxes: Array) -> Array:
    return (boxes[:, 1] - boxes[:, 0]).prod(axis=1)


def _sustained(values: Array) -> Array:
    """For each cell of a grid, the greatest value that a whole block of two cells a side reaches, near it."""
    for axis in range(values.ndim):
        values = np.fmin(np.delete(values, 0, axis), np.delete(values, -1, axis))
    for axis, count in enumerate(values.shape):
        first = (np.arange(count + 1) - _NEAR // 2).clip(0, count - _NEAR)
        values = np.fmax.reduce([values.take(first + shift, axis) for shift in range(_NEAR)])
    return values
