"""All that pinnsmith uses of Optuna's private API: its tables, and the writes that join a transaction of ours."""

import json
from collections.abc import Mapping
from typing import Any

from optuna.storages import RDBStorage
from optuna.storages._rdb import models
from optuna.trial import TrialState
from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session

StudyRow = models.StudyModel
TrialRow = models.TrialModel
CACHE_CALLS = ("_get_trials", "_set_trial_param", "_get_best_trial_id")
"""The private methods of a storage by which Optuna's cache reads and writes it."""


def stale_trial_ids(storage: RDBStorage, study_id: int) -> list[int]:
    return storage._get_stale_trial_ids(study_id)


class Rows:
    """One study's trials, within one transaction."""

    def __init__(self, storage: RDBStorage, session: Session, study_id: int) -> None:
        self.storage, self.session, self.study_id = storage, session, study_id
        self._trials = select(TrialRow).where(TrialRow.study_id == study_id).order_by(TrialRow.number)

    def lock(self) -> None:
        # A write that changes nothing takes the lock on both databases; SQLite has no FOR UPDATE.
        study = StudyRow
        self.session.execute(update(study).where(study.study_id == self.study_id).values(study_name=study.study_name))

    def count(self) -> int:
        return self.session.scalar(select(func.count()).where(TrialRow.study_id == self.study_id)) or 0

    def first_waiting(self) -> TrialRow | None:
        return self.session.scalar(self._trials.where(TrialRow.state == TrialState.WAITING))

    def running_with(self, key: str, value: str) -> TrialRow | None:
        """The running trial that has this user attribute."""
        attribute = models.TrialUserAttributeModel
        having = self._trials.join(attribute).where(attribute.key == key, attribute.value_json == json.dumps(value))
        return self.session.scalar(having.where(TrialRow.state == TrialState.RUNNING))

    def new(self) -> TrialRow:
        return self.storage._get_prepared_new_trial(self.study_id, None, self.session)

    def beat(self, trial: TrialRow) -> None:
        beat = models.TrialHeartbeatModel.where_trial_id(trial.trial_id, self.session)
        beat = beat or models.TrialHeartbeatModel(trial_id=trial.trial_id)
        beat.heartbeat = func.now()
        self.session.add(beat)

    def user_attrs(self, trial: TrialRow) -> dict[str, Any]:
        return self.storage._build_frozen_trial_from_trial_model(trial).user_attrs

    def set_user_attrs(self, trial: TrialRow, attributes: Mapping[str, Any]) -> None:
        for key, value in attributes.items():
            table = models.TrialUserAttributeModel
            self.storage._set_trial_attr_without_commit(self.session, table, trial.trial_id, key, value)

    def set_system_attr(self, trial: TrialRow, key: str, value: str) -> None:
        table = models.TrialSystemAttributeModel
        self.storage._set_trial_attr_without_commit(self.session, table, trial.trial_id, key, value)

    def set_step(self, trial: TrialRow, step: int, value: float) -> None:
        self.storage._set_trial_intermediate_value_without_commit(self.session, trial.trial_id, step, value)

    def forget_steps(self, trial: TrialRow) -> None:
        steps = models.TrialIntermediateValueModel
        self.session.execute(delete(steps).where(steps.trial_id == trial.trial_id))

    def set_value(self, trial: TrialRow, objective: int, value: float) -> None:
        self.storage._set_trial_value_without_commit(self.session, trial, objective, value)
