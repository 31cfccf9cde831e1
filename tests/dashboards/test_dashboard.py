import json
import re
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import optuna
import pytest
import sqlalchemy
from optuna.trial import TrialState

from dashboards.server import Access, Dashboard, listen
from pinnsmith.commands.dashboard import dashboard
from pinnsmith.pages.dashboard import StudyViews
from solvers.errors import InputError
from study.built_in_spaces import SPACES
from study.identity import ensure_study
from study.report.summary import summarise
from study.store.records import CodeSettings, Settings
from study.store.storage import open_storage
from tests.support import own_code
from tests.support.studies import confirm, foreign_study, our_study, trained


@contextmanager
def serving(url, **access):
    with listen(Dashboard(partial(StudyViews, open_storage(url)), Access(**access)), "127.0.0.1", 0) as server:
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


def shows(page, text):
    page.get_by_text(text).first.wait_for()


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def overflows(page, selector):
    return page.eval_on_selector_all(selector, "all => all.some(each => each.scrollWidth > each.clientWidth + 1)")


def write_note(page, text):
    page.get_by_test_id("EditIcon").click()
    editor = page.locator("textarea").first
    editor.fill(editor.input_value() + text)
    press(page, "Save")


def rename(page, name):
    press(page, "rename study")
    page.get_by_label("Study name").fill(name)
    page.get_by_role("dialog").get_by_role("button", name="Rename").click()


def read_the_first_screen(page, study):
    summary = summarise(study)
    shares = [f"{each.main.importance:.1%}" for each in summary.analysis.importances]
    page.wait_for_function(f"() => document.querySelectorAll('.bartext').length == {len(shares)}")
    assert page.locator(".bartext").all_text_contents() == shares[::-1]
    assert page.locator("#plot-history .ytitle").text_content() == "log10 error"
    assert page.locator("#graph-intermediate-values .ytitle").text_content() == "log10 error"
    shows(page, f"error = {10**study.best_value:.4g}")
    assert "× pruned" in page.locator("#plot-history .xtitle").text_content()
    marks = page.eval_on_selector_all("#plot-history .point", "all => all.map(mark => mark.style.fill == 'none')")
    assert marks == [trial.state == TrialState.PRUNED for trial in study.trials] and any(marks)
    page.get_by_role("cell", name="10 units of work a trial").wait_for()
    assert not re.search(r'Objective 0|\{"', page.inner_text("body"))
    assert not overflows(page, ".MuiTableContainer-root")
    return shares


def test_what_a_browser_shows_under_a_role_that_can_only_read(postgres_url, page):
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
            assert page.locator("img").count() >= 5
            page.goto(address)
            press(page, "delete study")
            press(page, "Yes")
            shows(page, "Failed to delete study (id=1): This dashboard is read-only")
            rename(page, "other")
            shows(page, "Failed to rename study (id=1): This dashboard is read-only")

            page.get_by_text("1. ours").click()
            shares = read_the_first_screen(page, study)
            page.get_by_role("link", name="Details").click()
            for name in "training", "solution", "residual":
                page.wait_for_function(f"() => document.querySelector('img[alt={name}]')?.naturalWidth > 0")
            assert "curve" not in page.inner_text("body") and not overflows(page, "html")

            page.get_by_role("link", name="Note").click()
            page.get_by_role("cell", name=shares[0], exact=True).first.wait_for()
            press(page, "Dark Mode")
            white = "getComputedStyle(document.querySelector('a[href^=\"/report\"]')).color == 'rgb(255, 255, 255)'"
            page.wait_for_function(f"() => {white}")
            write_note(page, "Mine.")
            shows(page, "Failed: This dashboard is read-only")
            assert page.locator("textarea").first.input_value() == "Mine."
        finally:
            server.terminate()
        said = server.stdout.read()
    assert "read-only" in said and server.returncode == 0
    assert "s3cret-word" not in said
    assert "Traceback" not in said


def two_objectives(trial):
    trial.set_user_attr("losses", list(range(1000)))
    return trial.suggest_float("a", 0, 1), trial.suggest_float("b", 0, 1)


@pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")
def test_changes_in_a_browser_say_how_they_went(sqlite_url, page):
    study = foreign_study(two_objectives, 3, storage=sqlite_url, directions=["minimize", "maximize"])
    study.set_metric_names(["drag", "lift"])
    with serving(sqlite_url, writable=True) as address:
        page.clock.install()
        page.goto(address)
        rename(page, " ")
        shows(page, "A study's name has 1 to 200 printable characters")
        rename(page, "wing")
        shows(page, "Success to rename")
        page.get_by_text("1. wing").click()
        shows(page, f"drag = {study.best_trials[0].values[0]:.4g}, lift = ")
        shows(page, "Too few trials")
        page.get_by_role("link", name="Trials (List)").click()
        shows(page, "losses [0, 1")
        assert not overflows(page, "html")

        page.get_by_role("link", name="Note").click()
        for text in "First.", " Second.":
            write_note(page, text)
            page.locator("textarea").first.wait_for(state="detached")
        shows(page, "First. Second.")
        assert page.get_by_role("link", name="Full report").count() == 1
        assert json.loads(ask(f"{address}/api/studies/1")[1])["note"]["body"] == "First. Second."

        page.get_by_role("link", name="Trials (List)").click()
        shows(page, "Trial 2")
        optuna.delete_study(study_name="wing", storage=sqlite_url)
        foreign_study(lambda trial: 123.456, 1, storage=sqlite_url, study_name="wing")
        page.clock.fast_forward(30_000)
        shows(page, "123.456")
        assert "Trial 2" not in page.inner_text("body")

        page.get_by_test_id("HomeIcon").click()
        press(page, "delete study")
        press(page, "Yes")
        shows(page, "Success to delete")
        assert "Failed" not in page.inner_text("body")
    assert optuna.get_all_study_names(sqlite_url) == []


def test_nothing_can_be_changed_unless_it_was_asked_for(sqlite_url):
    our_study(sqlite_url, 2)
    with serving(sqlite_url) as address:
        for method, path in ("DELETE", "studies/1"), ("POST", "studies/1/rename"), ("PUT", "studies/1/note"):
            status, body = ask(f"{address}/api/{path}", method, {"study_name": "other", "version": 1, "body": "x"})
            assert (status, b"--writable" in body) == (403, True)
    with serving(sqlite_url, writable=True, names=("proxy.invalid",)) as address:
        assert ask(f"{address}/api/studies/1", "DELETE", {}, Origin="http://elsewhere.invalid")[0] == 403
        for name in "", "ours", "a\nb", None:
            assert ask(f"{address}/api/studies", "POST", {"study_name": name, "directions": ["minimize"]})[0] == 400
            assert ask(f"{address}/api/studies/1/rename", "POST", {"study_name": name})[0] == 400
        assert optuna.get_all_study_names(sqlite_url) == ["ours"]
        assert ask(f"{address}/api/studies/1", "DELETE", {}, Origin="https://proxy.invalid")[0] == 200
    assert optuna.get_all_study_names(sqlite_url) == []


@pytest.mark.parametrize(("listens_on", "by_address"), [("127.0.0.1", 403), ("0.0.0.0", 200)])
def test_it_answers_only_to_its_own_names_wherever_it_listens(sqlite_url, listens_on, by_address):
    open_storage(sqlite_url, create=True)
    with serving(sqlite_url, host=listens_on, names=("proxy.invalid",)) as address:
        hosts = dict.fromkeys(["localhost:9", "[::1]:9", "[::1]", "127.0.0.1", "Proxy.invalid:443"], 200)
        hosts |= {"elsewhere.invalid:9": 403, "localhost.invalid": 403, "[": 403, "192.0.2.1:8080": by_address}
        assert {host: ask(f"{address}/api/studies", Host=host)[0] for host in hosts} == hosts
        for path in "api/studies/1", "api/studies/1/param_importances", "report/1", "pictures/1/1/training.png":
            assert ask(f"{address}/{path}")[0] == 404


