"""Writes the expected values of the benchmark problems that have no closed form, by finite elements.

python -m benchmarks.expected_values

It prints how far a coarser grid differs, which bounds their own error.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import skfem
from skfem.helpers import ddot, div, dot, grad, mul

from benchmarks.elements import Array, Case, elasticity, solved
from solvers.problem.load import load_problem
from solvers.verdict.scatter import scatter

FOLDER = Path(__file__).with_name("problems")


def _exchange(k: Callable, transfer: Callable, outside: Callable) -> Callable:
    def system(basis: skfem.Basis) -> tuple:
        matrix = skfem.BilinearForm(lambda u, v, w: k(w.x) * dot(grad(u), grad(v))).assemble(basis)
        matrix += skfem.BilinearForm(lambda u, v, w: transfer(w.x) * u * v).assemble(basis.boundary())
        return matrix, skfem.LinearForm(lambda v, w: transfer(w.x) * outside(w.x) * v).assemble(basis.boundary()), []

    return system


BRIDGE = Case(
    [[0, 0.12, 0.36, 1.2], [0, 0.9, 1.1, 2]],
    _exchange(
        lambda x: np.where(np.abs(x[1] - 1) < 0.1, 2.3, np.where(x[0] < 0.12, 0.035, 0.8)),
        lambda x: np.where(x[0] < 1e-12, 25, 7.7 * (np.abs(x[1] - 1) < 1 - 1e-12) * (x[0] < 1.2 - 1e-12)),
        lambda x: np.where(x[0] < 1e-12, -5, 20),
    ),
    inside=lambda x: (x[0] < 0.36) | (np.abs(x[1] - 1) < 0.1),
    grading=3,
)
PILE = Case(
    [[-20, -0.1, 0.1, 20], [-10, -7, -5, 0]],
    _exchange(lambda x: np.where(x[1] > -7, 1, 0.02), lambda x: 1e9 * (x[1] > -1e-12), lambda x: 1 + 5 * (x[0] < 0)),
    inside=lambda x: (np.abs(x[0]) > 0.1) | (x[1] < -5),
    grading=3,
)
STRIP = Case(
    [[0, 0.02], [0, 0.001, 0.002]],
    elasticity(
        lambda x: (np.where(x[1] < 0.001, 7e10, 9e10), np.where(x[1] < 0.001, 4e10, 6e10)),
        lambda v, w: np.where(w.x[1] < 0.001, 5e8, 5e7) * div(v),
        lambda x: x[0] == 0,
    ),
    vector=True,
    grading=3,
)


def cavity(count: int) -> Callable[[Array], Array]:
    """Newton's method on Taylor-Hood elements, with the Reynolds number raised in steps to 3,200."""
    line = (1 - np.cos(np.linspace(0, np.pi, count + 1))) / 2
    flow = skfem.Basis(skfem.MeshTri.init_tensor(line, line), skfem.ElementVector(skfem.ElementTriP2()), intorder=5)
    pressure = flow.with_element(skfem.ElementTriP1())
    viscous = skfem.BilinearForm(lambda u, v, _: ddot(grad(u), grad(v))).assemble(flow)
    balance = skfem.BilinearForm(lambda u, q, _: -div(u) * q).assemble(flow, pressure)
    carried = skfem.BilinearForm(lambda u, v, w: dot(mul(grad(u), w.a) + mul(grad(w.a), u), v))
    state, held = np.zeros(flow.N + pressure.N), np.r_[flow.get_dofs().all(), flow.N]
    lid = flow.get_dofs(lambda x: x[1] == 1).all("u^1")
    state[lid] = flow.doflocs[0, lid] % 1 > 0
    for reynolds in (*np.geomspace(50, 3200, 19), 3200, 3200, 3200):
        inertia = carried.assemble(flow, a=flow.interpolate(state[: flow.N]))
        matrix = skfem.bmat([[viscous / reynolds + inertia, balance.T], [balance, None]], "csr")
        state = skfem.solve(
            *skfem.condense(matrix, np.r_[inertia @ state[: flow.N] / 2, pressure.zeros()], state, D=held)
        )
    return lambda points: np.column_stack([own.probes(points.T) @ part for part, own in flow.split(state[: flow.N])])


def main() -> None:
    for name, (solve, counts) in {
        "fresh/thermal-bridge": (partial(solved, BRIDGE, degree=4), (10, 20)),
        "fresh/sheet-pile": (partial(solved, PILE, degree=4), (4, 7)),
        "fresh/bimetal": (partial(solved, STRIP, degree=4), (8, 14)),
        "cavities/cavity-3200": (cavity, (40, 60)),
    }.items():
        problem = load_problem(FOLDER / f"{name}.toml")
        points = scatter(problem, problem.interior, 400)[0]
        coarse, fine = (solve(count)(points) for count in counts)
        print(f"{name}: {(np.sqrt(np.mean((coarse - fine) ** 2, axis=0)) / fine.std(axis=0)).max():.1e}", flush=True)
        table = pd.DataFrame(np.c_[points, fine], columns=["x", "y", *problem.unknowns[: fine.shape[1]]])
        table.to_csv(FOLDER / f"{name}.expected.csv", index=False, float_format="%.9g")


if __name__ == "__main__":
    main()
