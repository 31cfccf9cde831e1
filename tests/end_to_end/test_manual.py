"""The manual's examples, as they are printed. Those that start Ray or a server are only parsed; see tests/worker."""

import json
import re
import shlex
import shutil
from pathlib import Path

import meshio
import numpy as np
import pandas as pd
import pytest
import skfem
import typer
from scipy.optimize import brentq, curve_fit
from skfem.helpers import dot, grad
from typer.testing import CliRunner

import pinnsmith
from pinnsmith.cli import app
from solvers.problem.load import load_problem

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
COMMANDS = typer.main.get_command(app).commands
ONLY_PARSED = {"search", "sweep", "compare", "landscape", "dashboard", "cluster"}


def blocks(page):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"))


def commands_in(text):
    lines = re.findall(r"(?m)^(?:\$ )?pinnsmith (\w.*)", text.replace("\\\n", " "))
    return [shlex.split(line, comments=True) for line in lines]


def follow(page, solve_options=()):
    """Save the files that a page names on their first line, and run its commands and its Python."""
    names = {}
    for language, text in blocks(ROOT / page):
        if named := re.match(r"# (\S+\.(?:toml|csv))\b", text):
            Path(named[1]).write_text(text, encoding="utf-8")
        elif language == "python" and "pinnsmith.search(" not in text:
            exec(text, names)
        for command in commands_in(text):
            if command[0] == "search":
                shutil.copy(ROOT / "tests" / "fixtures" / "study.db", "pinnsmith.db")
            if command[0] not in ONLY_PARSED:
                extra = solve_options if command[0] == "solve" else ()
                ended = CliRunner().invoke(app, [*command, *extra], catch_exceptions=False)
                assert ended.exit_code in ((0, 3) if extra else (0,)), (command, ended.output)
    return names


def worked_example(name, problem):
    """Follow its page among its files. Returns the numbers in each row of its tables, by the row's first cell."""
    page, problem = ROOT / "docs" / "examples" / f"{name}.md", ROOT / "examples" / problem
    assert ("toml", problem.read_text(encoding="utf-8")) in blocks(page)
    shutil.copytree(problem.parent, ".", dirs_exist_ok=True)
    follow(page)
    rows = re.findall(r"(?m)^\| `?(\w+)`? \| ([\d.]+) \| ([\d.]+) \|$", page.read_text(encoding="utf-8"))
    return {first: numbers for first, *numbers in rows}


def printed(text):
    """What rounds to a number as it is written."""
    return pytest.approx(float(text), abs=0.5 * 10.0 ** -len(text.partition(".")[2]))


@pytest.fixture(autouse=True)
def empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_parses_every_problem_is_valid_and_every_link_leads_somewhere(page):
    for language, text in blocks(page):
        for name, *arguments in commands_in(text):
            COMMANDS[name].make_context(name, arguments)
        if language == "toml" and "equations = " in text and not re.search(r"(?m)^data = | mesh = ", text):
            Path("example.toml").write_text(text, encoding="utf-8")
            assert not load_problem("example.toml").doubts
    for link in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / link).exists(), link


