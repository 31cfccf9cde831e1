"""What a study and its trials hold, by name. Loads neither torch nor Ray.

A trial's value is log10 of its error. Its intermediate value at step k is log10 of the error after k / STEPS of the
budget. A trial that diverged is COMPLETE with WORST_ERROR. One that was lost runs again under its own number; it is
FAIL only once it has run out of attempts. In a study of a user's own function, values are what that returns.

Format 2 added `objectives` and `problems` to the settings, and changed how the fingerprint is taken.
"""

import math
from dataclasses import dataclass, field
from statistics import median
from typing import Any

import optuna
from optuna.trial import FrozenTrial, TrialState

from solvers.errors import InputError

FORMAT, CODE_FORMAT = 2, 1
STEPS = 10
LEAST_ERROR, WORST_ERROR = 1e-16, 1e2
ROUNDING = 1e-10
"""Smaller errors differ by chance alone."""
LEAST_WORK = 1e-3
LUCK, SPREAD = 3, 10
"""Reruns bear a trial out if their median is within LUCK times its error, and all within SPREAD times the median."""

# A study's user attributes.
SETTINGS = "pinnsmith"
CODE = "pinnsmith code"  # in place of SETTINGS, for a user's own function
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
PURPOSE = "purpose"  # "importances" for a trial that was placed to narrow their intervals
PROBLEMS = "problems"  # in a study of several, each one's error, status, work and seconds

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
    objectives: list[str] = field(default_factory=lambda: ["error"])
    """Or error and work."""
    problems: list[str] = field(default_factory=list)
    """Their names, where one setting is scored over several."""

    @property
    def directions(self) -> list[str]:
        return ["minimize"] * len(self.objectives)

    @property
    def objective_names(self) -> list[str]:
        return ["residual score" if self.scoring == "residual" else "error", *self.objectives[1:]]


@dataclass(frozen=True)
class CodeSettings:
    """The same, for a study of a user's own function."""

    function: str
    fingerprint: str
    directions: list[str]
    seed: int
    format: int = CODE_FORMAT


@dataclass(frozen=True)
class Candidate:
    """A leading trial, with the errors of its settings on fresh seeds."""

    number: int
    errors: list[float]
    median: float
    low: float
    high: float

    @classmethod
    def of(cls, number: int, errors: list[float]) -> "Candidate":
        return cls(number, errors, median(errors), min(errors), max(errors))

    def objection(self, own_error: float) -> str | None:
        """Why the reruns do not bear out the trial's own error, if they do not."""
        if self.high < ROUNDING:
            return None
        if self.median > LUCK * own_error:
            return f"its own result, {own_error:.3g}, was luck"
        if self.high > SPREAD * self.median:
            return "its result depends on the seed"
        return None


def settings_of(study: optuna.Study) -> Settings | None:
    """None for a study of a user's own function, and for one that another program wrote."""
    stored = _readable(study, SETTINGS, FORMAT)
    return Settings(**stored) if stored else None


def code_settings_of(study: optuna.Study) -> CodeSettings | None:
    stored = _readable(study, CODE, CODE_FORMAT)
    return CodeSettings(**stored) if stored else None


def _readable(study: optuna.Study, key: str, newest: int) -> dict[str, Any] | None:
    stored = study.user_attrs.get(key)
    if stored is not None and stored["format"] > newest:
        cause = f"the study has format {stored['format']}, and this release reads up to {newest}"
        raise InputError(cause, study.study_name, hint="Upgrade pinnsmith.")
    return stored


def standings(study: optuna.Study) -> list[Candidate]:
    """The trials that were rerun, the winner first. Empty until that is done, and once more trials have been added."""
    stored = study.user_attrs.get(CONFIRMATION)
    if stored is None or stored["trials"] != len(study.get_trials(deepcopy=False)):
        return []
    return [Candidate(**candidate) for candidate in stored["candidates"]]


def winners_doubts(study: optuna.Study) -> list[str] | None:
    """Why the winner's model is not trusted: empty if it is, and None if it has not been judged."""
    return study.user_attrs[CONFIRMATION].get("doubts") if standings(study) else None


def filename(artifact: str, problem: str) -> str:
    """In a study of several problems, a trial has a model and a history for each."""
    return f"{problem}.{artifact}" if problem else artifact


def diverged(trial: FrozenTrial) -> bool:
    return trial.user_attrs.get(STATUS) == "diverged"


def leading(study: optuna.Study) -> list[FrozenTrial]:
    """The trials that ran to their end without diverging, best first."""
    complete = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,))
    return sorted((trial for trial in complete if not diverged(trial)), key=lambda t: t.values)


def bounded(error: float) -> float:
    """An error that has a logarithm: NaN is as bad as can be."""
    return min(max(float(error), LEAST_ERROR), WORST_ERROR) if math.isfinite(error) else WORST_ERROR
