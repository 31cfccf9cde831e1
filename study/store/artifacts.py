"""Files kept in the study's own database, so that workers share no file system and one backup holds everything."""

import io
import json
import mimetypes
import uuid
from dataclasses import asdict
from typing import BinaryIO

import optuna
from optuna.artifacts import ArtifactMeta, get_all_artifact_meta
from optuna.artifacts.exceptions import ArtifactNotFound
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial
from sqlalchemy import Column, LargeBinary, MetaData, String, Table, select

TABLE = Table(
    "pinnsmith_artifacts",
    MetaData(),
    Column("id", String(64), primary_key=True),
    Column("content", LargeBinary, nullable=False),
)


class TableStore:
    """An Optuna artifact store, which optuna-dashboard takes too."""

    def __init__(self, storage: RDBStorage) -> None:
        self.engine = storage.engine

    def open_reader(self, artifact_id: str) -> BinaryIO:
        with self.engine.connect() as connection:
            content = connection.scalar(select(TABLE.c.content).where(TABLE.c.id == artifact_id))
        if content is None:
            raise ArtifactNotFound(artifact_id)
        return io.BytesIO(content)

    def write(self, artifact_id: str, content_body: BinaryIO) -> None:
        with self.engine.begin() as connection:
            connection.execute(TABLE.insert().values(id=artifact_id, content=content_body.read()))

    def remove(self, artifact_id: str) -> None:
        with self.engine.begin() as connection:
            connection.execute(TABLE.delete().where(TABLE.c.id == artifact_id))


def new_entry(filename: str) -> tuple[str, str, str]:
    """A fresh artifact id, and the key and value of the system attribute by which Optuna lists it."""
    mimetype = mimetypes.guess_type(filename)[0] or "application/octet-stream"
    meta = ArtifactMeta(str(uuid.uuid4()), filename, mimetype, None)
    return meta.artifact_id, f"artifacts:{meta.artifact_id}", json.dumps(asdict(meta))


def read_artifact(storage: RDBStorage, owner: optuna.Study | FrozenTrial, filename: str) -> bytes | None:
    """A trial's or a study's file by its name, or None where it has none."""
    for meta in get_all_artifact_meta(owner, storage=storage):
        if meta.filename == filename:
            return TableStore(storage).open_reader(meta.artifact_id).read()
    return None
