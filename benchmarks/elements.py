"""The linear engineering cases by finite elements: scikit-fem on grids that are graded towards every corner."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import skfem
from scipy.sparse.linalg import splu
from skfem.helpers import ddot, div, dot, grad, sym_grad

Array = np.ndarray


@dataclass(frozen=True)
class Case:
    breaks: Sequence[Sequence[float]]
    """For each axis, its ends and the edges between them."""
    system: Callable[[skfem.Basis], tuple]
    """The matrix, the load and the unknowns that are held at zero."""
    vector: bool = False
    inside: Callable[[Array], Array] | None = None
    grading: float = 2.0


def solved(case: Case, count: int, degree: int) -> Callable[[Array], Array]:
    """With about `count` elements between two breaks; from [points, axes] to [points, fields]."""
    shortest = min(np.diff(each).min() for each in case.breaks)
    lines = [
        np.unique([at for ends in pairwise(each) for at in _graded(*ends, count, shortest, case.grading)])
        for each in case.breaks
    ]
    mesh = (skfem.MeshTri if len(lines) == 2 else skfem.MeshHex).init_tensor(*lines)
    if case.inside:
        mesh = mesh.remove_elements(np.flatnonzero(~case.inside(mesh.p[:, mesh.t].mean(axis=1))))
    element = getattr(skfem, f"ElementTriP{degree}" if len(lines) == 2 else f"ElementHex{degree}")()
    basis = skfem.Basis(mesh, skfem.ElementVector(element) if case.vector else element)
    matrix, load, held = case.system(basis)
    free, weights = np.setdiff1d(np.arange(basis.N), held), np.zeros_like(load)
    options = {"permc_spec": "MMD_AT_PLUS_A", "diag_pivot_thresh": 0.0, "options": {"SymmetricMode": True}}
    weights[free] = splu(matrix[free][:, free].tocsc(), **options).solve(load[free])

    def at(points: Array) -> Array:
        fields = basis.split(weights) if case.vector else [(weights, basis)]
        parts = np.array_split(points, -(-len(points) // 100))
        return np.column_stack([np.concatenate([own.probes(p.T) @ values for p in parts]) for values, own in fields])

    return at


def _graded(low: float, high: float, count: int, shortest: float, power: float) -> Array:
    even = np.linspace(0, 1, 1 + round(count * ((high - low) / shortest) ** 0.5))
    return (low + (high - low) * even**power / (even**power + (1 - even) ** power)).round(14)


def conduction(k: Callable, cooling: Callable, flux: Callable, ambient: float = 300) -> Callable:
    def system(basis: skfem.Basis) -> tuple:
        walls = basis.boundary()
        matrix = skfem.BilinearForm(lambda u, v, w: k(w.x) * dot(grad(u), grad(v))).assemble(basis)
        matrix += skfem.BilinearForm(lambda u, v, w: cooling(w.x) * u * v).assemble(walls)
        return matrix, skfem.LinearForm(lambda v, w: (flux(w.x) + ambient * cooling(w.x)) * v).assemble(walls), []

    return system


def elasticity(moduli: Callable, load: Callable, clamped: Callable) -> Callable:
    def stiffness(u, v, w):
        lame, shear = moduli(w.x)
        return lame * div(u) * div(v) + 2 * shear * ddot(sym_grad(u), sym_grad(v))

    def system(basis: skfem.Basis) -> tuple:
        held = basis.get_dofs(clamped).all()
        return skfem.BilinearForm(stiffness).assemble(basis), skfem.LinearForm(load).assemble(basis), held

    return system


def _room(basis: skfem.Basis) -> tuple:
    matrix = skfem.BilinearForm(lambda u, v, _: 2500 * u * v - dot(grad(u), grad(v))).assemble(basis)
    load = skfem.LinearForm(lambda v, w: np.exp(-((w.x[0] - 0.3) ** 2 + (w.x[1] - 0.6) ** 2) / 0.03**2) * v)
    return matrix, load.assemble(basis), basis.get_dofs().all()


def _cantilever(length: float) -> Case:
    system = elasticity(lambda _: (0.3 / 0.91, 1 / 2.6), lambda v, _: -v[1], lambda x: x[0] == 0)
    return Case([[0, length], [0, 1]], system, vector=True)


def _on(values: Array, level: float) -> Array:
    return np.abs(values - level) < 1e-12


CASES = {
    "fins": Case(
        [[0, 0.002, 0.014, 0.016, 0.028, 0.03], [0, 0.004, 0.024]],
        conduction(lambda _: 200, lambda x: 50 * ~_on(x[1], 0), lambda x: 2e4 * _on(x[1], 0)),
        inside=lambda x: (x[1] < 0.004) | (x[0] % 0.014 < 0.002),
    ),
    "hot-spot": Case(
        [[0, 0.003, 0.01], [0, 0.001, 0.003]],
        conduction(
            lambda x: np.where(x[1] < 0.001, 130, 390),
            lambda x: 5000 * _on(x[1], 0.003),
            lambda x: 5e5 * _on(x[1], 0) * (x[0] < 0.003),
        ),
    ),
    "hot-spot-3d": Case(
        [[0, 0.003, 0.01], [0, 0.003, 0.01], [0, 0.001, 0.003]],
        conduction(
            lambda x: np.where(x[2] < 0.001, 130, 390),
            lambda x: 5000 * _on(x[2], 0.003),
            lambda x: 1e6 * _on(x[2], 0) * (np.maximum(x[0], x[1]) < 0.003),
        ),
    ),
    "glued-block": Case(
        [[0, 1], [0, 1]], elasticity(lambda _: (110, 80), lambda v, _: -200 * v[1], lambda x: x[1] == 0), vector=True
    ),
    "cantilever-5": _cantilever(5),
    "cantilever-20": _cantilever(20),
    "room": Case([[0, 1], [0, 1]], _room, grading=1),
}
