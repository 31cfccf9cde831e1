"""A study's parameters as levels, so that floats, integers, log scales and categories are all treated alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from optuna.distributions import CategoricalDistribution
from optuna.trial import FrozenTrial
from sklearn.tree import DecisionTreeClassifier

Array = NDArray[np.float64]
Levels = NDArray[np.intp]

MOST_LEVELS = 128
ABSENT = -1
"""The level of a conditional knob in a trial that does not use it."""


@dataclass(frozen=True)
class Knob:
    name: str
    values: Sequence[Any]
    """What each level stands for."""
    chances: Array
    """How likely each level is when the declared range is covered evenly, on its own scale."""
    positions: Array | None
    """Where each level lies between 0 and 1; None for categories, which have no order."""
    log: bool = False


@dataclass(frozen=True)
class Space:
    knobs: list[Knob]
    levels: Levels
    """The trials: [trials, knobs]."""
    conditions: dict[int, DecisionTreeClassifier]
    """For each conditional knob, when it is in use, given the knobs before it."""

    def spread(self, unit: Array) -> Levels:
        """Points of the unit cube as levels, evenly over the declared ranges."""
        levels = np.column_stack(
            [np.searchsorted(knob.chances.cumsum()[:-1], u) for knob, u in zip(self.knobs, unit.T, strict=True)]
        )
        for index, condition in self.conditions.items():
            levels[~condition.predict(_features(self.knobs[:index], levels)), index] = ABSENT
        return levels

    def evenness(self) -> float:
        """How full the emptiest quarter of a knob's range is, on average: 1 for even trials, 0 for one crowd."""
        fills = []
        for knob, column in zip(self.knobs, self.levels.T, strict=True):
            quarters, used = (4 * (knob.chances.cumsum() - knob.chances / 2)).astype(int), column[column != ABSENT]
            due, found = np.bincount(quarters, knob.chances, 4), np.bincount(quarters[used], minlength=4) / len(used)
            fills.append((found[due > 0] / due[due > 0]).min())
        return float(np.mean(fills))


def space_of(trials: Sequence[FrozenTrial]) -> Space:
    """The parameters that vary among these trials, those in most trials first."""
    names = sorted({name for trial in trials for name in trial.params})
    names.sort(key=lambda name: -sum(name in trial.params for trial in trials))
    knobs, columns = [], []
    for name in names:
        present = np.array([name in trial.params for trial in trials])
        users = [trial for trial in trials if name in trial.params]
        categorical = isinstance(users[0].distributions[name], CategoricalDistribution)
        knob, levels = (_categories if categorical else _numbers)(name, users)
        if len(set(levels)) > 1:
            knobs.append(knob)
            columns.append(np.full(len(trials), ABSENT))
            columns[-1][present] = levels
    table = np.array(columns, dtype=np.intp).reshape(len(knobs), len(trials)).T
    return Space(knobs, table, _conditions(knobs, table))


def _categories(name: str, trials: list[FrozenTrial]) -> tuple[Knob, list[int]]:
    declared: list[Any] = [trial.distributions[name] for trial in trials]
    # By repr, since True == 1 and NaN != NaN.
    choices = {repr(choice): choice for distribution in declared for choice in distribution.choices}
    level_of = {key: level for level, key in enumerate(choices)}
    knob = Knob(name, list(choices.values()), np.full(len(choices), 1 / len(choices)), None)
    return knob, [level_of[repr(trial.params[name])] for trial in trials]


def _numbers(name: str, trials: list[FrozenTrial]) -> tuple[Knob, list[int]]:
    declared: list[Any] = [trial.distributions[name] for trial in trials]
    low, high = min(each.low for each in declared), max(each.high for each in declared)
    log, step = all(each.log for each in declared), min(each.step or 0 for each in declared)
    scale: Any = np.log if log else np.asarray
    if low == high:
        return Knob(name, [low], np.ones(1), np.zeros(1)), [0] * len(trials)
    edges = np.linspace(scale(low - step / 2), scale(high + step / 2), MOST_LEVELS + 1)
    centres = (edges[1:] + edges[:-1]) / 2
    values = np.exp(centres) if log else centres
    if step:
        values = np.unique(low + step * np.round((values - low) / step))
        edges = np.r_[edges[0], scale((values[1:] + values[:-1]) / 2), edges[-1]]
    span = edges[-1] - edges[0]
    knob = Knob(name, values.tolist(), np.diff(edges) / span, (scale(values) - edges[0]) / span, log)
    given = np.clip([trial.params[name] for trial in trials], low, high)
    return knob, np.searchsorted(edges[1:-1], scale(given)).tolist()


def _conditions(knobs: list[Knob], levels: Levels) -> dict[int, DecisionTreeClassifier]:
    """Optuna stores no conditions, so learn them. A knob that no short rule explains joined the study late."""
    conditions = {}
    for index in range(1, levels.shape[1]):
        present = levels[:, index] != ABSENT
        if not present.all():
            features = _features(knobs[:index], levels)
            rule = DecisionTreeClassifier(max_leaf_nodes=6, random_state=0).fit(features, present)
            if rule.score(features, present) > 0.98:
                conditions[index] = rule
    return conditions


def _features(knobs: list[Knob], levels: Levels) -> Levels:
    """A column for each category, so that one question can single it out."""
    return np.column_stack(
        [
            column[:, None] == np.arange(len(knob.values)) if knob.positions is None else column
            for knob, column in zip(knobs, levels.T, strict=False)
        ]
    )
