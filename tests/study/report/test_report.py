import csv
import io
import json
import re
import subprocess
import sys

import optuna
import pytest
import sqlalchemy

from solvers.errors import InputError
from study.report.command import Format, report
from study.report.formats import render
from study.report.page import study_page
from study.report.summary import summarise
from study.store.records import leading
from tests.support.studies import confirm, foreign_study, our_study

NASTY = ['=cmd|"/c calc"!A1', "<img src=x onerror=alert(1)>", r"\input{/etc/x} $a_1^2$ 50% & #", "[x](y) *z*\n\x1b[2J"]


def run(*arguments, module="study.report"):
    return subprocess.run(
        [sys.executable, "-X", "importtime", "-m", module, *arguments], capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('report') / 'ours.db'}"
    our_study(url, 30)
    return url


@pytest.fixture(scope="module")
def nasty():
    def objective(trial):
        return sum(trial.suggest_float(name, 0, 1) for name in NASTY) + len(trial.suggest_categorical("c", NASTY)) / 9

    return summarise(foreign_study(objective, 20, study_name=NASTY[1]))


def test_the_module_reports_a_study_without_torch_or_ray(url, tmp_path):
    done = run("--storage", url, "--format", "JSON", "--html", str(tmp_path / "a b" / "report.html"))
    told, study = json.loads(done.stdout), optuna.load_study(study_name="ours", storage=url)
    assert set(told["trials"]) == {"complete", "pruned", "failed", "running"}
    assert sum(told["trials"].values()) == 30
    assert told["diverged"] == sum(trial.user_attrs["status"] == "diverged" for trial in study.trials) > 0
    assert (told["best"]["number"], told["best"]["params"]) == (study.best_trial.number, study.best_params)
    assert told["best"]["error"] == pytest.approx(study.best_trial.user_attrs["error"])
    assert all(each["low"] <= each["importance"] <= each["high"] for each in told["importances"])
    assert len(told["importances"]) == 6
    assert (tmp_path / "a b" / "report.html").read_text().count("<figure>") == 5
    assert not re.search(r"\| +(torch|ray)$", done.stderr, re.MULTILINE)
    assert re.search(r"\| +optuna$", done.stderr, re.MULTILINE)


def test_both_spellings_refuse_a_missing_database_alike_and_create_none(tmp_path):
    storage = ["--storage", str(tmp_path / "none.db")]
    for done in run(*storage), run("report", *storage, module="pinnsmith"):
        assert done.returncode == 2
        assert "no study is stored here" in done.stderr
        assert "Traceback" not in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_confirmed_winner_is_the_best_and_the_score_is_named(sqlite_url):
    study = our_study(sqlite_url, 20, scoring="residual")
    sound = leading(study)[1]
    assert "not yet confirmed" in render(summarise(study), "table")
    own = sound.user_attrs["error"]
    confirm(sqlite_url, "ours", lambda trial, index: (own if trial.number == sound.number else 0.5) * (1 + index))
    summary = summarise(study)
    assert summary.as_json()["best"]["number"] == sound.number
    text = render(summary, "table")
    reruns = f"{2 * own:.3g} on 3 fresh seeds ({own:.3g} to {3 * own:.3g})"
    assert f"trial {sound.number}, confirmed: median residual score {reruns}" in text
    assert "there is no reference" in text


def test_a_running_study_on_postgresql_is_reported_without_its_password(postgres_url, tmp_path, capsys):
    url = sqlalchemy.make_url(postgres_url)
    url = url.set(password=url.password or "s3cret-word")
    study = our_study(url.render_as_string(hide_password=False), 3)
    study.ask()
    for format in Format:
        report(storage=url.render_as_string(hide_password=False), format=format)
    report(storage=url.render_as_string(hide_password=False), html=tmp_path / "report.html")
    printed, page = capsys.readouterr(), (tmp_path / "report.html").read_text()
    assert "1 running" in printed.out
    assert all("Too few trials" in text for text in (printed.out, printed.err, page))
    assert url.password not in printed.out + printed.err + page


