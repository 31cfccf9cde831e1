"""Where one more trial would tell most about the importances.

A sampler crowds the best corner, but the shares are of the variance over the whole space.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from optuna.distributions import BaseDistribution, CategoricalDistribution
from optuna.trial import FrozenTrial
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from study.importance.analysis import Share, fitted
from study.importance.knobs import ABSENT
from study.importance.shares import shares_of

MOST_TRIALS = 200
MOST_KNOBS = 24
BATCHES, DRAWS = 6, 32
CANDIDATES, PROBES = 64, 448
NARROW = 0.12


def is_due(number: int) -> bool:
    """Two trials in five, once the sampler has had its first thirty: a short search is all for the winner."""
    return number >= 30 and number % 5 in (0, 2)


@threadpool_limits.wrap(1)
def informative_params(
    trials: Sequence[FrozenTrial],
    distributions: Mapping[str, BaseDistribution],
    seed: int,
    objective: int = 0,
    maximise: bool = False,
    diverged: Callable[[FrozenTrial], bool] = lambda _: False,
) -> dict[str, Any]:
    """Of some random settings, the one whose result would most reduce the surrogate's variance over the whole space.

    Empty while there are no importances, or their intervals are narrow. Workers that ask at once choose among
    different candidates, by their seeds.
    """
    random = np.random.default_rng(seed)
    if len(distributions) > MOST_KNOBS:
        return {}
    if isinstance(fit := fitted(trials, objective, maximise, diverged, random, MOST_TRIALS), str):
        return {}
    space, batches = fit.surrogate.space, fit.surrogate.draw(BATCHES, DRAWS)
    if max(share.high - share.low for share in map(Share.of, shares_of(space, batches, random, 0).main)) < NARROW:
        return {}
    points = space.spread(qmc.Sobol(len(space.knobs), rng=random).random(CANDIDATES + PROBES))
    values = np.hstack([draws(points)[:, 1:] for draws in batches])
    values -= values.mean(1, keepdims=True)
    covariances = values[:CANDIDATES] @ values.T / values.shape[1]
    noise = np.mean([draws.noise for draws in batches])
    chosen = points[np.argmax((covariances[:, CANDIDATES:] ** 2).sum(1) / (covariances.diagonal() + noise))]
    settings = {
        knob.name: knob.values[level] for knob, level in zip(space.knobs, chosen, strict=True) if level != ABSENT
    }
    return {name: _held(settings[name], each) for name, each in distributions.items() if _takes(each, settings, name)}


def _takes(distribution: BaseDistribution, settings: Mapping[str, Any], name: str) -> bool:
    categorical = isinstance(distribution, CategoricalDistribution)
    return name in settings and (not categorical or settings[name] in vars(distribution)["choices"])


def _held(value: Any, distribution: Any) -> Any:
    """The nearest value that the distribution has: the trials' ranges may be wider than today's."""
    if isinstance(distribution, CategoricalDistribution):
        return value
    low, step = distribution.low, distribution.step
    return min(max(low + step * round((value - low) / step) if step else value, low), distribution.high)