def test_another_programs_study_with_two_objectives_is_shown_as_it_grows(sqlite_url):
    study = foreign_study(two_objectives, 2, storage=sqlite_url, directions=["minimize", "maximize"])
    with serving(sqlite_url) as address:
        assert detail(address)["objective_names"] == ["objective 0", "objective 1"]
        assert ask(f"{address}/pictures/1/1/solution.png")[0] == 404
        study.optimize(two_objectives, n_trials=1)
        assert ask(f"{address}/report/1")[1].count(b"3 complete") == 2


def detail(address, study=1):
    ask(f"{address}/report/{study}")  # waits for the summary
    return json.loads(ask(f"{address}/api/studies/{study}")[1])


def test_a_study_that_is_made_again_under_the_same_name_and_id_shows_its_own_trials(sqlite_url):
    foreign_study(lambda _: 1.0, 2, storage=sqlite_url, study_name="wing")
    with serving(sqlite_url) as address:
        assert len(detail(address)["trials"]) == 2
        optuna.delete_study(study_name="wing", storage=sqlite_url)
        foreign_study(lambda _: 7.0, 1, storage=sqlite_url, study_name="wing")
        assert [trial["values"] for trial in detail(address)["trials"]] == [[7.0]]


def test_the_best_trial_is_the_winner_of_the_reruns_and_not_the_luckiest(sqlite_url):
    lucky = our_study(sqlite_url, 4).best_trial.number
    confirm(sqlite_url, "ours", lambda trial, _: 1.0 if trial.number == lucky else 1e-3)
    with serving(sqlite_url) as address:
        shown = detail(address)
    (best,), facts = shown["best_trials"], {row["key"]: row["value"] for row in shown["user_attrs"]}
    assert best["number"] != lucky and facts["winner"].startswith(f"trial {best['number']},")


def test_own_functions_and_studies_of_work_or_of_several_problems_are_named_and_drawn(sqlite_url):
    storage, space = open_storage(sqlite_url, create=True), SPACES["hybrid"].as_json()
    ensure_study(storage, "own", CodeSettings("train.py:objective", "", ["maximize"], 0))
    ensure_study(storage, "work", Settings("burgers", "", space, 1.0, 0, "exact", objectives=["error", "work"]))
    optuna.Study("own", storage).optimize(lambda trial: trial.set_user_attr("curve", [1]) or 0.9, n_trials=1)
    optuna.Study("work", storage).optimize(lambda _: (-2, 1), n_trials=1)
    with serving(sqlite_url) as address:
        own, work = detail(address, 1), detail(address, 2)
    assert own["best_trials"][0]["captions"] == ["objective = 0.9"] and own["trials"][0]["user_attrs"]
    assert "train.py:objective" in str(own["user_attrs"]) and "fingerprint" not in str(own["user_attrs"])
    assert work["objective_names"] == ["log10 error", "log10 work"]
    assert work["best_trials"][0]["captions"] == ["error = 0.01", "work = 10"] and "Pareto" in work["note"]["ours"]
    note = StudyViews(storage).trial_note(2, 5, ["my plate.model.safetensors", "rod.model.safetensors"])
    assert "(/pictures/2/5/my%20plate.solution.png)" in note and "## rod" in note


def test_a_network_whose_code_is_not_here_gives_the_reason_in_place_of_its_picture(sqlite_url, tmp_path):
    shutil.copy(own_code.__file__, tmp_path)
    (tmp_path / "recipe.toml").write_text('network = "own_code.py:Net"\npoints = 64')
    our_study(sqlite_url, 1, model=trained("duffing", tmp_path / "recipe.toml").model.to_bytes())
    picture = StudyViews(open_storage(sqlite_url)).trial_picture(1, 1, "solution")
    assert "own_code.py" in picture.draw().texts[0].get_text()


def test_a_missing_database_and_a_taken_port_are_named(sqlite_url):
    with pytest.raises(InputError, match="no study is stored here"):
        dashboard(sqlite_url)
    open_storage(sqlite_url, create=True)
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match=r"in use.*--port"):
        dashboard(sqlite_url, port=taken.getsockname()[1])
