"""The best of many noisy trials is partly luck, so the leading ones race on fresh seeds."""

from dataclasses import asdict

import optuna
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial

from study.store.records import CONFIRMATION, Candidate, leading

FEWEST_RIVALS, MOST_RIVALS = 3, 6
_FIRST_SEEDS = 2


class Confirmation:
    """The reruns of a full study. Each is stored as it ends, and none counts as a trial."""

    def __init__(self, storage: BaseStorage, name: str) -> None:
        self.storage, self.study = storage, optuna.Study(name, storage)
        self.study_id = storage.get_study_id_from_name(name)
        self.trials = len(self.study.get_trials(deepcopy=False))
        self.rivals = leading(self.study)[: min(max(self.trials // 10, FEWEST_RIVALS), MOST_RIVALS)]
        self.seeds = 5 if self.trials >= 30 else 3
        self.errors = dict(storage.get_study_system_attrs(self.study_id))

    def next_round(self) -> list[tuple[FrozenTrial, int]]:
        """The trials to rerun now, each with the index of a seed. Empty once the race is over.

        A rival sits out while its best rerun is worse than the leader's worst, and comes back if the leader stumbles.
        """
        opening = [(trial, index) for index in range(_FIRST_SEEDS) for trial in self.rivals]
        if missing := [(trial, index) for trial, index in opening if _key(trial, index) not in self.errors]:
            return missing
        standings = self.standings()
        trials = {trial.number: trial for trial in self.rivals}
        racing = (each for each in standings if each.low <= standings[0].high and len(each.errors) < self.seeds)
        return [(trials[each.number], len(each.errors)) for each in racing]

    def add(self, trial: FrozenTrial, index: int, error: float) -> None:
        self.storage.set_study_system_attr(self.study_id, _key(trial, index), error)
        self.errors[_key(trial, index)] = error

    def standings(self) -> list[Candidate]:
        """The leader first. A trial's own error stays out, since it was chosen for that error."""
        candidates = []
        for trial in self.rivals:
            keys = (_key(trial, index) for index in range(self.seeds))
            candidates.append(Candidate.of(trial.number, [self.errors[key] for key in keys if key in self.errors]))
        # So a bad seed counts against a rival, and a lucky one does not count for it.
        return sorted(candidates, key=lambda candidate: candidate.median * candidate.high)

    def conclude(self, doubts: list[str] | None = None) -> None:
        """`doubts` are the reasons why the winner's model is not trusted; None if it could not be judged."""
        ranked = [asdict(candidate) for candidate in self.standings()]
        self.study.set_user_attr(CONFIRMATION, {"trials": self.trials, "candidates": ranked, "doubts": doubts})


def describe_reruns(reruns: Candidate | None, own_error: float, score: str) -> str:
    if reruns is None:
        return "not yet confirmed on fresh seeds"
    seeds = f"{len(reruns.errors)} fresh seeds ({reruns.low:.3g} to {reruns.high:.3g})"
    found, objection = f"median {score} {reruns.median:.3g} on {seeds}", reruns.objection(own_error)
    return f"{found}, but {objection}" if objection else f"confirmed: {found}"


def _key(trial: FrozenTrial, index: int) -> str:
    return f"rerun:{trial.number}:{index}"
