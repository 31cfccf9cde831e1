import json
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import optuna
import pytest
import sqlalchemy

from dashboards.server import dashboard_app, listen
from pinnsmith.commands.dashboard import dashboard
from pinnsmith.pages.dashboard import StudyViews
from solvers.errors import InputError
from study.store.artifacts import TableStore
from study.store.storage import open_storage
from tests.support.studies import foreign_study, our_study, trained


@contextmanager
def serving(url, writable=False):
    storage = open_storage(url)
    views = StudyViews(storage)
    with listen(dashboard_app(views.cached, TableStore(storage), views, writable, True), "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def ask(address, method="GET", body=None, **headers):
    data = None if body is None else json.dumps(body).encode()
    try:
        answer = urlopen(Request(address, data, {"Content-Type": "application/json"} | headers, method=method))
    except HTTPError as refusal:
        answer = refusal
    return answer.status, answer.read()


def test_a_browser_sees_importances_and_each_trials_plots_under_a_role_that_can_only_read(postgres_url, page):
    study = our_study(postgres_url, 14, model=trained("burgers").model.to_bytes())
    reader = sqlalchemy.make_url(postgres_url).set(username="reader", password="s3cret-word")
    with open_storage(postgres_url).engine.begin() as connection:
        connection.exec_driver_sql("CREATE ROLE reader LOGIN PASSWORD 's3cret-word' IN ROLE pg_read_all_data")
    command = [sys.executable, "-m", "pinnsmith", "dashboard", "--port", "0"]
    command += ["--storage", reader.render_as_string(hide_password=False)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            assert address.startswith("http://127.0.0.1:")
            page.goto(f"{address}report/1")
            assert page.locator("img").count() == 5
            page.goto(address)
            page.get_by_text("1. ours").click()
            page.get_by_role("link", name="Note").click()
            page.get_by_role("columnheader", name="main effect").wait_for()
            assert page.get_by_role("cell", name="weight_ratio").count() >= 1
            page.goto(f"{address}dashboard/studies/1/trials?numbers={study.best_trial.number}")
            for name in "training", "solution", "residual":
                page.wait_for_function(f"() => document.querySelector('img[alt={name}]')?.naturalWidth > 0")
        finally:
            server.terminate()
        said = server.stdout.read()
    assert "read-only" in said
    assert "s3cret-word" not in said
    assert "Traceback" not in said


def test_nothing_can_be_changed_unless_it_was_asked_for(sqlite_url):
    our_study(sqlite_url, 2)
    with serving(sqlite_url) as address:
        for method, path in ("DELETE", "studies/1"), ("POST", "studies/1/rename"), ("PUT", "studies/1/note"):
            status, body = ask(f"{address}/api/{path}", method, {"study_name": "other", "version": 1, "body": "x"})
            assert (status, b"--writable" in body) == (403, True)
    assert optuna.get_all_study_names(sqlite_url) == ["ours"]
    with serving(sqlite_url, writable=True) as address:
        assert ask(f"{address}/api/studies/1", "DELETE", {}, Origin="http://elsewhere.invalid")[0] == 403
        assert ask(f"{address}/api/studies/1", "DELETE", {}, Origin=address)[0] == 204
    assert optuna.get_all_study_names(sqlite_url) == []


def test_a_users_note_is_kept_and_ours_is_not_doubled(sqlite_url):
    our_study(sqlite_url, 2)
    with serving(sqlite_url, writable=True) as address:

        def note():
            return json.loads(ask(f"{address}/api/studies/1")[1])["note"]["body"]

        shown = note()
        assert "Too few trials" in shown
        assert ask(f"{address}/api/studies/1/note", "PUT", {"version": 1, "body": f"Mine.{shown}"})[0] == 204
        assert note() == f"Mine.{shown}"


def test_it_answers_only_to_local_names_and_says_what_is_not_there(sqlite_url):
    open_storage(sqlite_url, create=True)
    with serving(sqlite_url) as address:
        hosts = {"localhost:9": 200, "[::1]:9": 200, "[::1]": 200, "127.0.0.1": 200, "elsewhere.invalid:9": 403}
        assert {host: ask(f"{address}/api/studies", Host=host)[0] for host in hosts} == hosts
        for path in "api/studies/1", "report/1", "pictures/1/1/training.png":
            assert ask(f"{address}/{path}")[0] == 404


def test_another_programs_study_with_two_objectives_is_shown_as_it_grows(sqlite_url):
    def objective(trial):
        return trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)

    study = foreign_study(objective, 2, storage=sqlite_url, directions=["minimize", "maximize"])
    with serving(sqlite_url) as address:
        assert ask(f"{address}/api/studies/1")[1].count(b"Too few trials") == 2
        assert ask(f"{address}/pictures/1/1/solution.png")[0] == 404
        study.optimize(objective, n_trials=1)
        assert ask(f"{address}/report/1")[1].count(b"3 complete") == 2


def test_a_missing_database_and_a_taken_port_are_named(sqlite_url):
    with pytest.raises(InputError, match="no study is stored here"):
        dashboard(sqlite_url)
    open_storage(sqlite_url, create=True)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match=r"in use.*--port"):
        dashboard(sqlite_url, port=taken.getsockname()[1])
