import io
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from pinnsmith.cli import main
from solvers.problem.catalogue import built_in
from solvers.problem.load import load_problem

ROOT = Path(__file__).parents[3]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["pinnsmith", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def test_check_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "pinnsmith", "check", "two-layers"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "continuous: T, T_y*where(" in done.stdout
    assert not re.search(r"\| +(torch|ray|optuna|pandas)\n", done.stderr)


def test_a_mistyped_problem_gets_a_suggestion(run):
    assert "Did you mean burgers?" in run("check", "burger", status=2)


def test_problems_lists_the_catalogue(run):
    assert [line.split()[0] for line in run("problems").splitlines()] == list(built_in())


def test_init_writes_problems_that_pass_the_check(run):
    run("init")
    assert "u_t - 0.1*u_xx" in run("check", "problem.toml").replace("-x*(1 - x) + ", "")
    run("init", "my work/rate", "--from", "ageing")
    assert np.array_equal(load_problem("my work/rate.toml").data.values, load_problem("ageing").data.values)
    Path("problem.toml").write_text("mine")
    assert "already exists" in run("init", status=2)
    assert Path("problem.toml").read_text() == "mine"


def test_a_data_file_that_is_missing_or_not_text_is_named(run):
    run("init", "ageing")
    Path("ageing.data.csv").write_text("t,P\n1,2\n", encoding="utf-16")
    assert "ageing.data.csv: it is not UTF-8" in run("check", "ageing.toml", status=2)
    Path("ageing.data.csv").unlink()
    assert "ageing.data.csv: it cannot be read" in run("check", "ageing.toml", status=2)


def test_predict_gives_values_and_derivatives_of_a_solved_problem(run):
    Path("decay.toml").write_text(
        'unknowns = "y"\nequations = "y_t = -y"\nconditions = "y = 1 at t = 0"\ndomain.t = [0, 1]'
    )
    run("solve", "decay.toml", "--out", "out", "--tol", "1e-5")
    Path("p.csv").write_text("\ufeffname;T\r\n=cmd();0,25\r\nb;1\r\n", encoding="utf-8")
    header, rows = run("predict", "out", "p.csv", "--derivatives", "y'").split("\n", 1)
    assert header == "t,y,y_t"
    expected = np.array([[t, np.exp(-t), -np.exp(-t)] for t in (0.25, 1)])
    assert np.loadtxt(io.StringIO(rows), delimiter=",") == pytest.approx(expected, abs=1e-3)
    run("predict", "out", "--grid", "5", "--out", "grid.npz")
    assert np.load("grid.npz")["t"].tolist() == [0, 0.25, 0.5, 0.75, 1]
    assert "already exists" in run("predict", "out", "--grid", "5", "--out", "grid.npz", status=2)
    assert "a file of points, --grid N" in run("predict", "out", status=2)


def test_the_examples_in_the_manual_pass_the_check(run):
    examples = re.findall(r"```toml\n(.*?)```", (ROOT / "docs" / "format.md").read_text(), re.DOTALL)
    assert examples
    for example in examples:
        Path("example.toml").write_text(example)
        assert "trusted" not in run("check", "example.toml")
