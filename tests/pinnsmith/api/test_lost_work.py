"""Whatever cuts a solve short, its model is kept, and no file of the user's is replaced."""

import json
import os
import signal
from contextlib import contextmanager

import numpy as np
import pytest
from typer.testing import CliRunner

import pinnsmith
from pinnsmith.cli import app
from tests.support.stating import text_of

DECAY = text_of("u' = -u", "u = 1 at t = 0", "t", exact={"u": "exp(-t)"})
SOLVE = ["solve", "decay.toml", "--out", "out", "--budget", "0.3", "--tol", "1e-4", "--threads", "1"]
NETWORK = "--recipe", "network.toml"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pinnsmith.pages.solution.solution_page", lambda solution: "pictures")
    (tmp_path / "decay.toml").write_text(DECAY)
    (tmp_path / "network.toml").write_text('model = "network"')
    return tmp_path


@pytest.fixture
def at_step(monkeypatch):
    """Has something happen after a step of training."""

    def arrange(step, happen):
        @contextmanager
        def display(quiet):
            steps = iter(range(1, 10**6))
            yield lambda *_: happen() if next(steps) == step else None

        monkeypatch.setattr("pinnsmith.api.attempt.training_display", display)

    return arrange


def run(*more):
    return CliRunner().invoke(app, [*SOLVE, *more])


def run_out_of_memory(*_, **__):
    raise MemoryError("no room")


def send(number):
    return lambda *_, **__: os.kill(os.getpid(), number)


@pytest.mark.parametrize(
    ("happen", "cause", "status"),
    [
        (send(signal.SIGINT), "Training was interrupted by Ctrl-C", "interrupted"),
        (send(signal.SIGTERM), "Training was interrupted by SIGTERM", "interrupted"),
        (run_out_of_memory, "Training failed: MemoryError: no room", "failed"),
    ],
)
def test_training_that_is_cut_short_writes_its_best_model(at_step, folder, happen, cause, status):
    at_step(4, happen)
    ended, solution = run(*NETWORK), pinnsmith.load("out")
    assert ended.exit_code == 3 and cause in ended.stdout
    assert (solution.trusted, solution.result["status"], len(solution.history.records)) == (False, status, 4)
    assert solution(t=1) == pytest.approx(np.exp(-1), abs=0.1)
    assert len(list((folder / "out").iterdir())) == 5
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize(
    ("part", "happen", "cause"),
    [
        ("solvers.verdict.verdict.judge", run_out_of_memory, "Judging the answer failed: MemoryError"),
        ("solvers.verdict.verdict.judge", send(signal.SIGTERM), "Judging the answer was interrupted by SIGTERM"),
        ("solvers.reference.reference_for", run_out_of_memory, "Scoring against the reference failed"),
    ],
)
def test_a_verdict_that_is_cut_short_keeps_the_trained_model(monkeypatch, part, happen, cause):
    monkeypatch.setattr(part, happen)
    assert run().exit_code == 3
    solution = pinnsmith.load("out")
    assert not solution.trusted and cause in solution.result["reasons"][0]
    assert solution(t=1) == pytest.approx(np.exp(-1), abs=1e-3)


@pytest.mark.parametrize(("happen", "said"), [(run_out_of_memory, "MemoryError"), (send(signal.SIGINT), "not been")])
def test_a_page_that_is_cut_short_costs_only_the_pictures(monkeypatch, folder, happen, said):
    monkeypatch.setattr("pinnsmith.pages.solution.solution_page", happen)
    assert run().exit_code == 0
    assert pinnsmith.load("out").trusted and said in (folder / "out" / "report.html").read_text()


def test_python_gets_the_interrupt_back_with_the_model(at_step):
    at_step(2, send(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt) as raised:
        pinnsmith.solve("plate", recipe={"model": "cells"}, budget=3)
    assert raised.value.solution.result["status"] == "interrupted"
    assert raised.value.solution(x=0.3, y=0) == pytest.approx(373.15, abs=0.1)


def test_an_interrupted_run_does_not_replace_a_trusted_answer(at_step):
    assert run().exit_code == 0
    at_step(2, send(signal.SIGINT))
    assert "unfinished" in run("--overwrite", *NETWORK).stdout
    assert pinnsmith.load("out").trusted and not pinnsmith.load("out/unfinished").trusted


def test_a_second_solve_is_refused_while_the_first_trains(at_step):
    def intrude():
        with pytest.raises(pinnsmith.InputError, match="another run is writing there"):
            pinnsmith.solve("decay.toml", "out", budget=0.01, overwrite=True)
        refused.append(True)

    refused = []
    at_step(1, intrude)
    assert pinnsmith.solve("decay.toml", "out", budget=0.3, tol=1e-4).trusted and refused


def test_a_directory_that_can_no_longer_be_written_does_not_lose_the_model(at_step, folder, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(folder))
    at_step(1, lambda: (folder / "out" / "report.html").mkdir())
    assert "was saved in" in str(run().exception)
    (refuge,) = folder.glob("pinnsmith-*")
    assert pinnsmith.load(refuge).trusted


def test_overwrite_keeps_the_users_recipe(folder):
    recipe, mine = folder / "out" / "recipe.toml", "# Mine.\nwidth = 6\n"
    recipe.parent.mkdir()
    recipe.write_text(mine)
    assert run("--overwrite", "--recipe", str(recipe)).exit_code == 0
    assert pinnsmith.load("out").recipe.width == 6
    assert "not replaced" in str(run("--overwrite").exception)
    assert recipe.read_text() == mine


@pytest.mark.parametrize("name", ["recipe.toml", "result.json"])
def test_an_input_with_the_name_of_an_output_is_refused(folder, name):
    (folder / name).write_text(DECAY)
    with pytest.raises(pinnsmith.InputError, match="inputs, which are never replaced"):
        pinnsmith.solve(name, ".", overwrite=True)
    assert (folder / name).read_text() == DECAY


def test_numpys_numbers_are_taken_as_options(folder):
    pinnsmith.solve("decay.toml", "out", budget=np.float32(0.02), seed=np.int64(3))
    assert json.loads((folder / "out" / "result.json").read_text())["seed"] == 3


@pytest.mark.parametrize(
    "wrong", [{"seconds": "10"}, {"seed": 1.5}, {"threads": True}, {"out": 3}, {"overwrite": "no"}], ids=str
)
def test_options_of_the_wrong_type_are_refused(wrong):
    with pytest.raises(pinnsmith.InputError, match=next(iter(wrong))):
        pinnsmith.solve("decay.toml", **wrong)
