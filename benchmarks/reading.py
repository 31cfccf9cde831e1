"""CPU time and peak memory of the commands that read users' files, at two sizes each.

python -m benchmarks.reading
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np


def measure(label: str, *arguments: object) -> None:
    process = subprocess.Popen([sys.executable, "-m", "pinnsmith", *map(str, arguments)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 3), label
    print(f"| {label} | {usage.ru_utime + usage.ru_stime:.2f} | {usage.ru_maxrss / 1024:.0f} |", flush=True)


def main() -> None:
    random = np.random.default_rng(0)
    print("| Command | CPU seconds | Peak MB |\n|---|---|---|")
    measure("`--help`", "--help")
    for name in ("burgers", "cavity"):
        measure(f"`check {name}`", "check", name)
    with tempfile.TemporaryDirectory() as scratch:
        problem, table, result = (Path(scratch) / name for name in ("p.toml", "p.data.csv", "result"))
        measure("`init`", "init", problem, "--from", "ageing")
        for rows in (10_000, 100_000):
            np.savetxt(table, random.random((rows, 2)), "%.9g", ",", header="t,P")
            measure(f"`check` with {rows:,} rows of data", "check", problem)
        os.environ["PINNSMITH_CACHE"] = str(Path(scratch) / "cache")
        blank = Path(__file__).parents[1] / "solvers" / "problem" / "blank.toml"
        brief = "--out", result, "--overwrite", "--budget", 0.01, "--threads", 1
        for label, name in ("burgers", "burgers"), ("cavity", "cavity"), ("the blank problem", blank):
            measure(f"`solve` of {label}", "solve", name, *brief)
        for rows in (10_000, 100_000):
            times = 2000 * random.random(rows)
            np.savetxt(table, np.column_stack([times, 1000 / (1 + 2e-3 * times)]), "%.9g", ",", header="t,P")
            measure(f"`solve` with {rows:,} rows of data", "solve", problem, *brief)


if __name__ == "__main__":
    main()
