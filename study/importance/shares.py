"""Splits the variance of drawn functions among the knobs (Sobol's indices, by picking and freezing)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy.stats import qmc

from study.importance.knobs import Array, Space
from study.importance.surrogate import Draws

POINTS = 1024
PAIRED_KNOBS = 4


@dataclass(frozen=True)
class Shares:
    """Shares of the variance, noise included. The last two axes are the batches and their functions."""

    main: Array
    total: Array
    pairs: dict[tuple[int, int], Array]
    noise: Array


class _Experiment:
    """One batch of draws at its own points, so that the error of the quadrature is part of the draws' spread."""

    def __init__(self, space: Space, draws: Draws, random: np.random.Generator) -> None:
        self.space, self.draws = space, draws
        self.first, self.second = np.hsplit(qmc.Sobol(2 * len(space.knobs), rng=random).random(POINTS), 2)
        self.base, other = self.swapped([]), draws(space.spread(self.second))
        self.other = other - other.mean(0)
        self.variance = np.r_[self.base, other].var(0) + draws.noise
        self.changes = np.array([self.swapped([index]) - self.base for index in range(len(space.knobs))])

    def swapped(self, knobs: Sequence[int]) -> Array:
        points = self.first.copy()
        points[:, knobs] = self.second[:, knobs]
        return self.draws(self.space.spread(points))

    def share(self, change: Array) -> Array:
        return (self.other * change).mean(-2) / self.variance

    def pair(self, one: int, other: int) -> Array:
        return self.share(self.swapped([one, other]) - self.base - self.changes[one] - self.changes[other])


def shares_of(
    space: Space, batches: Sequence[Draws], random: np.random.Generator, paired: int = PAIRED_KNOBS
) -> Shares:
    experiments = [_Experiment(space, draws, random) for draws in batches]
    main = np.stack([each.share(each.changes) for each in experiments], axis=1)
    total = np.stack([(each.changes**2).mean(1) / 2 / each.variance for each in experiments], axis=1)
    interacting = sorted(np.argsort((main - total).mean((1, 2)))[:paired].tolist())
    pairs = {pair: np.array([each.pair(*pair) for each in experiments]) for pair in combinations(interacting, 2)}
    return Shares(main, total, pairs, np.array([each.draws.noise / each.variance for each in experiments]))
