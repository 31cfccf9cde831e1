"""What makes a study the same study, and the studies of several objectives or problems."""

import math
import pickle
import shutil
from dataclasses import replace

import optuna
import pytest
from typer.testing import CliRunner

import pinnsmith
from pinnsmith.cli import app
from solvers.errors import InputError
from solvers.problem.problem import Source
from study.identity import ensure_study, fingerprint, fitting_name
from study.plan import Plan, Timing
from study.report.formats import render
from study.report.page import study_page
from study.report.summary import summarise
from study.request import ProblemRequest
from study.store.location import resolve_url
from study.store.storage import open_storage
from study.trial import run_trial
from study.winner import stored_winners
from tests.support.harness import ROOT
from tests.support.service_problems import DECAY
from tests.support.sleeping import SETTINGS

GREEK = Source("heat", "[constants]\nν = 0.1\n", {"k.csv": "T\tk\tc\n1\t\t2\n"})


@pytest.mark.parametrize(
    ("changed", "same"),
    [
        ({"text": "\ufeff# Mine\r\n[constants]\r\n  'ν'=1e-1"}, True),
        ({"files": {"k.csv": "\ufeffT\tk\tc\r\n\r\n 1\t\t2 "}}, True),
        ({"text": "[constants]\nν = 0.2\n"}, False),
        ({"files": {"k.csv": "T\tk\tc\n1\t2\t\n"}}, False),
        ({"files": {**GREEK.files, "part.msh": b"\x00\xff"}}, False),
    ],
)
def test_a_fingerprint_follows_what_the_files_say(changed, same):
    assert (fingerprint(replace(GREEK, **changed)) == fingerprint(GREEK)) == same


def test_other_settings_get_the_next_name_and_earlier_ones_their_own_again(sqlite_url):
    storage, names = open_storage(sqlite_url, create=True), []
    for budget in (1.0, 2.0, 3.0, 2.0, 1.0):
        wanted = replace(SETTINGS, budget=budget)
        names.append(fitting_name(storage, "ac", lambda _, wanted=wanted: wanted))
        ensure_study(storage, names[-1], wanted)
    assert names == ["ac", "ac-2", "ac-3", "ac-2", "ac"]
    assert optuna.Study("ac", storage).metric_names == ["log10 error"]


@pytest.fixture
def search(tmp_path, sqlite_url, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "slow.toml").write_text(DECAY)
    (tmp_path / "fast.toml").write_text(DECAY.replace("-y", "-ν*y").replace("-t", "-2*t") + "[constants]\nν = 2")
    (tmp_path / "space.toml").write_text("depth = 2\npoints = 64\nmarch = false\nwidth = { low = 4, high = 8 }")

    def search(problems, trials, objectives=None, space="space.toml", budget=0.1, name=None):
        request, storage = ProblemRequest(problems, None, space, budget, objectives, 0), open_storage(sqlite_url, True)
        name = name or request.name
        subject, settings = request.prepared(request.settings(storage, name))
        ensure_study(storage, name, settings)
        plan = Plan(resolve_url(sqlite_url), name, pickle.loads(pickle.dumps(subject)), trials, 0, Timing(20))
        for _ in range(trials):
            run_trial(plan, "worker", "cpu")
        return optuna.Study(name, storage), subject

    return search


def test_error_is_traded_against_work(search, sqlite_url):
    study, subject = search("fast.toml", 6, "Work, error")
    for trial in study.trials:
        assert trial.values == pytest.approx([math.log10(trial.user_attrs[key]) for key in ("error", "work")])
    assert len({trial.user_attrs["work"] for trial in study.trials}) > 3
    best = (summary := summarise(study)).front[0]
    assert subject.rerun(best.params, best.user_attrs["seed"], "cpu") == pytest.approx(best.user_attrs["error"])
    works = [trial.values[1] for trial in summary.front]
    assert len(works) > 1 and works == sorted(works, reverse=True)
    assert summarise(study, 1).leaders[0].number == summary.front[-1].number
    assert "Pareto front" in study_page(summary, open_storage(sqlite_url)).html()


