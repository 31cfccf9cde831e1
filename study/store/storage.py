"""Opens the database that holds the studies: PostgreSQL or SQLite. Loads neither torch nor Ray."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
import sqlalchemy
from filelock import FileLock
from optuna.storages import RDBStorage
from sqlalchemy.engine import URL, Engine

from solvers.errors import InputError
from study.store import artifacts
from study.store.records import settings_of

DEFAULT_FILE = "pinnsmith.db"
_URL_HINT = "Give a file name, sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE."
_SET_UP_LOCK = int.from_bytes(b"pinn")


def resolve_url(url: str | Path | None) -> URL:
    """The URL as typed, else PINNSMITH_STORAGE, else the default file; made absolute and given its driver."""
    text = str(url or os.environ.get("PINNSMITH_STORAGE") or DEFAULT_FILE).strip()
    try:
        typed = "://" in text or "@" in text.partition(":")[2]
        parsed = sqlalchemy.make_url(text) if typed else URL.create("sqlite", database=text)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        # The text is not repeated, since it may hold a password.
        raise InputError("the URL cannot be read", key="storage", hint=_URL_HINT) from None
    backend = parsed.get_backend_name().lower()
    if backend in ("postgres", "postgresql"):
        if "@" in f"{parsed.host}{parsed.database}":
            raise InputError("the URL holds more than one @", key="storage", hint="In a password, write @ as %40.")
        return parsed.set(drivername="postgresql+psycopg2")
    if backend != "sqlite" or parsed.database in (None, "", ":memory:"):
        raise InputError("this is neither a SQLite file nor PostgreSQL", key="storage", hint=_URL_HINT)
    return URL.create("sqlite", database=str(Path(str(parsed.database)).expanduser().resolve()))


def shown(url: URL) -> str:
    """The location without its password, fit for messages."""
    if is_sqlite(url):
        return str(url.database)
    query = {key: value for key, value in url.query.items() if "password" not in key}
    return URL.create("postgresql", url.username, None, url.host, url.port, url.database, query).render_as_string()


def is_sqlite(url: URL) -> bool:
    return url.get_backend_name() == "sqlite"


def storage_arguments(url: URL) -> dict[str, Any]:
    """What RDBStorage needs to keep one connection, and to notice soon when the server or the network has gone."""
    connect: dict[str, Any] = {"timeout": 60}
    if not is_sqlite(url):
        connect = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
    engine = {"pool_size": 1, "max_overflow": 8, "pool_pre_ping": True, "hide_parameters": True}
    # Optuna passes the URL through str.format.
    text = url.render_as_string(hide_password=False).replace("{", "{{").replace("}", "}}")
    return {"url": text, "engine_kwargs": engine | {"connect_args": connect}}


def open_storage(url: str | Path | URL | None = None, create: bool = False) -> RDBStorage:
    """Connect, or say at once why not. Only `create` writes anything: the tables, where they are missing."""
    url = url if isinstance(url, URL) else resolve_url(url)
    nothing = InputError("no study is stored here", shown(url), hint="Run `pinnsmith search` first, or give --storage.")
    if is_sqlite(url) and not create and not Path(str(url.database)).exists():
        raise nothing
    arguments = storage_arguments(url)
    engine = sqlalchemy.create_engine(url, **arguments["engine_kwargs"])
    try:
        if create:
            return _with_tables(engine, arguments)
        if not sqlalchemy.inspect(engine).has_table("version_info"):
            raise nothing
        return RDBStorage(**arguments, skip_table_creation=True)
    except (sqlalchemy.exc.DBAPIError, OSError) as error:
        hint = "Check the path." if is_sqlite(url) else "Check that the server runs, and the URL."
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
