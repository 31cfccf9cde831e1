"""From trials to importances, with what is and is not known about them."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass, field

import numpy as np
from optuna.trial import FrozenTrial, TrialState
from scipy.stats import qmc
from threadpoolctl import threadpool_limits

from study.importance.forest import forest_importances
from study.importance.knobs import Array, Knob, Space, space_of
from study.importance.outcomes import Outcomes, outcomes_of
from study.importance.shares import shares_of
from study.importance.surrogate import Draws, Surrogate

FEWEST_TRIALS = 10
MOST_TRIALS = 1500
MOST_KNOBS = 64
BATCHES = (1000, 5000, 15000), (32, 16, 8)
"""Against the cost of one, trials × knobs². Small studies, which leave most open, can afford most."""
DRAWS = 24
INTERVAL = (0.05, 0.95)


@dataclass(frozen=True)
class Share:
    """A share of the objective's variance, with its 90% interval."""

    importance: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Array) -> "Share":
        """A draw's wiggles add variance of their own, so draws alone would never admit that a share may be zero.

        The interval therefore also spans their spread around the mean function's share, the first of each batch.
        """
        both = [draws[:, 1:], draws[:, 1:] - draws[:, 1:].mean() + draws[:, 0].mean()]
        ends = np.quantile(both, INTERVAL, axis=(1, 2))
        low, middle, high = 1000 * np.clip([ends.min(), np.median(both), ends.max()], 0, 1)
        # Three digits are all that the draws resolve; the interval is rounded outwards.
        return cls(round(middle) / 1000, int(low) / 1000, int(np.ceil(high)) / 1000)

    def at_least(self, part: "Share") -> "Share":
        """Each share's draws are shifted by their own amount, which can leave a whole below its part."""
        return Share(*map(max, astuple(self), astuple(part)))


@dataclass(frozen=True)
class Importance:
    name: str
    main: Share
    total: Share
    forest: float | None
    tied_with: list[str]
    """The knobs that the trials cannot rank against this one."""


@dataclass(frozen=True)
class Effect:
    """The objective against one knob, averaged over all the others."""

    knob: Knob
    values: list[object]
    band: Array
    """[3, values]: low, middle and high."""


@dataclass(frozen=True)
class Analysis:
    importances: list[Importance] = field(default_factory=list)
    pairs: dict[tuple[str, str], Share] = field(default_factory=dict)
    fit: float | None = None
    noise: float | None = None
    trials: int = 0
    obstacle: str | None = None
    """Why there are no importances."""
    effects: Callable[[], list[Effect]] = list


@dataclass(frozen=True)
class Fitted:
    trials: list[FrozenTrial]
    outcomes: Outcomes
    surrogate: Surrogate


def fitted(
    trials: Sequence[FrozenTrial],
    objective: int,
    maximise: bool,
    diverged: Callable[[FrozenTrial], bool],
    random: np.random.Generator,
    most: int = MOST_TRIALS,
) -> Fitted | str:
    """The surrogate of the finished trials, or why there is none."""
    used = [trial for trial in trials if trial.state in (TrialState.COMPLETE, TrialState.PRUNED)]
    used = [used[index] for index in sorted(random.permutation(len(used))[:most])]
    space = space_of(used)
    needed = max(FEWEST_TRIALS, 2 * len(space.knobs))
    if len(used) < needed:
        return f"Too few trials for importances: {len(used)} have finished, and it takes {needed}."
    if not space.knobs:
        return "No importances: no parameter varies among the trials."
    if len(space.knobs) > MOST_KNOBS:
        return f"No importances: {len(space.knobs)} parameters vary, and the limit is {MOST_KNOBS}."
    outcomes = outcomes_of(used, objective, -1 if maximise else 1, diverged)
    if np.ptp(outcomes.values) <= 1e-14:
        return "No importances: the objective is constant, so there is no variance to share out."
    return Fitted(used, outcomes, Surrogate(space, outcomes, random))


@threadpool_limits.wrap(1)  # threads only fight over small matrices, and with a search that may be running
def analyse(
    trials: Sequence[FrozenTrial],
    objective: int = 0,
    maximise: bool = False,
    diverged: Callable[[FrozenTrial], bool] = lambda _: False,
) -> Analysis:
    """The same trials always give the same answer."""
    random = np.random.default_rng(0)
    if isinstance(fit := fitted(trials, objective, maximise, diverged, random), str):
        return Analysis(obstacle=fit)
    used, surrogate, space = fit.trials, fit.surrogate, fit.surrogate.space
    batches = surrogate.draw(int(np.interp(len(used) * len(space.knobs) ** 2, *BATCHES)), DRAWS)
    shares, forest = shares_of(space, batches, random), forest_importances(used, objective)
    names = [knob.name for knob in space.knobs]
    mains = [Share.of(draws) for draws in shares.main]
    order = sorted(range(len(names)), key=lambda index: -mains[index].importance)
    importances = [
        Importance(
            names[one],
            mains[one],
            Share.of(np.maximum(shares.total[one], shares.main[one])).at_least(mains[one]),
            forest.get(names[one]),
            [names[other] for other in order if other != one and _tied(shares.main[one], shares.main[other])],
        )
        for one in order
    ]
    pairs = sorted(shares.pairs.items(), key=lambda pair: -Share.of(pair[1]).importance)
    return Analysis(
        importances,
        {(names[one], names[other]): Share.of(draws) for (one, other), draws in pairs},
        surrogate.fit,
        Share.of(shares.noise).importance,
        len(used),
        effects=lambda: [_effect(space, batches, index, surrogate, fit.outcomes.unit) for index in order],
    )


def _tied(one: Array, other: Array) -> bool:
    low, high = np.quantile((one - other)[:, 1:], INTERVAL)
    return bool(low < 1e-3 and high > -1e-3)


def _effect(space: Space, batches: list[Draws], index: int, surrogate: Surrogate, unit: float) -> Effect:
    knob, others = space.knobs[index], 32
    count = len(knob.values)
    levels = np.unique(np.linspace(0, count - 1, count if knob.positions is None else 40).round().astype(int))
    points = np.tile(qmc.Sobol(len(space.knobs), rng=0).random(others), (len(levels), 1))
    points[:, index] = np.repeat((knob.chances.cumsum() - knob.chances / 2)[levels], others)
    spread = space.spread(points)
    curves = np.hstack([draws(spread)[:, 1:].reshape(len(levels), others, -1).mean(1) for draws in batches])
    band = np.quantile(surrogate.mean + surrogate.scale * curves, [INTERVAL[0], 0.5, INTERVAL[1]], axis=1)
    with np.errstate(over="ignore"):
        band = np.sort(unit * band, axis=0)
    return Effect(knob, [knob.values[level] for level in levels], band)
