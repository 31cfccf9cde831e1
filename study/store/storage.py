"""Opens the database that holds the studies: PostgreSQL or SQLite. Loads neither torch nor Ray."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from filelock import FileLock
from optuna.storages import RDBStorage
from sqlalchemy.engine import URL, Engine
from sqlalchemy.pool import NullPool

from solvers.errors import InputError
from study.store import artifacts
from study.store.location import is_sqlite, resolve_url, shown
from study.store.records import settings_of

_SET_UP_LOCK = int.from_bytes(b"pinn")
_NOTICE_OUTAGES = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}


def storage_arguments(url: URL) -> dict[str, Any]:
    """What RDBStorage needs to keep one connection, and to notice soon when the server or the network has gone."""
    engine: dict[str, Any] = {"pool_size": 1, "max_overflow": 8, "pool_pre_ping": True}
    if not is_sqlite(url):
        given = {*url.query, *(["connect_timeout"] if "PGCONNECT_TIMEOUT" in os.environ else [])}
        engine["connect_args"] = {key: value for key, value in _NOTICE_OUTAGES.items() if key not in given}
    elif (path := Path(str(url.database))).is_file() and not os.access(path.parent, os.W_OK):
        engine = {"creator": partial(_connect_read_only, path), "poolclass": NullPool}
    else:
        engine["connect_args"] = {"timeout": 60}
    # Optuna passes the URL through str.format.
    text = url.render_as_string(hide_password=False).replace("{", "{{").replace("}", "}}")
    return {"url": text, "engine_kwargs": engine | {"hide_parameters": True}}


def _connect_read_only(path: Path) -> sqlite3.Connection:
    """A reader cannot create SQLite's log here. While no writer has one, the file holds everything and stands still."""
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    return sqlite3.connect(f"{path.as_uri()}?{mode}", timeout=60, uri=True, check_same_thread=False)


def limit_idle_locks(engine: Engine, seconds: int) -> None:
    """Have PostgreSQL drop a frozen or cut-off client that holds a lock.

    It is set for each transaction, since behind PgBouncer a session's setting would pass to other clients.
    """
    if not is_sqlite(engine.url):
        limit = f"SET LOCAL idle_in_transaction_session_timeout = '{seconds:d}s'"
        sqlalchemy.event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(limit))


def open_storage(url: str | Path | URL | None = None, create: bool = False) -> RDBStorage:
    """Connect, or say at once why not. Only `create` writes anything: the tables, where they are missing."""
    url = url if isinstance(url, URL) else resolve_url(url)
    nothing = InputError("no study is stored here", shown(url), hint="Run `pinnsmith search` first, or give --storage.")
    if is_sqlite(url) and not create and not os.path.exists(str(url.database)):
        raise nothing
    arguments = storage_arguments(url)
    try:
        engine = sqlalchemy.create_engine(url, **arguments["engine_kwargs"])
    except sqlalchemy.exc.ArgumentError:
        raise InputError("the hosts and ports cannot be read", key="storage") from None
    try:
        if create:
            return _with_tables(engine, arguments)
        if not sqlalchemy.inspect(engine).has_table("version_info"):
            raise nothing
        return RDBStorage(**arguments, skip_table_creation=True)
    except (sqlalchemy.exc.DBAPIError, OSError) as error:
        hint = "Check the path, and its permissions." if is_sqlite(url) else "Check that the server runs, and the URL."
        raise InputError(f"cannot open the database: {cause_of(error)}", shown(url), hint=hint) from None
    except RuntimeError as error:  # Optuna's refusal of another version's tables
        raise InputError(str(error), shown(url)) from None
    finally:
        engine.dispose()


def _with_tables(engine: Engine, arguments: dict[str, Any]) -> RDBStorage:
    with exclusive(engine):
        if is_sqlite(engine.url):
            with engine.connect() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        artifacts.TABLE.create(engine, checkfirst=True)
        return RDBStorage(**arguments)


@contextmanager
def exclusive(engine: Engine) -> Iterator[None]:
    """Keep other processes out while tables or a study are being created."""
    if is_sqlite(engine.url):
        with FileLock(f"{engine.url.database}.lock"):
            yield
    else:
        with engine.begin() as connection:
            connection.execute(sqlalchemy.select(sqlalchemy.func.pg_advisory_xact_lock(_SET_UP_LOCK)))
            yield


def cause_of(error: BaseException) -> str:
    """The driver's own first line, without the statement and its parameters."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def find_study(storage: RDBStorage, name: str | None = None) -> optuna.Study:
    """The study of that name, or the only one. It may be another program's."""
    names, place = optuna.get_all_study_names(storage), shown(storage.engine.url)
    if not names:
        raise InputError("no study is stored here", place, hint="Run `pinnsmith search` first.")
    if name not in names and (name is not None or len(names) > 1):
        cause = "several studies are stored here" if name is None else f"no study is named {name!r}"
        raise InputError(cause, place, hint=f"Give --study with one of {', '.join(names)}.")
    study = optuna.load_study(study_name=name or names[0], storage=storage)
    settings_of(study)
    return study
