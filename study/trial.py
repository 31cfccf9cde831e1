"""One trial, as a worker runs it: claim it, let the search's subject evaluate it, and store the result."""

import copy
import math
import threading
import time
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.trial import FrozenTrial, TrialState

from study.errors import ServiceError, UnfitCode
from study.plan import Plan
from study.sampling import derived_seed, informative_draw, with_fixed
from study.store import records
from study.store.ledger import Ledger

_REREAD_SECONDS = 2


class _Study(optuna.Study):
    """Reads the other trials again only every few seconds. A pruner asks for them at every step."""

    _read_at = -math.inf

    def get_trials(self, deepcopy: bool = True, states: Container[TrialState] | None = None) -> list[FrozenTrial]:
        if time.monotonic() > self._read_at + _REREAD_SECONDS:
            self._read, self._read_at = super().get_trials(deepcopy=False), time.monotonic()
        trials = [trial for trial in self._read if states is None or trial.state in states]
        return copy.deepcopy(trials) if deepcopy else trials

    def stop(self) -> None:
        raise UnfitCode("the objective calls study.stop()", hint="Remove that call: a search ends at --trials.")


class _Trial(optuna.Trial):
    informative = False

    def should_prune(self) -> bool:
        """A trial that is there for the importances must reach its end, however bad that is."""
        return not self.informative and super().should_prune()

    def set_user_attr(self, key: str, value: Any) -> None:
        """An objective must not overwrite the two attributes by which trials change hands."""
        super().set_user_attr(f"{key} (objective)" if key in (records.WORKER, records.SETBACKS) else key, value)


def run_trial(plan: Plan, worker: str, device: str) -> None:
    """Does nothing if the study is full. Whoever sent the worker releases its trial if this raises."""
    study_id = plan.storage.get_study_id_from_name(plan.name)
    trial_id = plan.ledger.claim(study_id, worker, plan.trials)
    if trial_id is None:
        return
    # The trial is finished already if this worker was given up and another took over.
    with _heartbeat(plan.ledger, trial_id), suppress(UpdateFinishedTrialError):
        study = _Study(plan.name, plan.storage)
        study.get_trials(deepcopy=False)  # Optuna's cache takes hyperparameters only for a trial that it has seen
        number = plan.storage.get_trial_number_from_id(trial_id)
        fixed = informative_draw(study, plan.seed, number)
        study.sampler = with_fixed(fixed, plan.subject.sampler(plan.seed, number))
        trial = _Trial(study, trial_id)
        if fixed:
            trial.informative = True
            trial.set_user_attr(records.PURPOSE, "importances")
        ending = plan.subject.run(trial, derived_seed(plan.seed, "trial", number), device)
        plan.ledger.finish(study_id, worker, ending)


@contextmanager
def _heartbeat(ledger: Ledger, trial_id: int) -> Iterator[None]:
    done = threading.Event()

    def beat() -> None:
        while not done.wait(ledger.heartbeat_interval):
            with suppress(ServiceError):  # the trial meets the same fault, and reports it
                ledger.record_heartbeat(trial_id)

    threading.Thread(target=beat, daemon=True).start()
    try:
        yield
    finally:
        done.set()
