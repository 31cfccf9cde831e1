"""Solving from Python with nothing on disk, and going on from a solution."""

import io
import pickle

import numpy as np
import pandas as pd
import pytest
import torch
from typer.testing import CliRunner

import pinnsmith
from pinnsmith.cli import app

TIMES = np.linspace(0.1, 1, 10)
DECAY = {
    "unknowns": ["y"],
    "equations": ["y' = -k*y"],
    "conditions": ["y = 1 at t = 0"],
    "domain": {"t": (0, 1)},
    "constants": {"k": 1},
    "outputs": {"last": "y(1)", "rate": "-y'"},
}
QUICK = {"budget": 0.5, "tol": 1e-5}


@pytest.fixture(scope="module")
def decay():
    return pinnsmith.solve(DECAY, constants={"k": np.float32(2)}, **QUICK)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def printed(*arguments):
    ended = CliRunner().invoke(app, list(arguments), catch_exceptions=False)
    assert ended.exit_code == 0, ended.output
    return ended.stdout


def test_data_and_tables_are_dataframes():
    problem = DECAY | {"equations": ["y' = -k*g(t)*y"], "constants": None, "infer": {"k": {"guess": 1}}}
    problem["tables"] = {"g": pd.DataFrame({"t": [0, 1], "g": [0, 2]})}
    problem["data"] = pd.DataFrame({"t": TIMES, "y": np.exp(-3 * TIMES**2)})
    solution = pinnsmith.solve(problem, **QUICK)
    assert solution.result["inferred"]["k"] == pytest.approx(3, rel=1e-3)
    solution.save("out")
    assert pinnsmith.load("out")("g(t)*y", t=0.5) == pytest.approx(np.exp(-0.75), rel=1e-3)


def test_a_solution_has_outputs_a_picture_a_display_and_a_module(decay, show):
    assert decay.outputs["last"]["value"] == pytest.approx(np.exp(-2), rel=1e-5)
    times, values = decay.plot().axes[0].lines[0].get_data()
    assert values == pytest.approx(np.exp(-2 * times), rel=1e-4)
    page = show(decay._repr_html_())
    assert "Trusted" in page.get_by_role("status").inner_text() and page.locator("img").count() == 1
    at = torch.tensor([[0.5]], requires_grad=True)
    decay.torch()(at).backward()
    assert at.grad.item() == pytest.approx(-2 / np.e, rel=1e-4)
    assert pickle.loads(pickle.dumps(decay))(t=0.5) == decay(t=0.5)


def test_python_goes_on_from_a_solution_with_other_constants(decay):
    assert pinnsmith.solve(DECAY, constants={"k": 2.2}, start=decay, **QUICK)(t=1) == pytest.approx(
        np.exp(-2.2), rel=1e-4
    )
    with pytest.raises(pinnsmith.InputError):
        pinnsmith.solve("burgers", start=decay)


def test_the_commands_set_constants_go_on_and_print_outputs(decay, tmp_path):
    decay.save("first")
    (tmp_path / "decay.toml").write_text(decay.model.problem.source.text)
    said = printed("solve", "decay.toml", "--set", "k=3", "--from", "first", "--out", "next", "--tol", "1e-5")
    assert f"last = {np.exp(-3):.4g}"[:-1] in said
    outputs = pd.read_csv(io.StringIO(printed("predict", "next", "--outputs")), index_col="output")
    assert outputs.value["last"] == pytest.approx(np.exp(-3), rel=1e-4) and outputs.error["last"] < 1e-4
    assert outputs.value["rate"].to_numpy() == pytest.approx(3 * np.exp(-3 * outputs.t["rate"].to_numpy()), rel=1e-3)
    fields = pd.read_csv(io.StringIO(printed("predict", "next", "--grid", "3", "--fields", "q=k*y", "--band")))
    assert list(fields) == ["t", "q", "y_error"] and fields.q[0] == pytest.approx(3, rel=1e-5)


@pytest.mark.parametrize(
    "wrong",
    [
        lambda _: pinnsmith.solve(None),
        lambda _: pinnsmith.solve([DECAY]),
        lambda _: pinnsmith.solve(DECAY | {"equations": [np.sin]}),
        lambda _: pinnsmith.solve(DECAY | {"data": np.zeros((3, 2))}),
        lambda _: pinnsmith.solve(DECAY, constants=[1]),
        lambda _: pinnsmith.solve(DECAY, constants={"k": None}),
        lambda _: pinnsmith.solve(DECAY, start=3),
        lambda _: pinnsmith.solve(DECAY, recipe=3),
        lambda _: pinnsmith.solve(DECAY, recipe={"width": "wide"}),
        lambda _: pinnsmith.solve(DECAY, device=3.5),
        lambda _: pinnsmith.load(None),
        lambda solution: solution(TIMES),
        lambda solution: solution(t="noon"),
        lambda solution: solution(t=None),
        lambda solution: solution(t=1j),
        lambda solution: solution(t=np.array([1j])),
        lambda solution: solution(t=[[0, 1], [0]]),
        lambda solution: solution.plot(3),
        lambda solution: solution.save(3),
        lambda solution: solution.export(None),
        lambda solution: solution.torch()(TIMES[:, None]),
    ],
)
def test_wrong_types_are_input_errors(decay, wrong):
    with pytest.raises(pinnsmith.InputError):
        wrong(decay)


def test_each_mode_can_be_picked_and_all_are_drawn(tmp_path):
    string = {"unknowns": "u", "equations": "-u_xx = E*u", "conditions": "u = 0 on boundary", "domain": {"x": [0, 1]}}
    string |= {"infer": {"E": {"eigenvalue": True, "modes": 3}}, "outputs": {"area": "integral(u)"}}
    solution, second = pinnsmith.solve(string, "out", **QUICK), np.sqrt(2) * np.sin(0.2 * np.pi)
    assert abs(solution(x=0.1, mode=2)) == pytest.approx(second, rel=1e-4)
    assert solution.mode(2).torch()(torch.tensor([0.1])).item() == pytest.approx(solution(x=0.1, mode=2))
    (tmp_path / "p.csv").write_text("x\n0.1\n")
    assert float(printed("predict", "out", "p.csv", "--at", "mode=2").split(",")[-1]) == solution(x=0.1, mode=2)
    assert [axes.get_ylabel() for axes in solution.plot().axes] == ["u, mode 1", "u, mode 2", "u, mode 3"]
    page = (tmp_path / "out" / "report.html").read_text()
    assert all(text in page for text in ("E, mode 2</th><td>39.478", "area, mode 1</th><td>0.9003"))
    for wrong in 0, 4, 1.5, "2":
        with pytest.raises(pinnsmith.InputError, match="mode"):
            solution(x=0.1, mode=wrong)
