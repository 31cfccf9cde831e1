"""A user's own objective, run by the real trial code in this process."""

import io
import math
import os
import pickle
import sys
import zipfile
from functools import partial

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState

from solvers.errors import InputError
from study.code import fingerprint, folder
from study.code.options import directions_of, pruner_of
from study.identity import ensure_study, fitting_name
from study.plan import Plan, Timing
from study.report.formats import render
from study.report.summary import summarise
from study.request import CodeRequest
from study.store.listing import list_studies
from study.store.location import resolve_url
from study.store.storage import open_storage
from study.trial import run_trial

SCRIPT = '''"""A script as Optuna's tutorial writes it."""
import argparse
import optuna
from bowl import height

argparse.ArgumentParser().parse_args()

def objective(trial):
    x = trial.suggest_float("x", -3, 3)
    trial.set_user_attr("worker", "mine")
    for step in range(4):
        trial.report(height(x) - step, step)
        if trial.should_prune():
            raise optuna.TrialPruned()
    return height(x) - 3

study = optuna.create_study(storage="sqlite:///theirs.db")
study.optimize(objective, n_trials=10**6)
'''


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A folder of code. What loading it does to this process is undone afterwards."""
    path = tmp_path / "my code"
    path.mkdir()
    (path / "train.py").write_text(SCRIPT)
    (path / "bowl.py").write_text("def height(x):\n    return (x - float(open('centre.txt').read())) ** 2\n")
    (path / "centre.txt").write_text("1")
    monkeypatch.chdir(path)
    monkeypatch.setenv("PINNSMITH_RAY_HOME", str(tmp_path))
    for name in ("path", "argv"):
        monkeypatch.setattr(sys, name, list(getattr(sys, name)))
    yield path
    for name in ("train", "bowl"):
        sys.modules.pop(name, None)


def searched(url, function, trials, direction=None, pruner=None, shared=True):
    request, storage = CodeRequest(function, direction, pruner, 0, shared), open_storage(url, create=True)
    subject, settings = request.prepared(request.wanted)
    ensure_study(storage, request.name, settings)
    plan = Plan(resolve_url(url), request.name, pickle.loads(pickle.dumps(subject)), trials, 0, Timing(20))
    for number in range(trials):
        run_trial(plan, f"worker-{number}", "cpu")
    return optuna.Study(request.name, storage)


@pytest.mark.parametrize("shared", [True, False])
def test_an_unguarded_script_is_searched_with_its_modules_and_data(project, sqlite_url, shared):
    study = searched(sqlite_url, "train.py:objective", 14, shared=shared)
    assert (os.getcwd() == str(project)) == shared and not os.path.exists("theirs.db")
    assert study.best_value == pytest.approx((study.best_params["x"] - 1) ** 2 - 3)
    pruned = study.get_trials(states=[TrialState.PRUNED])
    assert pruned and all(trial.value == trial.intermediate_values[trial.last_step] for trial in pruned)
    assert len(pruned) + len(study.get_trials(states=[TrialState.COMPLETE])) == 14
    assert study.trials[0].user_attrs == {"worker": "worker-0", "worker (objective)": "mine"}
    (line,) = list_studies(open_storage(sqlite_url))
    assert (line["problem"], line["best"]) == ("train.py:objective", study.best_value)


@pytest.mark.parametrize("pruner", ["HyperbandPruner", "successive_halving", optuna.pruners.ThresholdPruner(upper=2)])
def test_optunas_other_pruners_prune(project, sqlite_url, pruner):
    assert searched(sqlite_url, "train.py:objective", 8, pruner=pruner).get_trials(states=[TrialState.PRUNED])


def test_a_closure_with_two_objectives_gets_a_front_and_nan_fails_only_its_trial(project, sqlite_url):
    centre = np.float32(1)

    def both(trial):
        x = trial.suggest_float("x", 0, 3)
        return math.nan if trial.number == 2 else abs(x - centre), np.float64(x)

    study = searched(sqlite_url, both, 8, direction="min, Maximise")
    assert [trial.number for trial in study.get_trials(states=[TrialState.FAIL])] == [2]
    summary = summarise(study)
    front = [trial.params["x"] for trial in summary.front]
    assert front == sorted(front) and {t.params["x"] for t in study.trials if t.values and t.params["x"] > 1} <= {
        *front
    }
    assert "Pareto front" in render(summary, "table") and "another program" not in render(summary, "table")


def test_some_later_trials_serve_the_importances_unpruned_and_within_their_ranges(project, sqlite_url):
    def noisy(trial):
        low = trial.suggest_float("low", 0, 1)
        value = trial.suggest_float("high", low, 1) + trial.number**2 % 7 / 7
        trial.report(value, 0)
        if trial.should_prune():
            raise optuna.TrialPruned
        return value

    trials = searched(sqlite_url, noisy, 33, pruner=optuna.pruners.ThresholdPruner(upper=0.5)).trials
    informative = [trial for trial in trials if trial.user_attrs.get("purpose") == "importances"]
    assert informative and all(trial.state == TrialState.COMPLETE for trial in informative)
    assert max(trial.value for trial in informative) > 0.5
    assert all(trial.params["low"] <= trial.params["high"] for trial in trials)


@pytest.mark.parametrize(
    ("old", "new", "error", "told"),
    [
        ("def objective", "def run", InputError, "name 'objective' is not defined .train.py, line 18"),
        ("from bowl", "from bowls", InputError, "No module named 'bowls' .train.py, line 4.*beside"),
        ("storage=", "direction='maximize', storage=", InputError, "Give --direction maximize"),
        ("- 3\n", "- 3, 1\n", InputError, "--direction minimize,minimize"),
        ("(trial):", "(trial)", InputError, "line 8: it is not valid Python"),
        ("return height(x) - 3", "trial.study.stop()", InputError, "ends at --trials"),
        ("return height(x) - 3", "pass", TypeError, "returned None"),
        ("height(x) - step", "height(None)", TypeError, r"\(bowl.py, line 2\)"),
    ],
)
def test_a_fault_in_the_code_is_told_with_its_place(project, sqlite_url, old, new, error, told):
    (project / "train.py").write_text(SCRIPT.replace(old, new))
    with pytest.raises(error, match=told):
        searched(sqlite_url, "train.py:objective", 1)


@pytest.mark.parametrize(
    ("named", "told"),
    [
        ("train.py", "train.py:objective"),
        ("trian.py:objective", "no such file"),
        ("train.py:goal", "defines objective"),
    ],
)
def test_a_wrong_name_is_refused(project, sqlite_url, named, told):
    with pytest.raises(InputError, match=told):
        searched(sqlite_url, named, 1)


@pytest.mark.parametrize("read", [partial(directions_of, "up"), partial(directions_of, []), partial(pruner_of, "mean")])
def test_an_unknown_direction_or_pruner_is_refused(read):
    with pytest.raises(InputError, match=r"--(direction|pruner)"):
        read()


def test_edited_code_begins_a_new_study_but_comments_and_the_main_block_do_not(project, sqlite_url):
    def name():
        wanted = CodeRequest("train.py:objective", None, None, 0, True).wanted
        ensure_study(storage, chosen := fitting_name(storage, "train", lambda _: wanted), wanted)
        return chosen

    storage, bowl = open_storage(sqlite_url, create=True), (project / "bowl.py").read_text()
    assert name() == "train"
    edited = f"\ufeff{SCRIPT.replace('tutorial', 'manual')}# A comment\nif __name__ == '__main__':\n    print(1)\n"
    (project / "train.py").write_bytes(edited.replace("\n", "\r\n").encode())
    (project / "unused.py").write_text("x = 1")
    assert name() == "train"
    (project / "bowl.py").write_text(bowl.replace("** 2", "** 4"))
    assert name() == "train-2"
    (project / "bowl.py").write_text(bowl)
    assert name() == "train"


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("trials = 5", "\n\ntrials = 50  # more", True),
        ("SCALE = 2", "SCALE = 3", False),
        ("x + 1", "x - 1", False),
        ("ones(2000)", "ones(2000) * (np.arange(2000) != 999)", False),
        ("size=4", "size=5", False),
    ],
)
def test_a_function_is_known_by_all_that_it_reaches(tmp_path, old, new, same):
    cell = (
        "import numpy as np, types\ntrials = 5\nSCALE = 2\n"
        "DATA = np.ones(2000)\nOPTIONS = types.SimpleNamespace(size=4)\n"
        "class Net:\n    def __call__(self, x): return x + 1\n"
        "def objective(trial): return SCALE * Net()(sum(each for each in DATA)) * OPTIONS.size"
    )
    scopes = [{"__name__": "__main__"} for _ in range(2)]
    for text, scope in zip((cell, cell.replace(old, new)), scopes, strict=True):
        exec(text, scope)
    assert (len({fingerprint.of_function(scope["objective"], tmp_path) for scope in scopes}) == 1) == same


def test_secrets_environments_and_databases_stay_behind_and_a_large_folder_is_refused(project, monkeypatch):
    for name in (".env", ".git/config", "venv/pyvenv.cfg", "pinnsmith.db", "data/a.csv"):
        (project / name).parent.mkdir(exist_ok=True)
        (project / name).touch()
    (project / "data" / "loop").symlink_to(project)
    names = zipfile.ZipFile(io.BytesIO(folder.Packed.of(project).archive)).namelist()
    assert names == ["bowl.py", "centre.txt", "train.py", "data/a.csv"]
    with open(project / "huge.npy", "wb") as huge:
        huge.truncate(folder.MOST_BYTES)
    with pytest.raises(InputError, match="over 100 MB"):
        folder.Packed.of(project)
