"""Two things that Optuna's storage cannot do: rename a study, and tell it from an earlier one that had its id."""

from typing import NamedTuple

from optuna.storages import RDBStorage
from sqlalchemy import func, select, update

from study.store.optuna_private import StudyRow, TrialRow


class Stamp(NamedTuple):
    name: str
    began: str
    """When its first trial finished. Empty until then."""


def stamp_of(storage: RDBStorage, study_id: int) -> Stamp | None:
    began = (
        select(func.min(TrialRow.__table__.c.datetime_complete)).where(TrialRow.study_id == study_id).scalar_subquery()
    )
    with storage.engine.connect() as connection:
        row = connection.execute(select(StudyRow.study_name, began).where(StudyRow.study_id == study_id)).first()
    return None if row is None else Stamp(row[0], str(row[1] or ""))


def rename_study(storage: RDBStorage, study_id: int, name: str) -> None:
    with storage.engine.begin() as connection:
        connection.execute(update(StudyRow).where(StudyRow.study_id == study_id).values(study_name=name))
