"""Bands, cliffs and boxes of the search space at whose edges the objective jumps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp, softmax

from study.importance.knobs import ABSENT, Array, Knob, Levels

STEP_VARIANCE = 10.0
FEWEST_INSIDE, LEAST_SHARE = 3, 0.05
"""And outside. Fewer trials than this are outliers, and no region."""
STARTS, SWEEPS = 3, 3


@dataclass(frozen=True)
class Region:
    limits: dict[int, tuple[int, int]]
    """For each knob that bounds it, the first level inside and the first above."""

    def holds(self, levels: Levels) -> NDArray[np.bool_]:
        inside = np.ones(len(levels), bool)
        for knob, (low, high) in self.limits.items():
            inside &= (levels[:, knob] >= low) & (levels[:, knob] < high)
        return inside

    def limited(self, knob: int, limits: tuple[int, int] | None) -> "Region":
        others = {other: ends for other, ends in self.limits.items() if other != knob}
        return Region(others | {knob: limits} if limits else others)


def marked(levels: Levels, regions: Sequence[Region]) -> Levels:
    """With one more column for each region: 1 inside."""
    return np.column_stack([levels, *(region.holds(levels) for region in regions)])


@dataclass(frozen=True)
class Proposal:
    region: Region
    prior: float
    """The logarithm of the prior probability of it and of the regions that fit about as well."""
    odds: float
    """The logarithm of its odds against no region, by the search's own rough measure."""
    search: "RegionSearch"


class Measure(Protocol):
    def gains(self, rows: Levels, below: Array, low: Levels, high: Levels) -> Array:
        """The logarithm of each region's Bayes factor. Of `rows`, it holds below[:, high] - below[:, low]."""


class Step:
    """A step is a term of rank one in a covariance, so sums of the precision give the evidence for every interval."""

    def __init__(self, values: Array, precision: Array) -> None:
        self._precision, self._weights = precision, precision @ values
        self._misfit = values @ self._weights

    def gains(self, rows: Levels, below: Array, low: Levels, high: Levels) -> Array:
        """The scale of the covariance is left free: a step may explain nearly all that it had been fitted to."""
        sums, weights = below.T @ self._precision[np.ix_(rows, rows)] @ below, self._weights[rows] @ below
        stiffness = sums[high, high] - 2 * sums[low, high] + sums[low, low] + 1 / STEP_VARIANCE
        left = np.maximum(1 - (weights[high] - weights[low]) ** 2 / stiffness / self._misfit, 1e-12)
        return -(np.log(STEP_VARIANCE * stiffness) + len(self._weights) * np.log(left)) / 2


@dataclass(frozen=True)
class RegionSearch:
    knobs: list[Knob]
    levels: Levels
    measure: Measure

    def proposals(self) -> list[Proposal]:
        """From each of the most promising knobs, bound the region by one knob after another while that pays."""
        firsts = sorted((self._best(Region({}), knob) for knob in range(len(self.knobs))), key=lambda pair: -pair[0])
        regions = [self._settled(region) for odds, region in firsts[:STARTS] if np.isfinite(odds)]
        return [self._proposal(region) for region in regions]

    def near(self, region: Region, random: np.random.Generator) -> Region:
        """A region that may as well be the true one, by Gibbs sampling. The trials leave gaps, and may be noisy."""
        for knob in 2 * self._in_turn(region):
            limits, fits, priors = self._choices(region, knob)
            odds = np.r_[fits + priors, self._fit(region.limited(knob, None))]
            drawn = random.choice(len(odds), p=softmax(odds))
            region = region.limited(knob, tuple(limits[drawn]) if drawn < len(limits) else None)
        return region

    def _in_turn(self, region: Region) -> list[int]:
        return sorted(range(len(self.knobs)), key=region.limits.__contains__)

    def _settled(self, region: Region) -> Region:
        for _ in range(SWEEPS):
            before = region
            for knob in self._in_turn(before):
                without = region.limited(knob, None)
                odds, bounded = self._best(without, knob)
                region = bounded if odds > self._fit(without) else without
            if region == before:
                break
        return region

    def _proposal(self, region: Region) -> Proposal:
        bests = (self._best(region, knob) for knob in region.limits)
        prior = sum(odds - self._fit(best) for odds, best in bests)
        return Proposal(region, prior, self._fit(region) + prior, self)

    def _choices(self, region: Region, knob: int) -> tuple[Levels, Array, Array]:
        """Every interval of one knob, with the other limits held, and the logarithms of its fit and its prior."""
        count, column = len(self.knobs[knob].values), self.levels[:, knob]
        rows = np.flatnonzero(region.limited(knob, None).holds(self.levels) & (column != ABSENT))
        limits, priors = _intervals(count)
        fits = self._gains(rows, (column[rows, None] < np.arange(count + 1)).astype(float), limits)
        return limits, fits, priors - np.log(len(self.knobs))

    def _best(self, region: Region, knob: int) -> tuple[float, Region]:
        """The odds of all of one knob's intervals together, and the region with the likeliest."""
        limits, fits, priors = self._choices(region, knob)
        odds = fits + priors
        if not np.isfinite(odds.max()):
            return -np.inf, region
        # Intervals whose ends lie in the same gaps between the trials count as one.
        tried = np.unique(self.levels[region.limited(knob, None).holds(self.levels), knob])
        alike = np.searchsorted(tried, limits) @ [len(tried) + 1, 1]
        likeliest = np.flatnonzero(alike == np.bincount(alike, np.exp(odds - odds.max())).argmax())
        return float(logsumexp(odds)), region.limited(knob, tuple(limits[likeliest[len(likeliest) // 2]]))

    def _fit(self, region: Region) -> float:
        rows = np.flatnonzero(region.holds(self.levels))
        return float(self._gains(rows, np.tile([0.0, 1.0], (len(rows), 1)), np.array([[0, 1]]))[0])

    def _gains(self, rows: Levels, below: Array, limits: Levels) -> Array:
        (low, high), counts = limits.T, below.sum(0)
        inside = counts[high] - counts[low]
        enough = np.minimum(inside, len(self.levels) - inside) >= max(FEWEST_INSIDE, LEAST_SHARE * len(self.levels))
        return np.where(enough, self.measure.gains(rows, below, low, high), -np.inf)


@cache
def _intervals(count: int) -> tuple[Levels, Array]:
    """All but the whole range. Cliffs, which reach one end, are together as likely as bands."""
    limits = np.column_stack(np.triu_indices(count + 1, 1))
    limits = limits[np.ptp(limits, axis=1) < count]
    cliff = (limits[:, 0] == 0) | (limits[:, 1] == count)
    return limits, -np.log(2 * np.where(cliff, cliff.sum(), (~cliff).sum()))
