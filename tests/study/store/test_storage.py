import io

import optuna
import pytest
from optuna.artifacts.exceptions import ArtifactNotFound

from solvers.errors import InputError
from solvers.problem.problem import Source
from study.identity import fingerprint
from study.store.artifacts import TableStore
from study.store.storage import find_study, open_storage, resolve_url, shown
from tests.support.postgres import free_port


def test_the_option_wins_over_the_variable_and_that_over_the_default(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert shown(resolve_url(None)) == str(tmp_path / "pinnsmith.db")
    monkeypatch.setenv("PINNSMITH_STORAGE", "sqlite:///variable.db")
    assert shown(resolve_url(None)) == str(tmp_path / "variable.db")
    assert shown(resolve_url("option.db")) == str(tmp_path / "option.db")


def test_both_spellings_of_postgresql_work(postgres_url):
    open_storage(postgres_url, create=True)
    assert optuna.get_all_study_names(open_storage(postgres_url.replace("postgresql:", "postgres:"))) == []


def test_an_odd_path_is_taken_as_it_is(tmp_path):
    path = tmp_path / "my {runs} 100%?.db"
    optuna.create_study(storage=open_storage(path, create=True), study_name="one")
    assert path.exists() and find_study(open_storage(path)).study_name == "one"


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:hunter2@127.0.0.1:{port}/db",
        "postgresql://me@127.0.0.1:{port}/db?password=hunter2",
        "postgresql://me:x@hunter2@127.0.0.1:{port}/db",
        "postgresql://me:hunter2@127.0.0.1:port/db",
        "postgresql:/me:hunter2@127.0.0.1/db",
        "mysql://me:hunter2@127.0.0.1/db",
        "sqlite://",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InputError) as caught:
        open_storage(url.format(port=free_port()), create=True)
    assert "hunter2" not in str(caught.value)


def test_reading_creates_nothing(storage_url, tmp_path):
    for _ in range(2):
        with pytest.raises(InputError, match="no study is stored"):
            open_storage(storage_url)
    assert not list(tmp_path.iterdir())


def test_a_file_that_is_no_database_is_left_alone(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("my notes " * 100)
    with pytest.raises(InputError, match="not a database"):
        open_storage(path, create=True)
    assert path.read_text() == "my notes " * 100


def test_a_study_must_be_named_where_there_are_several(sqlite_url):
    storage = open_storage(sqlite_url, create=True)
    for name in ("one", "two"):
        optuna.create_study(storage=storage, study_name=name)
    for name in (None, "three"):
        with pytest.raises(InputError, match="one, two"):
            find_study(storage, name)


def test_the_artifact_store_keeps_optunas_protocol(storage_url):
    store = TableStore(open_storage(storage_url, create=True))
    store.write("id", io.BytesIO(bytes(range(256))))
    assert store.open_reader("id").read() == bytes(range(256))
    store.remove("id")
    with pytest.raises(ArtifactNotFound):
        store.open_reader("id")


def test_a_fingerprint_follows_the_meaning_of_the_files():
    plain = fingerprint(Source("a", "nu = 1\n", {"d.csv": "x,u\n0,1\n"}))
    assert plain == fingerprint(Source("b", "# a note\r\nnu   = 1\r\n", {"d.csv": "x,u\r\n0,1\r\n\r\n"}))
    assert plain != fingerprint(Source("a", "nu = 2\n", {"d.csv": "x,u\n0,1\n"}))
    assert plain != fingerprint(Source("a", "nu = 1\n", {"d.csv": "x,u\n0,2\n"}))
