"""Keeps the workers supplied with trials until the study is full, and takes back the trials of those that are lost."""

import logging
import math
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress

import optuna
from optuna.trial import FrozenTrial, TrialState

from study.errors import ServiceError
from study.plan import Plan
from study.store import records
from study.store.ledger import ATTEMPTS, Ledger
from study.trial import run_trial
from worker.messages import Outcome
from worker.pool import Pool

POLL_SECONDS = 0.5
QUEUED_JOBS = 64
FAILURES_IN_A_ROW, FAILURES_AT_THE_START = 8, 3
_log = logging.getLogger("pinnsmith")


class Supervisor:
    """Several may serve one study. Each hears of its own workers from Ray, and of the others' by their heartbeats."""

    def __init__(self, plan: Plan, pool: Pool, ledger: Ledger) -> None:
        self.plan, self.pool, self.ledger = plan, pool, ledger
        self.study, self.study_id = optuna.Study(plan.name, ledger), ledger.get_study_id_from_name(plan.name)
        self.trials = self.study.get_trials(deepcopy=False)
        self._seen = {trial.number for trial in self.trials if trial.state.is_finished()}
        self._failures = self._false_starts = 0
        self._looked, self._steady_since = time.time(), -math.inf

    def run(self, show: Callable[[list[FrozenTrial]], None]) -> None:
        while missing := missing_trials(self.trials, self.plan.trials):
            running = Counter(self.pool.owns(worker) for worker in self._workers())
            # A job that finds the study full returns at once, so one too many does no harm.
            for _ in range(min(missing - running[False], running[True] + QUEUED_JOBS) - len(self.pool.pending)):
                self.pool.submit(run_trial)
            next_look = time.monotonic() + POLL_SECONDS
            while (left := next_look - time.monotonic()) > 0:
                self._take_back([outcome for outcome in self.pool.outcomes(left) if outcome.failure is not None])
            self.trials = self.study.get_trials(deepcopy=False)
            self._take_back_stale()
            show(self.trials)
            self._stop_if_hopeless()

    def hand_back(self) -> None:
        """After the workers have been stopped: their trials wait for the next search, at no cost in attempts."""
        self.ledger.retry.seconds = 0
        with suppress(ServiceError):  # their heartbeats will tell the next search
            self.trials = self.study.get_trials(deepcopy=False)
            for worker in filter(self.pool.owns, self._workers()):
                self.ledger.release(self.study_id, worker)

    def _workers(self) -> list[str]:
        return [trial.user_attrs[records.WORKER] for trial in self.trials if trial.state == TrialState.RUNNING]

    def _take_back(self, failures: list[Outcome]) -> None:
        unclaimed = None
        for outcome in failures:
            if outcome.error is not None and not outcome.blameless:
                raise outcome.error
            if not self._release(outcome.key, str(outcome.failure), counted=not outcome.blameless):
                unclaimed = outcome.failure
        if unclaimed is not None:
            self._false_starts += 1
            _log.warning("A worker was lost before it began a trial: %s", unclaimed)
            if self._false_starts >= FAILURES_IN_A_ROW and not any(map(self.pool.owns, self._workers())):
                raise ServiceError(f"The workers cannot begin a trial: {unclaimed}")

    def _take_back_stale(self) -> None:
        stale = self.ledger.stale_workers(self.study_id)
        now, grace = time.time(), self.plan.timing.grace
        # After an outage or a suspended machine every heartbeat is old, so the workers get time to renew them.
        if now - self._looked > POLL_SECONDS + grace / 3:
            self._steady_since = now
        self._looked = now
        if now - self._steady_since > grace:
            for worker in stale:
                if worker not in self.pool.pending:
                    self._release(worker, "its heartbeat stopped", counted=True)

    def _release(self, worker: str, cause: str, counted: bool) -> bool:
        number = self.ledger.release(self.study_id, worker, cause if counted else None)
        if number is not None:
            _log.warning("Trial %d was lost: %s", number, cause)
        return number is not None

    def _stop_if_hopeless(self) -> None:
        for trial in self.trials:
            if trial.number in self._seen or not trial.state.is_finished():
                continue
            self._seen.add(trial.number)
            self._false_starts = 0
            exhausted = len(trial.user_attrs.get(records.SETBACKS, [])) >= ATTEMPTS
            self._failures = self._failures + 1 if exhausted else 0
            proven = any(other.values is not None for other in self.trials)
            if self._failures >= (FAILURES_IN_A_ROW if proven else FAILURES_AT_THE_START):
                cause = trial.user_attrs[records.SETBACKS][-1]
                raise ServiceError(f"{self._failures} trials in a row failed, {ATTEMPTS} times each. The last: {cause}")


def missing_trials(trials: list[FrozenTrial], wanted: int) -> int:
    """Trials that a longer search had begun are finished too."""
    return max(wanted, len(trials)) - sum(trial.state.is_finished() for trial in trials)
