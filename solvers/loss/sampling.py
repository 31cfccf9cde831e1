"""Where the residuals are taken, and how much of its place each point stands for."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np

from solvers.compute.sobol import sobol
from solvers.compute.work import host_cost
from solvers.loss.focus import Focus, volumes
from solvers.loss.partition import Partition
from solvers.model.frame import Frame
from solvers.problem.geometry.places import Patch
from solvers.problem.problem import Array, Place

_EDGE_EVERY = 4
_EDGE_POINTS_IN = 16
_EDGE_SHARE = 0.3
_MOST_CANDIDATES, _HOPELESS = 1 << 21, 1 << 14
_FOCUS_SHARE, _FEWEST_IN_FOCUS = 0.25, 32
_PAIRS_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Draw:
    points: Array
    normals: Array
    shares: Array
    """How much of the place each point stands for."""
    focused: np.ndarray | None = None
    """Which points were sent to a focus, if any were."""


def to_place(frame: Frame, even: Array) -> Array:
    """From the cube in which points are spread evenly to the cube that places map.

    Time runs over the frame's window alone, and a parameter that spans decades by its logarithm.
    """
    unit = even.copy()
    for index, (axis, (low, high)) in enumerate(zip(frame.problem.axes, frame.box, strict=True)):
        if axis.logarithmic:
            unit[..., index] = low * np.expm1(even[..., index] * np.log(high / low)) / (high - low)
        elif (low, high) != (axis.low, axis.high):
            unit[..., index] = (low - axis.low + even[..., index] * (high - low)) / (axis.high - axis.low)
    return unit


def evened(frame: Frame, points: Array) -> Array:
    """Points of the domain in the cube in which they are spread evenly."""
    low, high = np.transpose(frame.box)
    even = (points - low) / (high - low)
    for index in (index for index, axis in enumerate(frame.problem.axes) if axis.logarithmic):
        even[..., index] = np.log(points[..., index] / low[index]) / np.log(high[index] / low[index])
    return even


class Sampler:
    """Low-discrepancy points, a share of them drawn towards the edges, where thin layers hide."""

    def __init__(self, axes: int, rng: np.random.Generator) -> None:
        self.rng = rng
        self.work = 0.0
        """What geometry and foci have cost so far."""
        self._seed = int(rng.spawn(1)[0].integers(1 << 31))
        self._unit = sobol(1024, axes, self._seed)

    def locate(self, frame: Frame, place: Place, count: int) -> tuple[Array, Array]:
        """Up to `count` evenly spread points of a place within the frame's window, and their normals."""
        return self._spread(frame, place, count, edges=False, start=False)[1:3]

    def draw(self, frame: Frame, place: Place, count: int, focus: Focus | None = None, start: bool = False) -> Draw:
        """Up to `count` points of a place within the frame's window, or at its start, and more in its focus."""
        even, points, normals, asked = self._spread(frame, place, count, edges=True, start=start)
        spread = Draw(points, normals, np.full(len(points), 1 / asked))
        return self._with_focus(frame, place, count, focus, start, spread, even, lambda at: np.full(len(at), asked))

    def follow(self, frame: Frame, partition: Partition, count: int, focus: Focus | None = None) -> Draw:
        """About `count` interior points that follow a partition, and a few at the edges in case it overlooks them."""
        place, asked = frame.problem.interior, count
        while True:
            even, sizes = partition.place(self._shifted(asked))
            points, _, keep = self._mapped(frame, place, even)
            if keep.sum() >= 0.8 * count or asked >= _MOST_CANDIDATES:
                break
            asked = min(_MOST_CANDIDATES, int(asked * (count + 8) / (keep.sum() + 1)))
        edges = np.empty((count // _EDGE_POINTS_IN, len(frame.box)))
        self._draw_to_edges(frame, edges)
        more, _, inside = self._mapped(frame, place, edges)
        shares = sizes[keep] * len(partition) / asked
        shares = np.r_[shares, np.full(inside.sum(), _EDGE_SHARE * shares.sum() / max(1, len(shares)))]
        points, even = np.r_[points[keep], more[inside]], np.r_[even[keep], edges[inside]]
        spread = Draw(points, np.zeros_like(points), shares)
        return self._with_focus(
            frame, place, count, focus, False, spread, even, lambda at: asked * partition.density(at)
        )

    def choose(self, masses: Array, count: int) -> tuple[np.ndarray, Array]:
        """`count` of more rows, in proportion to their masses, and the chance that each of the chosen had."""
        chance = np.minimum(1, masses * count / masses.sum())
        chance += (1 - chance) * (count - chance.sum()) / (len(masses) - chance.sum())
        chosen = self._marks(chance, count)
        return chosen, chance[chosen]

    def _marks(self, expected: Array, count: int) -> np.ndarray:
        """Evenly spaced marks along rows that lie cell by cell, or in Sobol's order, keep a choice spread."""
        return np.searchsorted(np.cumsum(expected), self.rng.random() + np.arange(count)).clip(max=len(expected) - 1)

    def _spread(
        self, frame: Frame, place: Place, count: int, edges: bool, start: bool
    ) -> tuple[Array, Array, Array, int]:
        """The points in the even cube and on the place, their normals, and how many were tried to find them."""
        # Slivers have a focus.
        asked, most = count, count if cast(Patch, place).scarce else _MOST_CANDIDATES
        while True:
            even = self._shifted(asked)
            if edges:
                self._draw_to_edges(frame, even[::_EDGE_EVERY])
            points, normals, keep = self._mapped(frame, place, even, start)
            found = np.flatnonzero(keep)[:count]
            if len(found) == count or asked >= (most if len(found) else min(most, _HOPELESS)):
                used = int(found[-1]) + 1 if len(found) == count else asked
                return even[found], points[found], normals[found], used
            asked = min(most, int(1.2 * asked * (count + 8) / (len(found) + 1)), 64 * asked)

    def _mapped(self, frame: Frame, place: Place, even: Array, start: bool = False) -> tuple[Array, Array, np.ndarray]:
        time, patch = frame.problem.time, cast(Patch, place)
        if start:
            even = even * (np.arange(even.shape[1]) != time)
        points, normals, keep = patch.mapped(to_place(frame, even))
        self.work += host_cost(2 * len(even) * patch.effort[0], 3 * patch.effort[1])
        if time is not None and frame.box[time] != frame.problem.box[time] and not start:
            keep &= (frame.box[time][0] <= points[:, time]) & (points[:, time] <= frame.box[time][1])
        return points, normals, keep

    def _with_focus(
        self,
        frame: Frame,
        place: Place,
        count: int,
        focus: Focus | None,
        start: bool,
        spread: Draw,
        even: Array,
        density: Callable[[Array], Array],
    ) -> Draw:
        """Each point weighs the inverse of the density that all ways of drawing together have where it lies."""
        if focus is None or not len(focus := _in_window(frame, focus, start)):
            return Draw(spread.points, spread.normals, spread.shares / (spread.shares.sum() or 1))
        extra = max(min(_FEWEST_IN_FOCUS, 2 * count), round(_FOCUS_SHARE * count), count - len(even))
        expected = extra * focus.masses / focus.masses.sum()
        low, high = focus.boxes[self._marks(expected, extra)].transpose(1, 0, 2)
        more = low + self._shifted(extra) * (high - low)
        points, normals, keep = self._mapped(frame, place, more, start)
        added, boosts = _summed(
            np.r_[even, more[keep]], focus.boxes, np.c_[expected / volumes(focus.boxes), focus.boosts]
        ).T
        self.work += host_cost(len(added) * focus.boxes.size / 8, 100)
        shares = (1 + boosts) / (np.r_[1 / spread.shares, density(more[keep])] + added)
        focused = np.arange(len(shares)) >= len(even)
        return Draw(
            np.r_[spread.points, points[keep]],
            np.r_[spread.normals, normals[keep]],
            shares / (shares.sum() or 1),
            focused,
        )

    def _shifted(self, count: int) -> Array:
        while len(self._unit) < count:
            self._unit = sobol(2 * len(self._unit), self._unit.shape[1], self._seed)
        unit = self._unit[:count] + self.rng.random(self._unit.shape[1])
        return unit - np.floor(unit)

    def _draw_to_edges(self, frame: Frame, unit: Array) -> None:
        unit[:] = self.rng.random(unit.shape)
        for index, axis in enumerate(frame.problem.axes):
            column = unit[:, index]
            if index == frame.problem.time and frame.box[index][0] == axis.low:
                column **= 3
            elif not axis.periodic or any(front.axis == index for front in frame.fronts):
                column[:] = column**2 / (column**2 + (1 - column) ** 2)


def _in_window(frame: Frame, focus: Focus, start: bool) -> Focus:
    """The boxes in the even cube, cut to the frame's window, or those that its start runs through."""
    if not len(focus):
        return focus
    low, high = np.transpose(frame.problem.box)
    boxes, keep = evened(frame, low + focus.boxes * (high - low)), np.ones(len(focus), dtype=bool)
    if start:
        keep = (boxes[:, 0, frame.problem.time] <= 0) & (boxes[:, 1, frame.problem.time] >= 0)
        boxes[..., frame.problem.time] = 0, 1
    boxes = boxes.clip(0, 1)
    return Focus(boxes, focus.masses, focus.boosts).take(keep & (volumes(boxes) > 0))


def _summed(points: Array, boxes: Array, values: Array) -> Array:
    """For each point, the sum of the values of the boxes that hold it."""
    sums, step = np.zeros((len(points), values.shape[1])), max(1, _PAIRS_AT_ONCE // len(boxes))
    for first in range(0, len(points), step):
        some = points[first : first + step]
        inside = np.ones((len(some), len(boxes)), dtype=bool)
        for column, (low, high) in zip(some.T[..., None], boxes.T, strict=True):
            inside &= (low <= column) & (column <= high)
        rows, held = np.nonzero(inside)
        np.add.at(sums, first + rows, values[held])
    return sums
