"""One line about each study in a store."""

import math
from collections import Counter
from typing import Any

import optuna
from optuna.storages import RDBStorage
from optuna.trial import TrialState

from solvers.errors import InputError
from study.store import records

_STATES = {
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
    "running": TrialState.RUNNING,
}


def list_studies(storage: RDBStorage) -> list[dict[str, Any]]:
    return [_line(optuna.load_study(study_name=name, storage=storage)) for name in optuna.get_all_study_names(storage)]


def _line(study: optuna.Study) -> dict[str, Any]:
    """Of another program's study, or a newer release's, only the trials are counted."""
    states = Counter(trial.state for trial in study.get_trials(deepcopy=False))
    line: dict[str, Any] = {"name": study.study_name, "problem": None, "space": None, "budget": None}
    line |= {name: states[state] for name, state in _STATES.items()} | {"best": None}
    try:
        settings, code = records.settings_of(study), records.code_settings_of(study)
    except InputError:
        return line
    if settings is not None:
        best = next((trial.user_attrs[records.ERROR] for trial in records.leading(study)), None)
        line |= {"problem": settings.problem, "space": settings.space["name"], "budget": settings.budget, "best": best}
    elif code is not None:
        values = [trial.values[0] for trial in study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,))]
        pick = max if code.directions[0] == "maximize" else min
        line |= {"problem": code.function, "best": pick(filter(math.isfinite, values), default=None)}
    return line
