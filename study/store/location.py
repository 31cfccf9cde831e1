"""Reads where the studies are stored from what the user typed. No message here repeats it: it may hold a password."""

import os
import re
from contextlib import suppress
from pathlib import Path

import psycopg2
import sqlalchemy
from psycopg2.extensions import make_dsn, parse_dsn
from sqlalchemy.engine import URL

from solvers.errors import InputError

DEFAULT_FILE = "pinnsmith.db"
_DRIVER = "postgresql+psycopg2"
_FORMS = "Give a file name, sqlite:///FILE, postgresql://USER:PASSWORD@HOST/DATABASE or 'host=HOST dbname=DATABASE'."
_ESCAPES = "In a URL's password, write @ as %40 and & as %26. Options follow a ? and are those of libpq."
_SECRET_OPTION = re.compile(r"password|secret|_key$")
_CREDENTIALS = re.compile(r"(pass(word|wd)?|pwd|secret)\W*[=:]|:.*@", re.IGNORECASE | re.DOTALL)
_FILE_OPTIONS = ("sslrootcert", "sslcert", "sslkey", "sslcrl", "sslcrldir", "passfile")
_SQLITE_SUFFIXES = (".db", ".sqlite", ".sqlite3")


def resolve_url(url: str | Path | None) -> URL:
    """The storage as typed, else PINNSMITH_STORAGE, else the default file; with its driver and absolute paths."""
    text = str(url or os.environ.get("PINNSMITH_STORAGE") or DEFAULT_FILE).strip()
    if re.match(r"\w+\s*=", text):
        with suppress(psycopg2.ProgrammingError, ValueError):
            return _postgres(URL.create(_DRIVER, query=parse_dsn(text)))
    if "://" not in text:
        return _sqlite(text, surely_a_file=isinstance(url, Path))
    try:
        parsed = sqlalchemy.make_url(text)
    except (sqlalchemy.exc.ArgumentError, ValueError):
        raise InputError("the URL cannot be read", key="storage", hint=_FORMS) from None
    backend = parsed.get_backend_name().lower()
    if backend == "sqlite":
        return _sqlite(parsed.database or "", surely_a_file=True)
    if backend not in ("postgres", "postgresql"):
        raise _neither()
    if parsed.password and _cut_at_a_stray_sign(text, parsed):
        raise InputError("it is unclear where the password ends", key="storage", hint=_ESCAPES)
    return _postgres(parsed.set(drivername=_DRIVER))


def shown(url: URL) -> str:
    """The location without its secrets, fit for messages."""
    if is_sqlite(url):
        return str(url.database)
    query = {key: value for key, value in url.query.items() if not _SECRET_OPTION.search(key)}
    return URL.create("postgresql", url.username, None, url.host, url.port, url.database, query).render_as_string()


def has_secret(url: URL) -> bool:
    return bool(url.password) or any(map(_SECRET_OPTION.search, url.query))


def is_sqlite(url: URL) -> bool:
    return url.get_backend_name() == "sqlite"


def _cut_at_a_stray_sign(text: str, parsed: URL) -> bool:
    """The parser ends a password at the first @, and would take the rest of it for the host."""
    password, _, rest = text.split(":", 2)[2].partition("@")
    return bool(_CREDENTIALS.search(password)) or rest.count("@") > str(list(parsed.query.values())).count("@")


def _neither() -> InputError:
    return InputError("this is neither a SQLite file nor PostgreSQL", key="storage", hint=_FORMS)


def _sqlite(name: str, surely_a_file: bool) -> URL:
    """Some other tool's connection string must not become the name of a file."""
    if name in ("", ":memory:") or "\0" in name:
        raise _neither()
    path = Path(os.path.realpath(os.path.expanduser(name)))
    existing = next(each for each in (path, *path.parents) if os.path.exists(each))
    new = str(path.relative_to(existing))
    plain = surely_a_file or path.suffix.lower() in _SQLITE_SUFFIXES or not re.search("[=:@]", new)
    if not plain or _CREDENTIALS.search(new):
        raise _neither()
    return URL.create("sqlite", database=str(path))


def _postgres(url: URL) -> URL:
    options = dict(url.query)
    try:
        make_dsn("", **options)
    except (psycopg2.ProgrammingError, TypeError, ValueError):
        raise InputError("libpq does not know one of the options", key="storage", hint=_ESCAPES) from None
    for option, part in (("user", "username"), ("password", "password"), ("dbname", "database")):
        if option in options:
            url = url.set(**{part: options.pop(option)})  # type: ignore[arg-type]
    # Several hosts, and a socket's folder, have no place in a URL but among the options.
    if re.fullmatch(r"[\w.-]+", str(options.get("host", ""))) and re.fullmatch("[0-9]*", str(options.get("port", ""))):
        port = options.pop("port", None)
        url = url.set(host=str(options.pop("host")), port=int(str(port)) if port else None)
    public = [url.username, url.host, url.database, *(v for k, v in options.items() if not _SECRET_OPTION.search(k))]
    places = f"{url.host}{url.database}{options.get('host')}"
    if any(_CREDENTIALS.search(str(part)) for part in public) or "@" in places or ":" in (url.username or ""):
        raise InputError("a password seems to be out of its place", key="storage", hint=_ESCAPES)
    # Workers have another working directory and another home.
    for option in _FILE_OPTIONS:
        if options.get(option, "") not in ("", "system"):
            options[option] = os.path.abspath(os.path.expanduser(str(options[option])))
    return url.set(query=options)
