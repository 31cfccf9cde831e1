"""The best of many noisy trials is partly luck. The leading ones are rerun on fresh seeds, and the median decides."""

from dataclasses import asdict
from statistics import median

import optuna
from optuna.trial import FrozenTrial

from study.store.records import CONFIRMATION, Candidate, leading


class Confirmation:
    """The reruns of a full study. Each is stored as it ends, and none counts as a trial."""

    def __init__(self, study: optuna.Study) -> None:
        self.study = study
        self.trials = len(study.get_trials(deepcopy=False))
        # From 10 trials on, at most 3 reruns for every 10 trials; 20 for 150.
        self.leaders = leading(study)[: min(max(self.trials // 10, 1), 4)]
        self.seeds = 5 if self.trials >= 100 else 3
        self.errors = dict(study._storage.get_study_system_attrs(study._study_id))

    def missing(self) -> list[tuple[FrozenTrial, int]]:
        """The trials to rerun, each with the index of a seed."""
        wanted = [(trial, index) for index in range(self.seeds) for trial in self.leaders]
        return [(trial, index) for trial, index in wanted if _key(trial, index) not in self.errors]

    def add(self, trial: FrozenTrial, index: int, error: float) -> None:
        self.study._storage.set_study_system_attr(self.study._study_id, _key(trial, index), error)
        self.errors[_key(trial, index)] = error

    def conclude(self) -> None:
        """A trial's own error stays out of its median, since it was chosen for that error."""
        candidates = []
        for trial in self.leaders:
            errors = [self.errors[_key(trial, index)] for index in range(self.seeds)]
            candidates.append(Candidate(trial.number, errors, median(errors), min(errors), max(errors)))
        ranked = [asdict(candidate) for candidate in sorted(candidates, key=lambda candidate: candidate.median)]
        self.study.set_user_attr(CONFIRMATION, {"trials": self.trials, "candidates": ranked})


def _key(trial: FrozenTrial, index: int) -> str:
    return f"rerun:{trial.number}:{index}"
