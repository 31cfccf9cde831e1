"""Who runs which trial. Each change of hands is one transaction, so no trial is lost, run twice or counted twice.

Optuna's own ask and tell take several transactions, and cannot cap the number of trials.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from optuna.storages import RDBStorage
from optuna.trial import TrialState
from sqlalchemy.engine import URL
from sqlalchemy.orm import Session

from study.store import artifacts, records
from study.store.optuna_private import CACHE_CALLS, Rows, stale_trial_ids
from study.store.outage import Retry
from study.store.storage import limit_idle_locks, storage_arguments

ATTEMPTS = 3
SAFE_TO_REPEAT = (
    *("claim", "finish", "release", "stale_workers", "record_heartbeat"),
    *("get_study_id_from_name", "get_study_name_from_id", "get_study_directions", "get_all_studies"),
    *("get_study_user_attrs", "get_study_system_attrs", "set_study_user_attr", "set_study_system_attr"),
    *("get_trial", "get_all_trials", "get_best_trial", "get_trial_id_from_study_id_trial_number", "get_trial_param"),
    *("get_trial_user_attrs", "get_trial_system_attrs", "set_trial_user_attr", "set_trial_system_attr"),
    *("set_trial_param", "set_trial_intermediate_value"),
    *CACHE_CALLS,
)


@dataclass(frozen=True)
class Ending:
    """All that is stored when a trial ends."""

    state: TrialState
    values: Sequence[float] = ()
    steps: Mapping[int, float] = field(default_factory=dict)
    """Intermediate values beyond those that the trial has reported."""
    attributes: Mapping[str, Any] = field(default_factory=dict)
    files: Mapping[str, bytes] = field(default_factory=dict)


class Ledger(RDBStorage):
    """A storage whose calls wait out an outage of up to `outage` seconds. The tables must exist."""

    def __init__(self, url: URL, grace: int, outage: float) -> None:
        self.retry = Retry(url, outage)
        self.retry(super().__init__)(**storage_arguments(url), grace_period=grace, skip_table_creation=True)
        self.heartbeat_interval = max(1, grace // 6)
        limit_idle_locks(self.engine, grace)
        for name in SAFE_TO_REPEAT:
            setattr(self, name, self.retry(getattr(self, name)))

    def claim(self, study_id: int, worker: str, limit: int) -> int | None:
        """The id of a trial for this worker: one that was lost, or a new one while there are fewer than `limit`."""
        with self._alone(study_id) as rows:
            trial = rows.running_with(records.WORKER, worker) or rows.first_waiting()
            if trial is None:
                if rows.count() >= limit:
                    return None
                trial = rows.new()
            trial.state, trial.datetime_start = TrialState.RUNNING, datetime.now()
            rows.forget_steps(trial)  # those of an earlier attempt
            rows.set_user_attrs(trial, {records.WORKER: worker})
            rows.beat(trial)
            return trial.trial_id

    def finish(self, study_id: int, worker: str, ending: Ending) -> None:
        """Store the whole result of the worker's trial, unless the trial has been given to another meanwhile."""
        with self._alone(study_id) as rows:
            if (trial := rows.running_with(records.WORKER, worker)) is None:
                return
            rows.set_user_attrs(trial, ending.attributes)
            for filename, content in ending.files.items():
                artifact_id, key, entry = artifacts.new_entry(filename)
                rows.session.execute(artifacts.TABLE.insert().values(id=artifact_id, content=content))
                rows.set_system_attr(trial, key, entry)
            for step, reached in ending.steps.items():
                rows.set_step(trial, step, reached)
            for objective, value in enumerate(ending.values):
                rows.set_value(trial, objective, value)
            trial.state, trial.datetime_complete = ending.state, datetime.now()

    def release(self, study_id: int, worker: str, setback: str | None = None) -> int | None:
        """Put the worker's trial, if it holds one, back in the queue and return its number.

        A setback uses up one of the trial's attempts; after the last, the trial fails.
        """
        with self._alone(study_id) as rows:
            if (trial := rows.running_with(records.WORKER, worker)) is None:
                return None
            setbacks = rows.user_attrs(trial).get(records.SETBACKS, [])
            if setback is not None:
                setbacks.append(setback)
                rows.set_user_attrs(trial, {records.SETBACKS: setbacks})
            if len(setbacks) < ATTEMPTS:
                trial.state = TrialState.WAITING
            else:
                rows.set_user_attrs(trial, {records.STATUS: "failed"})
                trial.state, trial.datetime_complete = TrialState.FAIL, datetime.now()
            return trial.number

    def stale_workers(self, study_id: int) -> list[str]:
        """Those that hold a trial whose heartbeat stopped more than the grace period ago."""
        return [self.get_trial_user_attrs(trial_id)[records.WORKER] for trial_id in stale_trial_ids(self, study_id)]

    @contextmanager
    def _alone(self, study_id: int) -> Iterator[Rows]:
        with Session(self.engine) as session, session.begin():
            rows = Rows(self, session, study_id)
            rows.lock()
            yield rows
