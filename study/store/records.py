"""What a study and its trials hold, by name. Loads neither torch nor Ray.

A trial's value is log10 of its error. Its intermediate value at step k is log10 of the error after k / STEPS of the
budget. A trial that diverged is COMPLETE with WORST_ERROR. One that was lost runs again under its own number; it is
FAIL only once it has run out of attempts.
"""

import math
from dataclasses import dataclass
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from solvers.errors import InputError

FORMAT = 1
STEPS = 10
LEAST_ERROR, WORST_ERROR = 1e-16, 1e2

# A study's user attributes.
SETTINGS = "pinnsmith"
CONFIRMATION = "confirmation"

# A trial's user attributes.
ERROR = "error"
STATUS = "status"  # a training Status, "pruned" or "failed"
CURVE = "curve"  # [[work, error], ...]
WORK = "work"
SECONDS = "seconds"
SEED = "seed"
WORKER = "worker"
SETBACKS = "setbacks"  # why each earlier attempt was lost

# A trial's artifacts.
MODEL = "model.safetensors"
HISTORY = "history.json"
RECIPE = "recipe.toml"


@dataclass(frozen=True)
class Settings:
    """What a study is a study of. A search resumes only with the same."""

    problem: str
    fingerprint: str
    space: dict[str, Any]
    """Its `name`, its `base` recipe and its `knobs`."""
    budget: float
    seed: int
    scoring: str
    """The kind of reference ("exact", "file" or "classical"), or "residual" where there is none."""
    format: int = FORMAT


@dataclass(frozen=True)
class Candidate:
    """A leading trial, with the errors of its settings on fresh seeds."""

    number: int
    errors: list[float]
    median: float
    low: float
    high: float


def settings_of(study: optuna.Study) -> Settings | None:
    """None for a study that another program wrote."""
    stored = study.user_attrs.get(SETTINGS)
    if stored is None:
        return None
    if stored["format"] > FORMAT:
        cause = f"the study has format {stored['format']}, and this release reads up to {FORMAT}"
        raise InputError(cause, study.study_name, hint="Upgrade pinnsmith.")
    return Settings(**stored)


def confirmed(study: optuna.Study) -> list[Candidate]:
    """The trials that were rerun, the winner first. Empty until that is done, and once more trials have been added."""
    stored = study.user_attrs.get(CONFIRMATION)
    if stored is None or stored["trials"] != len(study.get_trials(deepcopy=False)):
        return []
    return [Candidate(**candidate) for candidate in stored["candidates"]]


def leading(study: optuna.Study) -> list[FrozenTrial]:
    """The trials that ran to their end without diverging, best first."""
    complete = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,))
    return sorted((trial for trial in complete if trial.user_attrs.get(STATUS) != "diverged"), key=lambda t: t.values)


def bounded(error: float) -> float:
    """An error that has a logarithm: NaN is as bad as can be."""
    return min(max(float(error), LEAST_ERROR), WORST_ERROR) if math.isfinite(error) else WORST_ERROR
