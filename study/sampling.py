"""How a search draws its trials."""

import warnings
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.exceptions import ExperimentalWarning
from optuna.samplers import BaseSampler, PartialFixedSampler, TPESampler
from optuna.study import StudyDirection

from solvers.recipe import STRUCTURAL_KNOBS
from study.space import Space
from study.store import records

_PURPOSES = ("sampler", "trial", "rerun")
_STARTUP_DRAWS, _BLIND_EVERY = 10, 3


def derived_seed(study_seed: int, purpose: str, number: int) -> int:
    """Workers that shared one seed would draw the same trials, and so would a resumed search."""
    return int(np.random.SeedSequence([study_seed, _PURPOSES.index(purpose), number]).generate_state(1)[0] >> 1)


def tpe(seed: int) -> BaseSampler:
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        return TPESampler(seed=seed, n_startup_trials=_STARTUP_DRAWS, multivariate=True, group=True)


def with_fixed(params: dict[str, Any], sampler: BaseSampler) -> BaseSampler:
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        return PartialFixedSampler(params, sampler) if params else sampler


def sampler_for(space: Space, study_seed: int, number: int) -> BaseSampler:
    seed = derived_seed(study_seed, "sampler", number)
    return with_fixed(_kept_from_base(space, number, np.random.default_rng(seed)), tpe(seed))


def _kept_from_base(space: Space, number: int, rng: np.random.Generator) -> dict[str, Any]:
    """A blind draw is rarely near the base recipe's quality, so most early trials change only half of its values."""
    starts = space.starts()
    if number < len(starts):
        return starts[number]
    free = [name for name in space.knobs if name not in STRUCTURAL_KNOBS and space.base.uses(name)]
    if number >= _STARTUP_DRAWS or number % _BLIND_EVERY == 0 or not free:
        return {}
    changed = rng.permutation(free)[len(free) // 2 :]
    return {name: value for name, value in starts[number // 2 % len(starts)].items() if name not in changed}


def informative_draw(study: optuna.Study, study_seed: int, number: int) -> dict[str, Any]:
    """For a share of the trials, while the importances are uncertain: the values that would tell most about them."""
    if number < _STARTUP_DRAWS:  # so the first trial need not wait for scikit-learn to load
        return {}
    from study.importance.design import informative_params, is_due

    if not is_due(number):
        return {}
    trials = study.get_trials(deepcopy=False)
    ranges = {name: each for trial in trials for name, each in trial.distributions.items()}
    # Where a range depends on other values, only the objective knows which values are allowed.
    varying = {name for trial in trials for name, each in trial.distributions.items() if each != ranges[name]}
    return informative_params(
        trials,
        {name: each for name, each in ranges.items() if name not in varying},
        derived_seed(study_seed, "sampler", number),
        maximise=study.directions[0] == StudyDirection.MAXIMIZE,
        diverged=records.diverged,
    )


def suggest(trial: optuna.Trial, name: str, knob: Any) -> Any:
    if isinstance(knob, CategoricalDistribution):
        return trial.suggest_categorical(name, knob.choices)
    draw = trial.suggest_int if isinstance(knob, IntDistribution) else trial.suggest_float
    return draw(name, knob.low, knob.high, log=knob.log)
