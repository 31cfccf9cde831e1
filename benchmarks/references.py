"""The classical solvers against the catalogue's expected values and, if given, a folder of published solutions.

python -m benchmarks.references [FOLDER]

FOLDER holds burgers_shock.mat, AC.mat, KdV.mat and NLS.mat, from Maziar Raissi's repository maziarraissi/PINNs.
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.io import loadmat

from solvers.problem.load import load_problem
from solvers.problem.problem import Samples
from solvers.reference import Reference
from solvers.reference.classical import solve_classically

PUBLISHED = {
    "burgers": ("burgers_shock.mat", "t", "usol"),
    "allen-cahn": ("AC.mat", "tt", "uu"),
    "kdv": ("KdV.mat", "tt", "uu"),
    "schrodinger": ("NLS.mat", "tt", "uu"),
}


def compare(name: str, against: str, known: Samples, tolerance: float) -> None:
    start = time.process_time()
    ours = solve_classically(load_problem(name), tolerance, effort=60, points=known.points)
    assert ours is not None
    gap = Reference("file", known).relative_l2(ours.samples.values)
    print(f"| {name} | {against} | {gap:.1e} | {ours.own_error:.1e} | {time.process_time() - start:.0f} |", flush=True)


def published(path: Path, times: str, field: str) -> Samples:
    """At every tenth time."""
    arrays = loadmat(path)
    values = arrays[field][:, ::10].ravel()
    points = np.stack(np.meshgrid(arrays["x"].ravel(), arrays[times].ravel()[::10], indexing="ij"), axis=-1)
    parts = [values.real, values.imag] if np.abs(values.imag).max() > 1e-6 else [values.real]
    return Samples(points.reshape(-1, 2), np.column_stack(parts))


def main() -> None:
    print("| Problem | Against | Relative L2 difference | Own error | CPU seconds |\n|---|---|---|---|---|")
    for name in ("burgers", "allen-cahn"):
        expected = load_problem(name).reference
        assert expected is not None
        compare(name, "expected values", expected, 2e-8)
    for name, (file, times, field) in PUBLISHED.items() if sys.argv[1:] else ():
        compare(name, file, published(Path(sys.argv[1]) / file, times, field), 1e-8 if name == "burgers" else 1e-6)


if __name__ == "__main__":
    main()