def test_the_tutorial_gives_the_numbers_that_it_states():
    follow("docs/tutorial.md")
    biot, fourier = 1200 * 0.02 / 45, 45 / (7850 * 470) * 60 / 0.02**2
    root = brentq(lambda z: z * np.tan(z) - biot, 0, 1.5)
    middle = 320 + 580 * 4 * np.sin(root) / (2 * root + np.sin(2 * root)) * np.exp(-(root**2) * fourier)
    assert f"is at {middle:.0f} K" in (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    assert pinnsmith.load("result")(x=0, t=60) == pytest.approx(middle, abs=0.5)
    assert pinnsmith.load("inverse").result["inferred"]["h"] == pytest.approx(1200, rel=0.01)
    assert Path("winner/recipe.toml").exists()


def test_the_page_of_commands_names_every_command_and_every_key_of_a_result():
    follow("docs/commands.md")
    text = (ROOT / "docs" / "commands.md").read_text(encoding="utf-8")
    options = {
        option for name in ("solve", "predict", "export") for each in COMMANDS[name].params for option in each.opts
    }
    assert [option for option in options if option.startswith("--") and option not in text] == []
    assert [name for name in COMMANDS if f"| `{name}" not in text] == []
    assert [key for key in json.loads(Path("result/result.json").read_text()) if f"`{key}`" not in text] == []


def test_the_python_page_runs():
    assert follow("docs/python.md")["solution"].trusted


def test_the_outputs_of_the_slab_are_those_of_its_closed_form():
    follow("docs/outputs.md")
    found, left = (
        {name: each["value"] for name, each in pinnsmith.load("slab").outputs.items()},
        np.exp(-0.2 * np.pi**2),
    )
    assert found.pop("loss") == pytest.approx(np.pi * left ** np.linspace(0, 1, 101), rel=1e-3)
    expected = {"middle": left**0.5, "stored": 2 / np.pi * left, "lost": 2 / np.pi * (1 - left), "peak": 1}
    assert found == pytest.approx(expected, rel=1e-3)


def test_the_drum_has_its_three_lowest_modes():
    follow("docs/format.md")
    assert pinnsmith.load("drum").result["inferred"]["lambda"] == pytest.approx(
        np.pi**2 * np.r_[1.25, 2, 3.25], rel=1e-4
    )


def peak_by_finite_elements(h):
    file, table = meshio.read("sink.msh"), np.loadtxt("silicon.csv", delimiter=",", skiprows=1).T
    mesh = skfem.MeshTri(file.points[:, :2].T.copy() / 1000, file.cells_dict["triangle"].T.copy()).refined(4)
    basis = skfem.Basis(mesh, skfem.ElementTriP2())
    cooled = basis.boundary(mesh.facets_satisfying(lambda x: x[1] > 1e-9, boundaries_only=True))
    cooling = skfem.BilinearForm(lambda u, v, w: h * u * v).assemble(cooled)
    source = skfem.LinearForm(lambda v, w: (w.x[1] < 0) * 1500 / (0.012 * 0.002) * v).assemble(basis)
    conduction = skfem.BilinearForm(
        lambda u, v, w: np.where(w.x[1] < 0, np.interp(300 + w.rise, *table), 200) * dot(grad(u), grad(v))
    )
    rise = basis.zeros()
    for _ in range(3):
        rise = skfem.solve(conduction.assemble(basis, rise=basis.interpolate(rise)) + cooling, source)
    return 300 + rise.max()


def test_the_heat_sink_agrees_with_finite_elements():
    rows = worked_example("heat-sink", "heat-sink/sink.toml")
    assert len(rows) == 3 and Path("sink.vtu").exists()
    for h, (peak, resistance) in rows.items():
        case = pinnsmith.load("sink") if h == "120" else pinnsmith.solve("sink.toml", constants={"h": h}, tol=1e-3)
        assert case.trusted and case.outputs["resistance"]["value"] == pytest.approx(float(resistance), abs=1e-4)
        assert case.outputs["peak"]["value"] == printed(peak) == peak_by_finite_elements(float(h))


def plate_in_the_bath(points, k, h):
    x, t = np.asarray(points, float)[..., None]
    z = np.array([brentq(lambda z: z * np.tan(z) - h * 0.02 / k, n, n + 1.57) for n in np.pi * np.arange(20)])
    terms = 4 * np.sin(z) / (2 * z + np.sin(2 * z)) * np.cos(z * x / 0.02) * np.exp(-((z / 0.02) ** 2) * k / 3.69e6 * t)
    return 80 - 60 * terms.sum(-1)


def test_the_calibration_agrees_with_a_fit_of_the_series():
    rows, solution = worked_example("calibration", "calibration/bath.toml"), pinnsmith.load("bath")
    sheet = pd.read_excel("bath.xlsx", header=2, usecols="A:C", names=["minutes", 0, 0.015])
    minutes, x, readings = sheet.melt("minutes").dropna().to_numpy(float).T
    fit, covariance = curve_fit(plate_in_the_bath, [x, 60 * minutes], readings, [15, 800], 0.1 + 0 * x, True)
    for name, value, error in zip("kh", fit, np.sqrt(covariance.diagonal()), strict=True):
        assert solution.result["inferred"][name] == printed(rows[name][0]) == value
        assert solution.result["standard_errors"][name] == printed(rows[name][1]) == error
    assert solution.outputs["core"]["value"] == printed("352.55") == 273.15 + plate_in_the_bath([0, 600], *fit)


def test_the_cylinder_has_the_drag_and_the_lift_of_the_benchmark():
    rows, outputs = worked_example("cylinder", "cylinder.toml"), pinnsmith.load("cylinder").outputs
    assert rows.keys() == outputs.keys()
    for name, (stated, benchmark) in rows.items():
        assert outputs[name]["value"] == pytest.approx(float(benchmark), rel=5e-3)
        assert float(benchmark) == printed(stated)


def test_the_readme_runs_on_a_small_budget():
    Path("fin.toml").write_text(next(text for language, text in blocks(PAGES[0]) if language == "toml"))
    follow("README.md", ["--budget", "0.3"])
    assert list(Path().glob("*/report.html"))


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help_with_an_example(name):
    assert "Example" in CliRunner().invoke(app, [name, "--help"]).output
