"""The facts that every form of the report tells."""

import math
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from solvers.errors import InputError
from study.importance.analysis import Analysis, analyse
from study.store import records

LEADERS = 5
_STATES = {
    "complete": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.FAIL,
    "running": TrialState.RUNNING,
    "waiting": TrialState.WAITING,
}


@dataclass(frozen=True)
class Goal:
    """What the trials were judged by."""

    index: int
    maximise: bool
    name: str
    settings: records.Settings | None
    """None in another program's study."""

    def score(self, value: float) -> float:
        """A stored value as users know it: ours are logarithms."""
        return 10**value if self.settings else value

    def of(self, trial: FrozenTrial) -> float:
        return self.score(trial.values[self.index]) if trial.values and not self.diverged(trial) else math.nan

    def diverged(self, trial: FrozenTrial) -> bool:
        return bool(self.settings) and trial.user_attrs.get(records.STATUS) == "diverged"


@dataclass(frozen=True)
class Summary:
    name: str
    objective: Goal
    trials: list[FrozenTrial]
    leaders: list[FrozenTrial]
    """The winner first."""
    confirmed: dict[int, records.Candidate]
    analysis: Analysis

    @property
    def counts(self) -> dict[str, int]:
        states = Counter(trial.state for trial in self.trials)
        return {name: states[state] for name, state in _STATES.items()}

    @property
    def diverged(self) -> int:
        """How many of the complete trials."""
        return sum(map(self.objective.diverged, self.trials))

    def as_json(self) -> dict[str, Any]:
        analysis, settings = self.analysis, self.objective.settings
        leaders = [self._leader(trial) for trial in self.leaders]
        return {
            "format": 1,
            "study": self.name,
            "problem": settings and settings.problem,
            "scoring": settings and settings.scoring,
            "direction": "maximize" if self.objective.maximise else "minimize",
            "trials": {name: count for name, count in self.counts.items() if count or name != "waiting"},
            "diverged": self.diverged,
            "best": leaders[0] if leaders else None,
            "leaders": leaders,
            "importances": [
                {"name": each.name, **asdict(each.main), "total": each.total.importance}
                | {"total_low": each.total.low, "total_high": each.total.high}
                | {"forest": each.forest, "tied_with": each.tied_with}
                for each in analysis.importances
            ],
            "pairs": [{"names": list(names), **asdict(share)} for names, share in analysis.pairs.items()],
            "fit": analysis.fit,
            "noise": analysis.noise,
            "message": analysis.obstacle,
        }

    def _leader(self, trial: FrozenTrial) -> dict[str, Any]:
        candidate = self.confirmed.get(trial.number)
        return {
            "number": trial.number,
            "params": {name: _plain(value) for name, value in trial.params.items()},
            "value": trial.values[self.objective.index],
            "error": None if self.objective.maximise else self.objective.of(trial),
            "confirmed": candidate and {key: value for key, value in asdict(candidate).items() if key != "number"},
        }


def _plain(value: object) -> object:
    """JSON has no infinity, which a category may be."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def summarise(study: optuna.Study, objective: int | None = None) -> Summary:
    """`objective` chooses one, counted from 0, in a study that has several."""
    goal, trials = objective_of(study, objective), study.get_trials(deepcopy=False)
    confirmed = {candidate.number: candidate for candidate in records.confirmed(study)} if goal.settings else {}
    places = {number: place for place, number in enumerate(confirmed)}
    sound = [
        trial
        for trial in trials
        if trial.state == TrialState.COMPLETE
        and math.isfinite(goal.of(trial))
        and all(breach <= 0 for breach in trial.constraints.values())
    ]
    sound.sort(key=lambda t: (places.get(t.number, len(places)), -goal.of(t) if goal.maximise else goal.of(t)))
    analysis = analyse(trials, goal.index, goal.maximise, goal.diverged)
    return Summary(study.study_name, goal, trials, sound[: max(LEADERS, len(places))], confirmed, analysis)


def objective_of(study: optuna.Study, index: int | None) -> Goal:
    names = study.metric_names or ["objective"] * len(study.directions)
    if index is None and len(names) == 1:
        index = 0
    if index is None or not 0 <= index < len(names):
        cause = f"the study has {len(names)} objectives" if index is None else f"there is no objective {index}"
        choices = [f"{i} ({names[i]}, {way.name.lower()})" for i, way in enumerate(study.directions)]
        raise InputError(cause, study.study_name, hint=f"Give --objective with one of {', '.join(choices)}.")
    settings = records.settings_of(study)
    name = names[index] if settings is None else "residual score" if settings.scoring == "residual" else "error"
    return Goal(index, study.directions[index] == StudyDirection.MAXIMIZE, name, settings)
