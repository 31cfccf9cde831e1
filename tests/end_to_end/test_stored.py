"""Files that releases wrote. Every later release must open them: add fixtures, and never write these again."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from typer.testing import CliRunner

import pinnsmith
from pinnsmith.cli import app
from solvers.errors import InputError
from solvers.model.model import Model
from solvers.outputs.outputs import outputs_of
from solvers.problem import load
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train
from study.store import records
from study.store.artifacts import read_artifact
from study.store.storage import find_study, open_storage
from tests.support.stating import HEAT, state

FIXTURES = Path(__file__).parents[1] / "fixtures"
HOLDS = {
    "windows": lambda model: len(model.pieces) > 1 and model.pieces[0].frame.built_in,
    "switch": lambda model: model.problem.switches,
    "kink": lambda model: model.problem.axes[0].periodic and model.pieces[0].frame.fronts[0].kind == "kink",
    "layers": lambda model: {front.kind for front in model.pieces[0].frame.fronts} == {"wall", "jump"},
    "wedge": lambda model: model.pieces[0].frame.wedges and model.pieces[0].frame.jumps,
    "inferred": lambda model: model.inferred == pytest.approx({"k": 2, "a": 3}, rel=1e-3),
    "network": lambda model: model.pieces[0].kind == "network",
    "ring": lambda model: model.pieces[0].kind == "cells" and model.problem.outputs,
    "table": lambda model: model.pieces[0].kind == "cells" and "k.csv" in model.problem.source.files,
    "modes": lambda model: len(model.modes) == 3,
}


@pytest.mark.parametrize("name", HOLDS)
def test_a_stored_model_opens_whole_and_predicts_its_stored_values(name, monkeypatch):
    monkeypatch.setattr(load, "checked", lambda _: pytest.fail("stricter checks would lock a stored model"))
    solution = pinnsmith.load(FIXTURES / name)
    assert HOLDS[name](solution.model) and solution.trusted and solution.history.records
    assert solution.recipe.phases[0].method == "gauss-newton"
    table = np.genfromtxt(FIXTURES / name / "values.csv", delimiter=",", names=True)
    axes = {axis.name: table[axis.name] for axis in solution.model.problem.axes}
    for column in table.dtype.names[len(axes) :]:
        assert solution(column, **axes) == pytest.approx(table[column], abs=1e-9 * np.ptp(table[column]))


def test_stored_cells_give_their_output_and_its_error_again():
    solution = pinnsmith.load(FIXTURES / "ring")
    stored, again = solution.outputs["flux"], outputs_of(solution.model, solution.estimate)["flux"]
    assert again["value"] == pytest.approx(stored["value"], rel=1e-6)
    assert abs(again["value"] - 2 * np.pi / np.log(2)) < again["error"] < 3 * stored["error"]


def test_stored_modes_keep_their_eigenvalues_and_their_order():
    solution, x = pinnsmith.load(FIXTURES / "modes"), np.linspace(0, 1, 21)
    for number, stored in enumerate(solution.result["inferred"]["E"], 1):
        assert solution.model.mode(number).inferred["E"] == stored == pytest.approx((number * np.pi) ** 2, rel=1e-6)
        assert abs(solution(x=x, mode=number)) == pytest.approx(abs(2**0.5 * np.sin(number * np.pi * x)), abs=1e-5)


def test_a_stored_model_keeps_the_doubts_about_its_problem():
    problem = state("u_t + u_xx = 0", HEAT)
    stored = train(problem, Recipe(march=False), Budget(work=0.01)).model.to_bytes()
    assert Model.from_bytes(stored).problem.doubts == problem.doubts != ()


@pytest.mark.parametrize("file", ["model.safetensors", "result.json", "history.json", "recipe.toml"])
def test_a_newer_format_and_a_cut_file_are_refused_by_name(tmp_path, file):
    path = shutil.copytree(FIXTURES / "kink", tmp_path / "kink") / file
    whole = path.read_bytes()
    if file == "model.safetensors":
        arrays = safetensors.numpy.load(whole)
        newer = arrays["description"].tobytes().replace(b'"format": 1', b'"format": 99')
        path.write_bytes(safetensors.numpy.save(arrays | {"description": np.frombuffer(newer, np.uint8)}))
    else:
        path.write_bytes(whole.replace(b'"format": 1', b'"format": 2').replace(b"format = 1", b"format = 2"))
    with pytest.raises(InputError, match=f"{file}.*Upgrade"):
        pinnsmith.load(path.parent)
    path.write_bytes(whole[:30])
    with pytest.raises(InputError, match=file):
        pinnsmith.load(path.parent)


def test_a_stored_study_opens_whole(tmp_path):
    path = str(shutil.copy(FIXTURES / "study.db", tmp_path))
    printed = CliRunner().invoke(app, ["report", "--storage", path, "--format", "json"], catch_exceptions=False)
    report = json.loads(printed.stdout)
    assert report["trials"] == {"complete": 10, "pruned": 6, "failed": 0, "running": 0}
    assert report["best"]["number"] == 11 and report["best"]["params"]["depth"] == 4

    storage, times = open_storage(path), np.linspace(0, 1, 1001)[:, None]
    for trial in records.leading(find_study(storage, None))[:5]:
        predicted = Model.from_bytes(read_artifact(storage, trial, records.MODEL)).values(times)
        error = np.sqrt(np.mean((predicted - np.exp(-times)) ** 2)) / np.exp(-times).std()
        assert error == pytest.approx(trial.user_attrs[records.ERROR], rel=0.05)
