"""Optuna's own fANOVA figure, to set beside ours."""

from collections.abc import Sequence

import numpy as np
import optuna
from optuna.importance import FanovaImportanceEvaluator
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
    # Through a storage, since create_study logs a line.
    storage = optuna.storages.InMemoryStorage()
    identity = storage.create_new_study([optuna.study.StudyDirection.MINIMIZE], "forest")
    for trial in chosen:
        storage.create_new_trial(identity, trial)
    try:
        return optuna.importance.get_param_importances(
            optuna.Study("forest", storage),
            evaluator=FanovaImportanceEvaluator(n_trees=TREES, seed=0),
            target=lambda trial: trial.values[objective],
        )
    except RuntimeError:  # no tree found any variance
        return {}
