import json
import subprocess
import sys

import numpy as np
import pytest

import pinnsmith
from tests.support.problems import heat


def command(*arguments, cwd):
    return subprocess.run(
        [sys.executable, "-P", "-m", "pinnsmith", *arguments], cwd=cwd, capture_output=True, text=True
    )


def test_solve_writes_a_model_that_loads_and_is_never_overwritten_silently(tmp_path):
    (tmp_path / "my heat.toml").write_text(heat().source.text)
    arguments = ("solve", "my heat.toml", "--out", "my result", "--tol", "1e-4", "--threads", "1", "--json")
    done = command(*arguments, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result == json.loads((tmp_path / "my result" / "result.json").read_text())
    assert result["trusted"] and result["status"] == "converged" and result["error"] < 3e-4
    assert "Trusted" in (tmp_path / "my result" / "report.html").read_text()

    solution, x = pinnsmith.load(tmp_path / "my result"), np.linspace(0, 1, 5)
    decay = np.exp(-0.05 * np.pi**2)
    np.testing.assert_allclose(solution(x=x, t=0.5), decay * np.sin(np.pi * x), atol=2e-4)
    np.testing.assert_allclose(solution("u", "u_x", x=x, t=0.5)["u_x"], decay * np.pi * np.cos(np.pi * x), atol=5e-3)
    for wrong in ({"x": 1.1, "t": 0}, {"x": np.nan, "t": 0}, {"x": 0.5}):
        with pytest.raises(pinnsmith.InputError):
            solution(**wrong)

    again = command(*arguments, cwd=tmp_path)
    assert again.returncode == 2 and "--overwrite" in again.stderr


@pytest.mark.parametrize(("tol", "seed"), [(1e-2, 0), (1e-2, 1), (5e-3, 2), (1e-3, 3)])
def test_a_run_that_a_tolerance_ends_is_trusted_and_reports_an_estimate_below_it(tol, seed):
    result = pinnsmith.solve("burgers", budget=10, tol=tol, seed=seed, threads=1).result
    assert result["status"] == "converged" and result["trusted"] and result["error_estimate"] < tol


def test_an_untrusted_answer_is_written_and_exits_with_3(tmp_path):
    done = command("solve", "allen-cahn", "--out", "result", "--budget", "0.05", cwd=tmp_path)
    assert done.returncode == 3 and "NOT trusted" in done.stdout
    assert not pinnsmith.load(tmp_path / "result").trusted


@pytest.mark.parametrize("wrong", [{"seconds": 0}, {"tol": -1}, {"seed": -1}, {"recipe": "adamm"}, {"budget": np.nan}])
def test_bad_options_are_refused(wrong):
    with pytest.raises(pinnsmith.InputError):
        pinnsmith.solve("burgers", **wrong)
