"""One trial, as a worker runs it: claim it, draw its knobs, train, and store the result."""

import math
import threading
import time
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property, partial

import optuna
from optuna.exceptions import UpdateFinishedTrialError
from optuna.samplers import BaseSampler
from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.engine import URL

from solvers.recipe import Recipe
from study.errors import ServiceError
from study.objective import Objective, Result, train_whole
from study.sampling import derived_seed, pruner_for, sampler_for, suggest
from study.space import Space
from study.store import records
from study.store.ledger import Ledger

_REREAD_SECONDS = 10


@dataclass(frozen=True)
class Timing:
    grace: int
    """Seconds of silence after which a worker is given up."""
    outage: float = 600
    """Seconds for which an absent database is waited for."""


@dataclass(frozen=True)
class Plan:
    """All that a worker needs to know of a search. A process keeps one, and with it one connection."""

    url: URL
    name: str
    space: Space
    objective: Objective
    trials: int
    seed: int
    timing: Timing
    sampler: Callable[[Space, int, int], BaseSampler] = sampler_for

    @cached_property
    def ledger(self) -> Ledger:
        # A worker that has never reached the database gives up sooner: its address may be wrong from there.
        ledger = Ledger(self.url, self.timing.grace, outage=self.timing.grace)
        ledger.patience.seconds = self.timing.outage
        return ledger

    @cached_property
    def storage(self) -> BaseStorage:
        """Remembers finished trials, which would otherwise be read again for each new one."""
        return optuna.storages.get_storage(self.ledger)


class _Study(optuna.Study):
    """Reads the other trials again only every few seconds. The pruner asks for them at every step."""

    _read_at = -math.inf

    def get_trials(self, deepcopy: bool = True, states: Container[TrialState] | None = None) -> list[FrozenTrial]:
        if time.monotonic() > self._read_at + _REREAD_SECONDS:
            self._thread_local.cached_all_trials, self._read_at = None, time.monotonic()
        return self._get_trials(deepcopy, states, use_cache=True)


def run_trial(plan: Plan, worker: str, device: str) -> None:
    """Does nothing if the study is full. Whoever sent the worker releases its trial if this raises."""
    study = _Study(plan.name, plan.storage)
    trial_id = plan.ledger.claim(study._study_id, worker, plan.trials)
    if trial_id is None:
        return
    # The trial is finished already if this worker was given up and another took over.
    with _heartbeat(plan.ledger, trial_id), suppress(UpdateFinishedTrialError):
        stored = next(trial for trial in reversed(study.get_trials(deepcopy=False)) if trial._trial_id == trial_id)
        study.sampler = plan.sampler(plan.space, plan.seed, stored.number)
        trial = optuna.Trial(study, trial_id)
        plan.space.draw(partial(suggest, trial))
        recipe = plan.space.base.with_knobs(plan.storage.get_trial_params(trial_id))
        study.pruner = pruner_for(recipe)
        reported = set(stored.intermediate_values)

        def checkpoint(step: int, error: float) -> bool:
            if step in reported:  # by an earlier attempt
                return False
            reported.add(step)
            trial.report(math.log10(records.bounded(error)), step)
            return trial.should_prune()

        seed = derived_seed(plan.seed, "trial", trial.number)
        result = plan.objective(recipe, seed, device, checkpoint)
        _store(plan.ledger, study._study_id, worker, result, recipe, seed, reported)


def rerun(recipe: Recipe, seed: int, plan: Plan, worker: str, device: str) -> float:
    """The error of a whole training that is no trial of the study."""
    return records.bounded(train_whole(recipe, seed, plan.objective, worker, device).error)


def _store(
    ledger: Ledger, study_id: int, worker: str, result: Result, recipe: Recipe, seed: int, reported: set[int]
) -> None:
    error, pruned = records.bounded(result.error), result.status == "stopped"
    # A training that ended early keeps its error for the rest of the grid, where others are compared with it.
    rest = () if pruned else range(max(reported, default=0) + 1, records.STEPS + 1)
    attributes = {
        records.ERROR: error,
        records.STATUS: "pruned" if pruned else result.status,
        records.CURVE: [(float(work), records.bounded(reached)) for work, reached in result.curve],
        records.WORK: float(result.work),
        records.SECONDS: float(result.seconds),
        records.SEED: seed,
    }
    files = {records.RECIPE: recipe.to_toml().encode(), records.HISTORY: result.history.to_bytes()}
    if result.model is not None:
        files[records.MODEL] = result.model
    state, value = TrialState.PRUNED if pruned else TrialState.COMPLETE, math.log10(error)
    ledger.finish(study_id, worker, state, value, dict.fromkeys(rest, value), attributes, files)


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