def test_figures_and_tables_are_exported_and_never_silently_replaced(url, tmp_path):
    report(storage=url, figures=tmp_path / "paper")
    files = {path.name: path.read_bytes() for path in (tmp_path / "paper").iterdir()}
    for stem in "search-history", "shares-of-the-variance", "each-hyperparameters-effect", "learning-curves":
        assert files[f"{stem}.png"].startswith(b"\x89PNG")
        assert files[f"{stem}.pdf"].startswith(b"%PDF")
    assert rb"weight\_ratio" in files["importances-fanova.tex"]
    (tmp_path / "mine.html").write_text("mine")
    for target in {"figures": tmp_path / "paper"}, {"html": tmp_path / "mine.html"}:
        with pytest.raises(InputError, match="overwrite"):
            report(storage=url, **target)
    assert (tmp_path / "mine.html").read_text() == "mine"


def test_a_study_that_maximises_has_its_highest_feasible_trial_as_best():
    def objective(trial):
        trial.set_constraint("small", trial.suggest_float("x", 0, 1) - 0.5)
        return trial.params["x"]

    study = foreign_study(objective, 12, direction="maximize")
    told = summarise(study).as_json()
    assert told["best"]["value"] == max(trial.value for trial in study.trials if trial.value <= 0.5)
    assert told["best"]["error"] is None


def test_the_table_says_which_knobs_it_cannot_rank():
    def objective(trial):
        return trial.suggest_float("strong", 0, 1) + 0 * trial.suggest_float("a", 0, 1) * trial.suggest_float("b", 0, 1)

    text = render(summarise(foreign_study(objective, 20)), "table")
    assert re.findall(r"^  (?:strong|a|b) +([\d-]+) +[\d.]+%", text, re.MULTILINE) == ["1", "2-3", "2-3"]
    assert "cannot rank each of these against the next: a, b." in text


def test_one_of_several_objectives_must_be_chosen():
    study = foreign_study(
        lambda t: (t.suggest_float("a", 0, 1), t.suggest_float("b", 0, 1)), 15, directions=["minimize", "maximize"]
    )
    for choice in None, 2, -1:
        with pytest.raises(InputError, match=r"--objective with one of 0 \(objective, minimize\), 1"):
            summarise(study, choice)
    told = summarise(study, 1).as_json()
    assert told["importances"][0]["name"] == "b"
    assert told["best"]["value"] == max(trial.values[1] for trial in study.trials)


@pytest.mark.parametrize("value", [None, float("nan"), float("inf"), 0.0])
def test_studies_with_nothing_to_show_still_get_every_format(value):
    summary = summarise(
        foreign_study(lambda trial: value + 0 * trial.suggest_int("x", 0, 9), 0 if value is None else 11)
    )
    assert (json.loads(render(summary, "json"))["best"] is None) == (value != 0)
    assert render(summary, "csv") == "name,importance,low,high,total,total_low,total_high,forest"
    for text in (
        *(render(summary, format) for format in ("table", "markdown", "latex")),
        study_page(summary, None).html(),
    ):
        assert "Too few trials" in text or "constant" in text


def test_the_largest_float_as_a_penalty_is_put_down_to_its_knob():
    def objective(trial):
        return sys.float_info.max if trial.suggest_float("step", 0, 1) > 0.6 else trial.suggest_float("x", 0, 1)

    summary = summarise(foreign_study(objective, 20))
    assert json.loads(render(summary, "json"))["importances"][0]["name"] == "step"
    assert study_page(summary, None).html().count("<figure>") == 3


def test_names_stay_text_in_a_terminal_a_spreadsheet_and_latex(nasty):
    assert "\x1b" not in render(nasty, "table")
    assert {each["name"] for each in json.loads(render(nasty, "json"))["importances"]} == {*NASTY, "c"}
    names = [row["name"] for row in csv.DictReader(io.StringIO(render(nasty, "csv")))]
    assert f"'{NASTY[0]}" in names
    assert NASTY[1] in names
    assert r"\textbackslash{}input\{/etc/x\} \$a\_1\textasciicircum{}2\$ 50\% \& \#" in render(nasty, "latex")


def test_names_stay_text_in_markdown_and_on_the_page(nasty, show):
    from markdown_it import MarkdownIt

    markdown = MarkdownIt().enable("table").render(render(nasty, "markdown"))
    for html, pictures in (markdown, 0), (study_page(nasty, None).html(), 3):
        page = show(html)
        assert set(NASTY[:3]) <= set(page.locator("td, th").all_inner_texts())
        assert page.locator("figure").count() == pictures
        assert page.locator("a, em, img:not(figure img), img[onerror]").count() == 0
