"""Users' own objectives on real Ray workers."""

import json
import secrets
import shutil
import sys

import pytest

from tests.support.harness import PINNSMITH, ROOT, setbacks, stored_trials
from tests.support.postgres import free_port

SCRIPT = """
import os, pathlib, signal
import pinnsmith

def objective(trial):
    from solvers import square  # the user's own module of that name
    x = trial.suggest_float("x", -1, 1)
    if trial.number == 1 and not os.path.exists("killed"):
        pathlib.Path("killed").touch()
        trial.report(99, 5)
        os.kill(os.getpid(), signal.SIGKILL)
    return 1 / 0 if trial.number == 2 else -square(x)

study = pinnsmith.search(objective, trials=14, direction="maximize", workers=1)
print(study.best_value == max(-trial.params["x"] ** 2 for trial in study.trials if trial.number != 2))
"""


def test_a_function_of_a_script_is_searched_through_faults(bench):
    (bench.folder / "tune.py").write_text(SCRIPT)
    (bench.folder / "solvers.py").write_text("def square(x):\n    return x**2")
    run = bench.start(sys.executable, "tune.py")
    run.wait()
    assert run.out.read_text() == "True\n"
    trials = stored_trials(bench.folder / "pinnsmith.db")
    assert [trial.state.name for trial in trials] == ["COMPLETE"] * 2 + ["FAIL"] + ["COMPLETE"] * 11
    assert setbacks(trials)[1:] == ["ZeroDivisionError: division by zero (objective, line 12)"] * 3
    assert "the worker died" in setbacks(trials)[0] and not trials[1].intermediate_values


def test_the_torch_example_runs_on_a_cluster_from_files_that_are_gone(bench, postgres_url):
    port, token = free_port(), {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
    code = shutil.copytree(ROOT / "examples", bench.folder / "my code")
    bench.start(PINNSMITH, "cluster", "head", "--host=127.0.0.1", f"--port={port}", env=token).says("head is ready")
    options = "--trials=2", f"--ray=127.0.0.1:{port}", f"--storage={postgres_url}", "--json"
    search = bench.start(PINNSMITH, "search", code / "oscillator_torch.py:objective", *options, env=token)
    search.says("no workers yet")
    shutil.rmtree(code)
    bench.start(PINNSMITH, "cluster", "join", f"127.0.0.1:{port}", "--cpus=1", env=token)
    search.wait()
    report = json.loads(search.out.read_text())
    assert report["trials"]["complete"] == 2 and report["best"]["value"] < -1


def test_the_deepxde_example_learns(bench):
    pytest.importorskip("skopt", reason="DeepXDE is not installed")
    example, home = ROOT / "examples" / "diffusion_deepxde.py:objective", {"HOME": str(bench.folder)}
    search = bench.start(PINNSMITH, "search", example, "--trials=1", "--workers=1", "--pruner=none", env=home)
    search.wait()
    (trial,) = stored_trials(bench.folder / "pinnsmith.db")
    assert trial.value < -0.5 and len(trial.intermediate_values) == 4
    assert "diffusion_deepxde.py:objective" in search.out.read_text() and "winning model" not in search.out.read_text()
