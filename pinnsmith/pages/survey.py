"""A first look at a model: where its fields are extreme, and where something happens."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from solvers.cells.model import cells_of
from solvers.model.model import Model
from solvers.problem.geometry.domain import contains, spread
from solvers.problem.problem import Array, Axis

_POINTS, _ON_EACH_PLACE, _MOST_PLACES = 8192, 256, 64
_ROUNDS, _TRIES = 14, 32
_CANDIDATES, _PROBES = 9, 384


def along(axis: Axis, shares: Array) -> Array:
    """From one end at 0 to the other at 1, evenly on the axis's own scale."""
    if axis.logarithmic:
        return np.clip(axis.low * (axis.high / axis.low) ** shares, axis.low, axis.high)
    return (1 - shares) * axis.low + shares * axis.high


def _beside_cuts(model: Model) -> Array:
    """Just inside the faces of cells, where a field peaks after an impulse or at a kink."""
    if (cells := cells_of(model)) is None:
        return np.empty((0, len(model.problem.axes)))
    parts, steps = cells.solution.parts, (1 - 1e-7) * np.eye(len(model.problem.axes))
    points = np.vstack([parts.centre + step * parts.half for step in (*steps, *-steps)])
    points = points[:: 1 + len(points) // _POINTS]
    return points[contains(model.problem, points)]


@dataclass(frozen=True)
class Extreme:
    value: float
    point: Array


class Survey:
    def __init__(self, model: Model) -> None:
        self.model, self.problem = model, model.problem
        unit = spread(_POINTS, len(self.problem.axes))
        self._interior = self.problem.interior.locate(unit)[0]
        places = [condition.place for condition in self.problem.conditions[:_MOST_PLACES]]
        self._points = np.vstack([self._interior, *(place.locate(unit[:_ON_EACH_PLACE])[0] for place in places)])
        self._points = np.vstack([self._points, _beside_cuts(model)])
        self._values = self.values(self._points)

    def values(self, points: Array) -> Array:
        """[points, unknowns], with NaN for what is not finite."""
        if not len(points):
            return np.empty((0, len(self.problem.unknowns)))
        with np.errstate(all="ignore"):
            values = self.model.values(points)
        return np.where(np.isfinite(values), values, np.nan)

    @cached_property
    def extremes(self) -> list[tuple[Extreme, Extreme]]:
        """Each unknown's least and greatest value: the best of the survey's points, then of ever closer neighbours."""
        count, (low, high) = len(self.problem.unknowns), np.transpose(self.problem.box)
        unknowns, signs = np.repeat(np.arange(count), 2), np.tile([-1.0, 1.0], count)
        scores = np.nan_to_num(self._values[:, unknowns] * signs, nan=-np.inf)
        points, best = self._points[scores.argmax(0)], scores.max(0)
        steps = (2 * spread(_ROUNDS * _TRIES, len(low)) - 1).reshape(_ROUNDS, _TRIES, -1) * (high - low)
        for reach, step in zip(0.15 * 0.55 ** np.arange(_ROUNDS), steps, strict=True):
            tried = np.clip(points[:, None] + reach * step, low, high)
            inside, scores = contains(self.problem, tried.reshape(-1, len(low))), np.full(tried.shape[:2], -np.inf)
            goals = np.repeat(np.arange(2 * count), _TRIES)[inside]
            found = self.values(tried.reshape(-1, len(low))[inside])[np.arange(len(goals)), unknowns[goals]]
            scores.reshape(-1)[inside] = np.nan_to_num(found * signs[goals], nan=-np.inf)
            better = scores.max(1) > best
            points[better], best[better] = tried[better, scores.argmax(1)[better]], scores.max(1)[better]
        values = np.where(np.isfinite(best), best * signs, np.nan)
        found_all = [Extreme(float(value), point) for value, point in zip(values, points, strict=True)]
        return list(zip(found_all[::2], found_all[1::2], strict=True))

    @cached_property
    def focus(self) -> Array:
        """Where the first field lies farthest from its usual value."""
        known = np.ma.masked_invalid(self._values[: len(self._interior), 0]).compressed()
        usual = np.median(known) if len(known) else 0
        return max(self.extremes[0], key=lambda extreme: abs(extreme.value - usual)).point

    def liveliness(self, axis: int, held: dict[int, float]) -> tuple[Array, Array]:
        """Values of one axis, the focus's first, and how much the fields vary over the rest of the domain at each."""
        shares = np.linspace(0, 1, _CANDIDATES)
        if axis in self.problem.space:  # a face shows only what the conditions prescribe
            shares = shares[1:-1]
        values = np.r_[self.focus[axis], along(self.problem.axes[axis], shares)]
        points = np.tile(np.vstack([self.focus, self._interior[:_PROBES]]), (len(values), 1, 1))
        for other, value in (held | {axis: values[:, None]}).items():
            points[..., other] = value
        inside = contains(self.problem, points.reshape(-1, points.shape[-1])).reshape(points.shape[:2])
        fields = np.full((*inside.shape, len(self.problem.unknowns)), np.nan)
        fields[inside] = self.values(points[inside])
        ranges = np.nan_to_num(np.fmax.reduce(fields, 1) - np.fmin.reduce(fields, 1))
        # A plane that only grazes the body shows little, however much the fields vary there.
        filled = np.minimum(1, 5 * inside.mean(1) / max(inside.mean(1).max(), 1e-9))
        return values, filled * (ranges / np.maximum(ranges.max(0), 1e-300)).mean(1)
