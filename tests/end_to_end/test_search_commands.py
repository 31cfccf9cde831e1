"""search, best, studies and compare with the real objective, from an awkward directory."""

import json
import math
import os
import shutil
import signal
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import pinnsmith
from pinnsmith.cli import app
from solvers.errors import InputError
from solvers.problem.load import load_problem
from solvers.recipe import BUILT_IN, load_recipe
from study.built_in_spaces import SPACES
from study.objective import Result, objective_for, train_whole
from study.store import records
from study.store.artifacts import read_artifact
from study.store.storage import find_study, open_storage
from tests.support.harness import PINNSMITH, Bench, assert_whole, stored_trials
from tests.support.postgres import free_port
from tests.support.service_problems import DECAY, WITHOUT_REFERENCE
from worker.compare import _row, named_recipes

BUDGET = 0.3


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    """A folder with spaces in its name and the user's own study.py and worker.py, after a search in it."""
    folder = tmp_path_factory.mktemp("my runs")
    for decoy in ("study", "worker", "solvers"):
        (folder / f"{decoy}.py").write_text("raise SystemExit('a decoy was imported')")
    (folder / "my decay.toml").write_text(DECAY)
    (folder / "home").mkdir()
    with Bench(folder) as bench:
        arguments = "my decay.toml", "--trials=3", f"--budget={BUDGET}", "--workers=1"
        search = bench.start(PINNSMITH, "search", *arguments, env={"HOME": str(folder / "home")})
        told = search.wait()
    return folder, search.out.read_text(), told


def invoke(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_a_search_fills_the_study_and_says_what_to_do_next(searched):
    folder, printed, told = searched
    trials = assert_whole(folder / "pinnsmith.db", 3)
    assert "3/3 trials finished" in told and "\x1b" not in told
    assert "pinnsmith dashboard" in printed and "mportance" in printed
    assert BUILT_IN["auto"].with_knobs(trials[0].params) == BUILT_IN["auto"]
    assert [trial.params["model"] for trial in trials] == ["auto", "network", "network"]
    assert all(trial.user_attrs[records.ERROR] < 1e-2 for trial in trials[:2])
    assert not [path for path in (folder / "home").iterdir() if "ray" in path.name]


@pytest.mark.parametrize("number", [0, 1])
def test_a_trial_is_reproduced_by_its_recipe_and_seed(searched, number):
    folder = searched[0]
    trial = stored_trials(folder / "pinnsmith.db")[number]
    objective = objective_for(load_problem(folder / "my decay.toml"), BUDGET)
    again = train_whole(BUILT_IN["auto"].with_knobs(trial.params), trial.user_attrs[records.SEED], objective, "", "cpu")
    assert math.log10(again.error) == pytest.approx(trial.value, abs=1e-6)


def test_best_writes_the_confirmed_winner(searched, tmp_path):
    store = searched[0] / "pinnsmith.db"
    result = json.loads(invoke("best", "--out", tmp_path / "best", "--storage", store, "--json"))
    study = find_study(open_storage(store))
    trial = study.trials[records.standings(study)[0].number]
    assert result["study"]["trial"] == trial.number and len(result["study"]["confirmation"]["errors"]) == 3
    assert result["error"] == pytest.approx(trial.user_attrs[records.ERROR], rel=1e-3)
    assert load_recipe(tmp_path / "best" / "recipe.toml") == BUILT_IN["auto"].with_knobs(trial.params)
    assert np.ravel(pinnsmith.load(tmp_path / "best").model.values(np.array([[1.0]]))) == pytest.approx(1 / np.e, 1e-2)
    with pytest.raises(InputError, match="not empty"):
        invoke("best", "--out", tmp_path / "best", "--storage", store)


def test_studies_lists_it(searched):
    (line,) = json.loads(invoke("studies", "--storage", searched[0] / "pinnsmith.db", "--json"))
    assert (line["name"], line["space"], line["complete"]) == ("my decay", "full", 3)
    assert "my decay" in invoke("studies", "--storage", searched[0] / "pinnsmith.db")


def test_the_same_search_again_adds_nothing_and_leaves_the_caller_as_it_was(searched, monkeypatch):
    monkeypatch.chdir(searched[0])
    before = stored_trials("pinnsmith.db"), dict(os.environ), signal.getsignal(signal.SIGTERM)
    study = pinnsmith.search("my decay.toml", trials=3, budget=BUDGET)
    assert (study.trials, dict(os.environ), signal.getsignal(signal.SIGTERM)) == before
    assert (
        json.loads(invoke("search", "my decay.toml", "--trials=3", "--budget", BUDGET, "--json"))["best"]["error"] < 1
    )


def test_a_script_named_study_can_search_and_an_imported_namesake_is_named(bench):
    (bench.folder / "decay.toml").write_text(DECAY)
    (bench.folder / "worker.py").write_text("")
    search = "import pinnsmith\nprint(len(pinnsmith.search('decay.toml', trials=1, budget=0.1, workers=1).trials))"
    (bench.folder / "study.py").write_text(search)
    run = bench.start(sys.executable, "study.py")
    run.wait()
    assert run.out.read_text() == "1\n"
    clash = subprocess.run([sys.executable, "-c", f"import worker\n{search}"], cwd=bench.folder, capture_output=True)
    assert b"worker.py has been imported as 'worker'" in clash.stderr


def test_a_study_of_an_earlier_release_resumes_in_the_space_that_it_began_with(tmp_path):
    store = shutil.copy(Path(__file__).parents[1] / "fixtures" / "study.db", tmp_path)
    (tmp_path / "decay.toml").write_text(DECAY)
    before = stored_trials(store)
    *old, new = pinnsmith.search(tmp_path / "decay.toml", trials=17, budget=0.15, workers=1, storage=store).trials
    assert old == before and new.state.is_finished()
    assert new.distributions["depth"] == old[0].distributions["depth"] != SPACES["full"].knobs["depth"]
    assert b'model = "network"' in read_artifact(open_storage(store), new, records.RECIPE)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"problem": "burger"}, "burgers"),
        ({"problem": "burgers", "study": "my decay"}, "another problem"),
        ({"space": "hybrid"}, "another space"),
        ({"budget": 2}, "budget"),
        ({"budget": math.nan}, "--budget"),
        ({"trials": 0}, "--trials"),
        ({"workers": 0}, "--workers"),
        ({"study": ""}, "--study"),
        ({"device": "cuda"}, "this machine has none"),
        ({"storage": f"postgresql://me@127.0.0.1:{free_port()}/db"}, "cannot open the database"),
        ({"ray": f"127.0.0.1:{free_port()}"}, "cannot reach Ray"),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_a_bad_search_is_refused_and_leaves_the_study_untouched(searched, monkeypatch, options, told):
    monkeypatch.chdir(searched[0])
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    before = stored_trials("pinnsmith.db")
    with pytest.raises(InputError, match=told):
        pinnsmith.search(**{"problem": "my decay.toml", "trials": 5, "budget": BUDGET} | options)
    assert stored_trials("pinnsmith.db") == before


