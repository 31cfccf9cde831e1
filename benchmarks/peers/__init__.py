"""Other PINN tools at their best, each run by a driver in an environment of the peers' own."""

import json
import os
import subprocess
import venv
from collections.abc import Sequence
from pathlib import Path

PEERS = ("jinns", "scimba", "pyrfm", "deepxde")

ROOT = Path(__file__).resolve().parents[2]
VENV = ROOT / ".venv-peers"
PYTHON = VENV / "bin" / "python"
REQUIREMENTS = Path(__file__).with_name("requirements.txt")

FASTEST_ON_ONE_CORE = {
    "OMP_NUM_THREADS": "1",
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
    # Keep freed memory, so that large temporaries do not fault their pages in again at every step.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": "8000000000",
}
# These would hold OpenBLAS to slower kernels than it picks by itself.
UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")


def install() -> None:
    """Build the peers' environment unless it already holds the pinned versions."""
    installed = VENV / REQUIREMENTS.name
    if installed.exists() and installed.read_text() == REQUIREMENTS.read_text():
        return
    venv.create(VENV, with_pip=True)
    subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "--requirement", REQUIREMENTS], check=True)
    installed.write_text(REQUIREMENTS.read_text())


def run_peer(name: str, problem: str, seed: int, core: int, extra: Sequence[str] = ()) -> dict:
    """Run one driver pinned to `core` and return its result; `extra` is appended to its command line."""
    install()
    expected = ROOT / "solvers" / "problem" / "catalog" / f"{problem}.expected.csv"
    driver = [str(PYTHON), "-m", f"benchmarks.peers.run_{name}", problem, f"--seed={seed}", f"--expected={expected}"]
    run = subprocess.run(
        ["taskset", "-c", str(core), *driver, *extra],
        cwd=ROOT,
        env={key: value for key, value in os.environ.items() if key not in UNSET} | FASTEST_ON_ONE_CORE,
        capture_output=True,
        text=True,
    )
    if run.returncode:
        raise RuntimeError(f"{name} failed on {problem}, seed {seed}:\n{run.stderr}")
    return json.loads(run.stdout.splitlines()[-1])
