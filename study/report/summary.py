"""The facts that every form of the report tells."""

import math
from collections import Counter
from collections.abc import Sequence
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
    """None in another program's study, and in one of a user's own function."""
    code: records.CodeSettings | None = None

    def score(self, value: float) -> float:
        """A stored value as users know it: ours are logarithms."""
        return 10**value if self.settings else value

    def of(self, trial: FrozenTrial) -> float:
        return self.score(trial.values[self.index]) if trial.values and not self.diverged(trial) else math.nan

    def diverged(self, trial: FrozenTrial) -> bool:
        return bool(self.settings) and records.diverged(trial)


@dataclass(frozen=True)
class Summary:
    name: str
    objective: Goal
    trials: list[FrozenTrial]
    leaders: list[FrozenTrial]
    """The winner first."""
    reruns: dict[int, records.Candidate]
    analysis: Analysis
    doubts: list[str] | None = None
    """Why the winner's model is not trusted; None if it has not been judged."""
    goals: Sequence[Goal] = ()
    """All the study's objectives."""
    front: Sequence[FrozenTrial] = ()
    """With several objectives, the trials that no other beats in all of them."""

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
            "trusted": None if self.doubts is None else not self.doubts,
            "reasons": self.doubts or [],
            "front": [
                {"number": trial.number, "params": _params(trial), "values": list(map(_plain, trial.values))}
                for trial in self.front
            ],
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
        reruns = None
        if candidate := self.reruns.get(trial.number):
            reruns = {key: value for key, value in asdict(candidate).items() if key != "number"}
            reruns["borne_out"] = not candidate.objection(self.objective.of(trial))
        return {
            "number": trial.number,
            "params": _params(trial),
            "value": trial.values[self.objective.index],
            "error": None if self.objective.maximise else self.objective.of(trial),
            "confirmed": reruns,
        }


def _params(trial: FrozenTrial) -> dict[str, object]:
    return {name: _plain(value) for name, value in trial.params.items()}


def _plain(value: object) -> object:
    """JSON has no infinity, which a category may be."""
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value


def summarise(study: optuna.Study, objective: int | None = None) -> Summary:
    """`objective` chooses one, counted from 0, in a study that has several."""
    goal, trials = objective_of(study, objective), study.get_trials(deepcopy=False)
    raced = goal.settings is not None and goal.index == 0
    reruns = {candidate.number: candidate for candidate in records.standings(study)} if raced else {}
    places = {number: place for place, number in enumerate(reruns)}
    sound = [
        trial
        for trial in trials
        if trial.state == TrialState.COMPLETE
        and math.isfinite(goal.of(trial))
        and all(breach <= 0 for breach in trial.constraints.values())
    ]
    sound.sort(key=lambda t: (places.get(t.number, len(places)), -goal.of(t) if goal.maximise else goal.of(t)))
    analysis = analyse(trials, goal.index, goal.maximise, goal.diverged)
    leaders, doubts = sound[: max(LEADERS, len(places))], records.winners_doubts(study) if raced else None
    goals = [objective_of(study, index) for index in range(len(study.directions))]
    unbeaten = (trial for trial in (study.best_trials if len(goals) > 1 else ()) if not goal.diverged(trial))
    front = sorted(unbeaten, key=lambda trial: trial.values, reverse=goals[0].maximise)
    return Summary(study.study_name, goal, trials, leaders, reruns, analysis, doubts, goals, front)


def objective_of(study: optuna.Study, index: int | None) -> Goal:
    """In a study of problems, the error is meant unless another is chosen."""
    settings, code, count = records.settings_of(study), records.code_settings_of(study), len(study.directions)
    unnamed = [f"objective {each}" for each in range(count)] if code and count > 1 else ["objective"] * count
    names = settings.objective_names if settings else study.metric_names or unnamed
    if index is None and (count == 1 or settings or code):
        index = 0
    if index is None or not 0 <= index < count:
        cause = f"the study has {count} objectives" if index is None else f"there is no objective {index}"
        choices = [f"{i} ({names[i]}, {way.name.lower()})" for i, way in enumerate(study.directions)]
        raise InputError(cause, study.study_name, hint=f"Give --objective with one of {', '.join(choices)}.")
    return Goal(index, study.directions[index] == StudyDirection.MAXIMIZE, names[index], settings, code)
