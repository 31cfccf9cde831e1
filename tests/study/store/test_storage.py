import io
import os
import subprocess
import sys

import optuna
import pytest
from optuna.artifacts.exceptions import ArtifactNotFound

from solvers.errors import InputError
from solvers.problem.problem import Source
from study.identity import fingerprint
from study.store.artifacts import TableStore
from study.store.storage import find_study, limit_idle_locks, open_storage
from tests.support.harness import ROOT


def test_an_odd_path_is_taken_as_it_is(tmp_path):
    path = tmp_path / "my {runs} 100%?.db"
    optuna.create_study(storage=open_storage(path, create=True), study_name="one")
    assert path.exists() and find_study(open_storage(path)).study_name == "one"


def test_a_timeout_in_the_url_is_kept_and_the_others_are_ours(postgres_url):
    storage = open_storage(f"{postgres_url}?connect_timeout=42", create=True)
    with storage.engine.connect() as connection:
        used = connection.connection.get_dsn_parameters()
    assert (used["connect_timeout"], used["keepalives_idle"]) == ("42", "10")


def test_the_limit_on_idle_locks_ends_with_each_transaction(postgres_url):
    """PgBouncer hands the session to another client then."""
    engine, ask = open_storage(postgres_url, create=True).engine, "SHOW idle_in_transaction_session_timeout"
    limit_idle_locks(engine, 7)
    for _ in range(2):
        with engine.connect() as connection:
            assert connection.exec_driver_sql(ask).scalar() == "7s"
            connection.commit()
            cursor = connection.connection.cursor()
            cursor.execute(ask)
            assert cursor.fetchone() == ("0",)


def test_a_study_opens_in_a_read_only_directory_finished_or_running(tmp_path):
    paths = [tmp_path / "my {runs} 100%?.db", tmp_path / "running.db"]
    finished, running = (open_storage(path, create=True) for path in paths)
    for storage in finished, running:
        optuna.create_study(storage=storage).optimize(lambda trial: 1.0, n_trials=2)
    finished.engine.dispose()
    before = sorted(tmp_path.iterdir())
    for path in before:
        path.chmod(0o444)
    tmp_path.chmod(0o555)
    obedient = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    program = (
        "import sys; from study.store.storage import find_study, open_storage\n"
        "print([len(find_study(open_storage(path)).trials) for path in sys.argv[1:]])"
    )
    ran = subprocess.run([*obedient, sys.executable, "-c", program, *paths], cwd=ROOT, capture_output=True, text=True)
    tmp_path.chmod(0o755)
    assert ran.stdout == "[2, 2]\n", ran.stderr
    assert sorted(tmp_path.iterdir()) == before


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