def test_one_setting_is_scored_over_several_problems_and_each_has_its_model(search, sqlite_url):
    study, _ = search(["slow.toml", "fast.toml"], 2)
    errors = {name: facts["error"] for name, facts in study.best_trial.user_attrs["problems"].items()}
    assert study.study_name == "fast+slow" and 10**study.best_value == pytest.approx(math.prod(errors.values()) ** 0.5)
    assert "geometric mean" in render(summarise(study), "table")
    CliRunner().invoke(app, ["best", "--out=won", "--storage", sqlite_url], catch_exceptions=False)
    for name, rate in ("slow", 1), ("fast", 2):
        assert pinnsmith.load(f"won/{name}")(t=1.0) == pytest.approx(math.exp(-rate), abs=0.01)


def test_cells_are_searched_rerun_and_judged_and_refused_where_they_cannot_work(search, sqlite_url, tmp_path):
    (tmp_path / "space.toml").write_text('model = "cells"\ndegree = { low = 6, high = 10 }')
    study, subject = search("slow.toml", 2)
    won, best = stored_winners(open_storage(sqlite_url), study)[""], study.best_trial
    assert best.value < -7 and {record.phase for record in won.history.records} == {"cells"}
    assert subject.rerun(best.params, 1, "cpu") < 1e-7 and subject.objective.doubts(won.model, {}) == []
    (tmp_path / "delay.toml").write_text(DECAY.replace("= -y", "= -y(t - 0.5)").partition("exact")[0])
    with pytest.raises(InputError, match="cells cannot solve a problem with"):
        search("delay.toml", 1)


@pytest.mark.parametrize(
    ("release", "name", "space", "model"),
    [
        ("0.2.0", "full", "full", "network"),
        ("0.2.0", "file", "ratio.toml", "network"),
        ("0.3.0", "full", "full", "auto"),
        ("0.3.0", "cells", "cells", "cells"),
    ],
)
def test_a_stored_study_gives_its_winner_and_resumes(search, tmp_path, release, name, space, model):
    shutil.copy(ROOT / "tests" / "fixtures" / f"study-{release}.db", tmp_path / "study.db")
    (tmp_path / "decay.toml").write_text(DECAY)
    (tmp_path / "ratio.toml").write_text("weight_ratio = { low = 0.1, high = 10 }")
    CliRunner().invoke(app, ["best", "--out=won", f"--study={name}", "--storage=study.db"], catch_exceptions=False)
    won = pinnsmith.load("won")
    assert won.recipe.model == model and won(t=1.0) == pytest.approx(1 / math.e, rel=1e-3)
    study, subject = search("decay.toml", 3, space=space, budget=0.05, name=name)
    assert [trial.state.name for trial in study.trials] == ["COMPLETE"] * 3 and subject.space.base.model == model


NETWORK = """from torch import nn

class Net(nn.Sequential):
    def __init__(self, inputs, outputs):
        super().__init__(nn.Linear(inputs, 6), nn.Tanh(), nn.Linear(6, outputs))
"""


def test_a_network_of_the_users_own_travels_counts_in_the_identity_and_is_never_stored(search, sqlite_url, tmp_path):
    (tmp_path / "net.py").write_text(NETWORK)
    (tmp_path / "space.toml").write_text('network = "net.py:Net"\nmarch = false\npoints = { low = 32, high = 64 }')
    study, subject = search("slow.toml", 1)
    model = stored_winners(open_storage(sqlite_url), study)[""].model
    assert subject.objective.doubts(model, subject.space.base.code) == []
    best = ["best", "--out=won", "--storage", sqlite_url]
    with pytest.raises(InputError, match=r"--code net\.py"):
        CliRunner().invoke(app, best, catch_exceptions=False)
    assert "is trusted" in CliRunner().invoke(app, [*best, "--code=net.py"], catch_exceptions=False).stdout
    (tmp_path / "net.py").write_text(NETWORK.replace("Tanh", "SiLU"))
    with pytest.raises(InputError, match="other code"):
        search("slow.toml", 2)


@pytest.mark.parametrize(
    ("problems", "objectives", "told"),
    [
        (["slow.toml"] * 2, None, "same name"),
        (["slow.toml", "a.py:f"], None, "one function"),
        ("slow.toml", "work", "neither"),
    ],
)
def test_a_request_that_makes_no_sense_is_refused(search, problems, objectives, told):
    with pytest.raises(InputError, match=told):
        search(problems, 1, objectives)
