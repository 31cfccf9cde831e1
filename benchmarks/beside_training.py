"""The CPU time that `pinnsmith solve` takes beside training: imports, reading, the verdict and the page.

python -m benchmarks.beside_training [PROBLEM ...]
"""

import os
import subprocess
import sys
import tempfile
from statistics import median

_REPEATS = 5
# The command itself, with a stopwatch on the call that trains.
_TIMED = """
import time
from solvers.exits import run_program

def program(prog_name):
    from pinnsmith.cli import app
    from solvers.training import train

    def timed(*arguments, train=train.train, **options):
        began = time.process_time()
        run = train(*arguments, **options)
        print("training", time.process_time() - began)
        return run

    train.train = timed
    app(prog_name=prog_name)

run_program(program, "pinnsmith")
"""


def cpu_seconds(*arguments: str) -> tuple[float, str]:
    # An installed package has its bytecode.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    before = sum(os.times()[2:4])
    done = subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True, check=False)
    assert done.returncode in (0, 3), done.stderr
    return sum(os.times()[2:4]) - before, done.stdout


def beside_training(problem: str, out: str) -> float:
    options = "--out", out, "--overwrite", "--tol", "1e-3", "--threads", "1", "--device", "cpu"
    whole, printed = cpu_seconds("-c", _TIMED, "solve", problem, *options)
    return whole - float(printed.split()[1])


def main() -> None:
    bare = "import gc, os; gc.disable(); import torch; os._exit(0)"
    print(f"Python and torch alone: {median(cpu_seconds('-c', bare)[0] for _ in range(_REPEATS)):.2f} s", flush=True)
    with tempfile.TemporaryDirectory() as out:
        for problem in sys.argv[1:] or ["burgers", "plate", "cavity"]:
            print(f"{problem}: {median(beside_training(problem, out) for _ in range(_REPEATS)):.2f} s", flush=True)


if __name__ == "__main__":
    main()
