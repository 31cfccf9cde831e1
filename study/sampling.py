"""How a search draws and prunes its trials."""

import copy
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import optuna
from optuna.distributions import CategoricalDistribution, IntDistribution
from optuna.exceptions import ExperimentalWarning
from optuna.pruners import MedianPruner
from optuna.samplers import BaseSampler, PartialFixedSampler, TPESampler
from optuna.trial import FrozenTrial

from solvers.recipe import Recipe
from study.space import STRUCTURAL, Space, acts
from study.store.records import STEPS

_PURPOSES = ("sampler", "trial", "rerun")
_STARTUP_DRAWS, _BLIND_EVERY = 10, 3
_STARTUP_TRIALS = 5
_LATEST_PRUNING = 7
_MARGIN = 0.8
"""Decades by which a trial may trail the median at the start. It shrinks to nothing at the end of the budget."""
_MOMENTUM = 2
"""A trial is credited with its latest gain this many times more."""
_FIRST_DESCENT = 40


def derived_seed(study_seed: int, purpose: str, number: int) -> int:
    """Workers that shared one seed would draw the same trials, and so would a resumed search."""
    return int(np.random.SeedSequence([study_seed, _PURPOSES.index(purpose), number]).generate_state(1)[0] >> 1)


def sampler_for(space: Space, study_seed: int, number: int) -> BaseSampler:
    seed = derived_seed(study_seed, "sampler", number)
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        sampler = TPESampler(seed=seed, n_startup_trials=_STARTUP_DRAWS, multivariate=True, group=True)
        kept = _kept_from_base(space, number, np.random.default_rng(seed))
        return PartialFixedSampler(kept, sampler) if kept else sampler


def _kept_from_base(space: Space, number: int, rng: np.random.Generator) -> dict[str, Any]:
    """A blind draw of every knob is rarely near the base recipe's quality, so most early trials change only half."""
    starts = space.starts()
    if number < len(starts):
        return starts[number]
    free = [name for name in space.knobs if name not in STRUCTURAL and acts(name, space.base)]
    if number >= _STARTUP_DRAWS or number % _BLIND_EVERY == 0 or not free:
        return {}
    changed = rng.permutation(free)[len(free) // 2 :]
    return {name: value for name, value in starts[number // 2 % len(starts)].items() if name not in changed}


class _LenientMedianPruner(MedianPruner):
    """Seeds alone move an error severalfold, and until marching has covered the range, every error is near 1."""

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        step, forgiven = trial.last_step or 0, copy.copy(trial)
        *earlier, latest = (value for _, value in sorted(trial.intermediate_values.items()))
        best_before = min(earlier, default=latest)
        credit = _MARGIN * (1 - step / STEPS) + _MOMENTUM * max(0, best_before - latest)
        forgiven.intermediate_values = {step: min(best_before, latest) - credit}
        return step <= _LATEST_PRUNING and super().prune(study, forgiven)


def pruner_for(recipe: Recipe) -> MedianPruner:
    """The gains come in the last phase, so a trial is judged only once that has begun."""
    shares = [phase.share for phase in recipe.phases]
    last_phase_begins = int(STEPS * sum(shares[:-1]) / sum(shares))
    return _LenientMedianPruner(n_startup_trials=_STARTUP_TRIALS, n_warmup_steps=last_phase_begins + 1)


def too_early_to_prune(recipe: Recipe, steps_by_phase: Mapping[str, int]) -> bool:
    """Gauss-Newton's first descent takes as many steps on a large network as on a small one, and says little."""
    return recipe.phases[-1].method == "gauss-newton" and steps_by_phase.get("gauss-newton", 0) < _FIRST_DESCENT


def suggest(trial: optuna.Trial, name: str, knob: Any) -> Any:
    if isinstance(knob, CategoricalDistribution):
        return trial.suggest_categorical(name, knob.choices)
    draw = trial.suggest_int if isinstance(knob, IntDistribution) else trial.suggest_float
    return draw(name, knob.low, knob.high, log=knob.log)
