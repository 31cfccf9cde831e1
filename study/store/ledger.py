"""Who runs which trial. Each change of hands is one transaction, so no trial is lost, run twice or counted twice.

Optuna's own ask and tell take several transactions, and cannot cap the number of trials.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from optuna.storages import RDBStorage
from optuna.storages._rdb import models
from optuna.trial import TrialState
from sqlalchemy import event, func, select, update
from sqlalchemy.engine import URL
from sqlalchemy.orm import Session

from study.store import artifacts, records
from study.store.outage import Patience
from study.store.storage import is_sqlite, storage_arguments

ATTEMPTS = 3
_Trial, _Attribute = models.TrialModel, models.TrialUserAttributeModel
_REPEATED = (
    "get_",
    "set_",
    "_get_trials",
    "_set_trial_param",
    "record_heartbeat",
    "claim",
    "finish",
    "release",
    "stale",
)


class Ledger(RDBStorage):
    """A storage whose calls wait out an outage of up to `outage` seconds. The tables must exist."""

    def __init__(self, url: URL, grace: int, outage: float) -> None:
        self.patience = Patience(url, outage)
        self.patience(super().__init__)(**storage_arguments(url), grace_period=grace, skip_table_creation=True)
        self.heartbeat_interval = max(1, grace // 6)
        if not is_sqlite(url):
            event.listen(self.engine, "connect", self._limit_idle_locks)
            self.engine.dispose()
        for name in dir(Ledger):
            if name.startswith(_REPEATED) and not name.endswith("_without_commit"):
                setattr(self, name, self.patience(getattr(self, name)))

    def _limit_idle_locks(self, connection: Any, _: object) -> None:
        """Have the server drop a frozen or cut-off client that holds a lock."""
        connection.cursor().execute("SET idle_in_transaction_session_timeout = %s", (f"{self.grace_period}s",))
        connection.commit()

    def claim(self, study_id: int, worker: str, limit: int) -> int | None:
        """The id of a trial for this worker: one that was lost, or a new one while there are fewer than `limit`."""
        with self._alone(study_id) as session:
            trials = select(_Trial).where(_Trial.study_id == study_id).order_by(_Trial.number)
            trial = self._held(session, study_id, worker) or session.scalar(
                trials.where(_Trial.state == TrialState.WAITING)
            )
            if trial is None:
                if (session.scalar(select(func.count()).where(_Trial.study_id == study_id)) or 0) >= limit:
                    return None
                trial = self._get_prepared_new_trial(study_id, None, session)
            trial.state, trial.datetime_start = TrialState.RUNNING, datetime.now()
            self._note(session, trial, {records.WORKER: worker})
            beat = models.TrialHeartbeatModel.where_trial_id(trial.trial_id, session)
            beat = beat or models.TrialHeartbeatModel(trial_id=trial.trial_id)
            beat.heartbeat = func.now()
            session.add(beat)
            return trial.trial_id

    def finish(
        self,
        study_id: int,
        worker: str,
        state: TrialState,
        value: float,
        steps: Mapping[int, float],
        attributes: Mapping[str, Any],
        files: Mapping[str, bytes],
    ) -> None:
        """Store the whole result of the worker's trial, unless the trial has been given to another meanwhile."""
        with self._alone(study_id) as session:
            if (trial := self._held(session, study_id, worker)) is None:
                return
            self._note(session, trial, attributes)
            for filename, content in files.items():
                artifact_id, key, entry = artifacts.new_entry(filename)
                session.execute(artifacts.TABLE.insert().values(id=artifact_id, content=content))
                self._set_trial_attr_without_commit(
                    session, models.TrialSystemAttributeModel, trial.trial_id, key, entry
                )
            for step, reached in steps.items():
                self._set_trial_intermediate_value_without_commit(session, trial.trial_id, step, reached)
            self._set_trial_value_without_commit(session, trial, 0, value)
            trial.state, trial.datetime_complete = state, datetime.now()

    def release(self, study_id: int, worker: str, setback: str | None = None) -> int | None:
        """Put the worker's trial, if it holds one, back in the queue and return its number.

        A setback uses up one of the trial's attempts; after the last, the trial fails.
        """
        with self._alone(study_id) as session:
            if (trial := self._held(session, study_id, worker)) is None:
                return None
            setbacks = self._build_frozen_trial_from_trial_model(trial).user_attrs.get(records.SETBACKS, [])
            if setback is not None:
                setbacks.append(setback)
                self._note(session, trial, {records.SETBACKS: setbacks})
            if len(setbacks) < ATTEMPTS:
                trial.state = TrialState.WAITING
            else:
                self._note(session, trial, {records.STATUS: "failed"})
                trial.state, trial.datetime_complete = TrialState.FAIL, datetime.now()
            return trial.number

    def stale_workers(self, study_id: int) -> list[str]:
        """Those that hold a trial whose heartbeat stopped more than the grace period ago."""
        return [self.get_trial_user_attrs(trial_id)[records.WORKER] for trial_id in self._get_stale_trial_ids(study_id)]

    @contextmanager
    def _alone(self, study_id: int) -> Iterator[Session]:
        with Session(self.engine) as session, session.begin():
            # A write that changes nothing takes the lock on both databases; SQLite has no FOR UPDATE.
            study = models.StudyModel
            session.execute(update(study).where(study.study_id == study_id).values(study_name=study.study_name))
            yield session

    def _held(self, session: Session, study_id: int, worker: str) -> models.TrialModel | None:
        mine = select(_Trial).join(_Attribute).where(_Attribute.key == records.WORKER)
        running = mine.where(_Trial.study_id == study_id, _Trial.state == TrialState.RUNNING)
        return session.scalar(running.where(_Attribute.value_json == json.dumps(worker)))

    def _note(self, session: Session, trial: models.TrialModel, attributes: Mapping[str, Any]) -> None:
        for key, value in attributes.items():
            self._set_trial_attr_without_commit(session, _Attribute, trial.trial_id, key, value)
