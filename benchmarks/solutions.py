"""CPU time and peak memory of `predict` and `export` on cells, for two sizes of model and of input.

python -m benchmarks.solutions
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.reading import measure

WAVES = """
unknowns = ["p"]
equations = ["lap(p) + k^2*p = exp(-((x - 0.3)^2 + (y - 0.6)^2)/0.03^2)"]
conditions = ["p = 0 on boundary"]
region = "room - pillar"
domain = { x = [0, 1], y = [0, 1] }
constants = { k = 50 }
shapes = { room = { box = [[0, 1], [0, 1]] }, pillar = { centre = [0.7, 0.4], radius = 0.1 } }
"""


def weights_of(model: Path, wavenumber: float, tolerance: float) -> int:
    """Solves in another process, since a child's peak memory starts from this one's."""
    (problem := model.with_name("waves.toml")).write_text(WAVES)
    options = f"--out={model}", f"--set=k={wavenumber}", f"--tol={tolerance}", "--budget=30", "--overwrite", "--json"
    command = [sys.executable, "-m", "pinnsmith", "solve", str(problem), *options]
    return json.loads(subprocess.run(command, capture_output=True, check=False).stdout)["parameters"]


def main() -> None:
    print("| Command | CPU seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        model, points, mesh = (Path(scratch) / name for name in ("model", "points.csv", "grid.vtu"))
        for wavenumber, tolerance in (15, 1e-3), (80, 1e-4):
            size = f"{weights_of(model, wavenumber, tolerance):,} weights"
            for rows in 100_000, 1_000_000:
                np.savetxt(points, np.random.default_rng(0).random((rows, 2)) * (0.5, 1), "%.9g", ",", header="x,y")
                measure(f"`predict` on {rows:,} points, {size}", "predict", model, points, "--fields", "p,p_x")
                grid = "--grid", round(rows**0.5), "--out", mesh, "--overwrite"
                measure(f"`predict` to a mesh of {rows:,} points, {size}", "predict", model, *grid)
            for suffix in ".onnx", ".pt2":
                measure(
                    f"`export` to {suffix}, {size}", "export", model, "--out", mesh.with_suffix(suffix), "--overwrite"
                )


if __name__ == "__main__":
    main()