def test_compare_trains_each_recipe_on_each_seed_and_scores_by_the_residual_without_a_reference(bench):
    (bench.folder / "sheet.toml").write_text(WITHOUT_REFERENCE)
    (bench.folder / "small.toml").write_text('base = "adam"\nwidth = 4\ndepth = 1\npoints = 64')
    options = "--seeds=2", "--budget=0.3", "--workers=1", "--out=result", "--json"
    run = bench.start(PINNSMITH, "compare", "sheet.toml", "--recipes=small.toml, auto", *options)
    run.wait()
    comparison = json.loads(run.out.read_text())
    small, auto = comparison["recipes"]
    assert comparison["scoring"] == "residual" and (small["name"], small["time_ratio"]) == ("small", 1)
    assert auto["low"] <= auto["median"] <= auto["high"] < small["low"]
    assert [(run["recipe"], run["seed"]) for run in comparison["runs"]] == list(product(("small", "auto"), (0, 1)))
    assert comparison["runs"][-1]["events"][0]["details"] == {"method": "cells"}
    assert json.loads((bench.folder / "result" / "comparison.json").read_text()) == comparison
    assert (bench.folder / "result" / "index.html").exists()


def test_a_failed_run_counts_against_its_recipes_error_but_not_its_time():
    row = _row("a", [Result(1e-3, "converged", seconds=4), *[Result(records.WORST_ERROR, "diverged", seconds=0.1)] * 2])
    assert (row["median"], row["seconds"], row["failed"]) == (records.WORST_ERROR, 4, 2)


@pytest.mark.parametrize("names", [[""], ["adam", " adam"], ["adam", "adma"]])
def test_a_bad_list_of_recipes_is_refused(names):
    with pytest.raises(InputError):
        named_recipes(names)
