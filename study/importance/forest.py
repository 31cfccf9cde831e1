"""Optuna's own fANOVA figure, to set beside ours."""

from collections.abc import Sequence
from copy import copy

import numpy as np
import optuna
from optuna.importance import FanovaImportanceEvaluator, get_param_importances
from optuna.trial import FrozenTrial, TrialState

# Optuna's 64 trees on every trial take half a minute for a large study.
TREES = 16
MOST_TRIALS = 400


def forest_importances(trials: Sequence[FrozenTrial], objective: int) -> dict[str, float]:
    """Empty where the forest has nothing to work on. It sees complete trials and unconditional parameters alone."""
    complete = [t for t in trials if t.state == TrialState.COMPLETE and np.isfinite(t.values[objective])]
    chosen = [complete[index] for index in np.random.default_rng(0).permutation(len(complete))[:MOST_TRIALS]]
    if len({trial.values[objective] for trial in chosen}) < 2:
        return {}
    size = max(abs(trial.values[objective]) for trial in chosen)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    storage = optuna.storages.InMemoryStorage()
    study = optuna.create_study(storage=storage)
    optuna.logging.set_verbosity(verbosity)
    for trial in chosen:
        single = copy(trial)
        single.values = [trial.values[objective] / size]
        # add_trial would refuse a value that was queued outside its range.
        storage.create_new_trial(storage.get_study_id_from_name(study.study_name), single)
    try:
        return get_param_importances(study, evaluator=FanovaImportanceEvaluator(n_trees=TREES, seed=0))
    except RuntimeError:  # no tree found any variance
        return {}
