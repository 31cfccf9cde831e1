import itertools
import subprocess
import sys
from contextlib import suppress

import optuna
import pytest

from solvers.errors import InputError
from study.store.location import has_secret, resolve_url, shown
from study.store.storage import open_storage
from tests.support.postgres import free_port

SPELLINGS = [
    "host=127.0.0.1 port={port} user=me password={secret} dbname=db",
    "password = '{secret}' host = 127.0.0.1 port = {port}",
    "host=127.0.0.1 port={port} user= password={secret}",
    "host=127.0.0.1,127.0.0.1 port={port} password={secret} sslpassword={secret}",
    "host=127.0.0.1 port={port} dbname=postgresql://me:{secret}@127.0.0.1/db",
    "host=127.0.0.1 port={port} passwrd={secret}",
    "'host=127.0.0.1 port={port} password={secret}'",
    "Host=127.0.0.1;Port={port};Username=me;Password={secret};Database=my.db",
    "host=127.0.0.1;port={port};password={secret}",
    "Driver=PostgreSQL;Server=127.0.0.1;Uid=me;Pwd={secret}",
    '{{"host": "127.0.0.1", "password": "{secret}"}}',
    "127.0.0.1:{port}:db:me:{secret}",
    "me:{secret}@127.0.0.1:{port}/my.db",
    "me/{secret}@127.0.0.1:{port}/db",
    "postgresql://me:{secret}@127.0.0.1:{port}/db",
    "postgresql://me:{secret}@127.0.0.1:port/db",
    "postgresql://me%3A{secret}@127.0.0.1:{port}/db",
    "postgresql:/me:{secret}@127.0.0.1/db",
    "postgresql//me:{secret}@127.0.0.1/db",
    '"postgresql://me:{secret}@127.0.0.1:{port}/db"',
    "DATABASE_URL=postgresql://me:{secret}@127.0.0.1:{port}/db",
    "postgresql://me@127.0.0.1:{port}/db?password={secret}",
    "postgresql://127.0.0.1:{port}/db?user=me&password={secret}",
    "postgresql://me@127.0.0.1:{port}/db?PASSWORD={secret}",
    "postgresql://me@127.0.0.1:{port}/db?sslpassword={secret}",
    "postgresql://me@127.0.0.1:{port}/db?sslmode=require;password={secret}",
    "postgresql://me@127.0.0.1:{port}/db&password={secret}",
    "postgresql://me@127.0.0.1:{port}/db password={secret}",
    "jdbc:postgresql://127.0.0.1:{port}/db?password={secret}",
    "mysql://me:{secret}@127.0.0.1/db",
    "sqlite:///host=127.0.0.1 password={secret}",
]
SECRETS = ["hunter2", *(f"hunter2{mark}hunter3" for mark in "@/:?&#=' %"), "hunter2&hunter3=x"]
SECRETS += ["hunter2@hunter3?x=y", "hunter2@hunter3?x", "hunter2@hunter3/x"]


def test_no_spelling_of_a_storage_shows_its_password_or_makes_a_file(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    port = free_port()
    for spelling, secret in itertools.product(SPELLINGS, SECRETS):
        text = spelling.format(port=port, secret=secret)
        with suppress(InputError):
            url = resolve_url(text)
            assert "hunter" not in shown(url) and has_secret(url), text
            assert shown(url).count("127.0.0.1") and url.host in (None, "127.0.0.1"), text
        with pytest.raises(InputError) as caught:
            open_storage(text, create=True)
        assert "hunter" not in str(caught.value), text
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("words", [["--storage", "host=db", "password=hunter2"], ["postgresql://me:hunter2@db/x"]])
def test_a_storage_without_its_quotes_or_its_option_is_not_echoed(words):
    ran = subprocess.run([sys.executable, "-m", "pinnsmith", "studies", *words], capture_output=True, text=True)
    assert ran.returncode == 2 and "in quotes" in ran.stderr and "hunter2" not in ran.stderr


def test_each_spelling_of_postgresql_opens_the_same_database(postgres, postgres_url):
    optuna.create_study(storage=open_storage(postgres_url, create=True), study_name="one")
    name = postgres_url.rpartition("/")[2]
    role, password = f"{name}_reader", "a b@c/{d}%'"
    postgres.query(f"CREATE ROLE {role} LOGIN PASSWORD $${password}$$ IN ROLE pg_read_all_data")
    login = f"port={postgres.port} dbname={name} user={role} password='a b@c/{{d}}%\\''"
    for text in (
        postgres_url.replace("postgresql:", "postgres:"),
        f"host=127.0.0.1 {login}",
        f"host={postgres.folder} {login}",
        f"host=127.0.0.1,127.0.0.1 {login}".replace("port=", f"port={free_port()},"),
    ):
        assert optuna.get_all_study_names(open_storage(text)) == ["one"]
    assert shown(resolve_url(f"host=127.0.0.1 {login}")) == f"postgresql://{role}@127.0.0.1:{postgres.port}/{name}"


def test_the_option_wins_over_the_variable_and_that_over_the_default(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert shown(resolve_url(None)) == str(tmp_path / "pinnsmith.db")
    monkeypatch.setenv("PINNSMITH_STORAGE", "sqlite:///variable.db")
    assert shown(resolve_url(None)) == str(tmp_path / "variable.db")
    assert shown(resolve_url("option.db")) == str(tmp_path / "option.db")


@pytest.mark.parametrize("name", ["lr=0.1.db", "seed=1/study", "run 12:30.sqlite", "me@home.db", "passwords.db"])
def test_a_file_name_that_looks_a_little_like_a_connection_string_stays_a_file(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "seed=1").mkdir()
    assert shown(resolve_url(name)) == str(tmp_path / name)


def test_certificates_are_found_from_any_directory(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for text in "postgresql://db/x?sslrootcert=ca.pem&sslkey=keys/me.key", "sslrootcert=ca.pem sslkey=keys/me.key":
        assert resolve_url(text).query == {"sslrootcert": f"{tmp_path}/ca.pem", "sslkey": f"{tmp_path}/keys/me.key"}
    assert resolve_url("postgresql://db/x?sslrootcert=system").query == {"sslrootcert": "system"}
