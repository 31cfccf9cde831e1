"""Computes the expected values of the built-in problems that come with neither a closed form nor outside values.

python -m benchmarks.catalogue_answers [NAME ...]
"""

import re
import sys
from collections.abc import Callable

import numpy as np
from scipy.special import ellipj, roots_jacobi

from solvers.problem.catalogue import built_in
from solvers.problem.load import parse_problem
from solvers.problem.problem import Array, Problem, Source
from solvers.reference.classical import solve_classically
from solvers.reference.reference import distance

Answer = tuple[Array, float]
"""The fields at the points, and their own error."""


def classical(problem: Problem, points: Array) -> Answer:
    reference = solve_classically(problem, tolerance=1e-8, effort=30, points=points)
    assert reference is not None
    return reference.samples.values, reference.own_error


def duffing(_: Problem, points: Array) -> Answer:
    return ellipj(np.sqrt(2) * points, 0.25)[1], 0.0


def quench(_: Problem, points: Array) -> Answer:
    x, t, modes = points[:, :1] / 0.1, points[:, 1:] * 1e-5 / 0.1**2, np.pi * np.arange(1, 400, 2)
    return 300 + 200 * np.sum(4 / modes * np.sin(modes * x) * np.exp(-(modes**2) * t), axis=1, keepdims=True), 0.0


def cavity(problem: Problem, points: Array) -> Answer:
    coarse, fine = (_cavity(order, problem.constants["Re"], points) for order in (28, 36))
    return fine, distance(fine, coarse)


def _cavity(order: int, reynolds: float, points: Array) -> Array:
    """u and v, from the stream function: the lid's own part, plus a polynomial that is clamped on all four walls."""
    nodes = (1 + roots_jacobi(order, 2, 2)[0]) / 2
    polynomial = np.polynomial.Chebyshev
    x = polynomial.identity(domain=[0, 1])
    clamped = [(x * (1 - x)) ** 2 * polynomial.basis(degree, domain=[0, 1]) for degree in range(order)]
    lid = (16 * (x * (1 - x)) ** 2, x**2 * (x - 1))

    def derivative(along_x: int, along_y: int, xs: Array = nodes, ys: Array = nodes) -> Array:
        """On a grid, as a matrix that acts on the coefficients with a 1 put after them for the lid."""
        in_x, in_y = (np.array([f.deriv(n)(at) for f in clamped]).T for n, at in ((along_x, xs), (along_y, ys)))
        return np.column_stack([np.kron(in_x, in_y), np.kron(lid[0].deriv(along_x)(xs), lid[1].deriv(along_y)(ys))])

    u, v = derivative(0, 1), -derivative(1, 0)
    spin_x, spin_y = derivative(3, 0) + derivative(1, 2), derivative(2, 1) + derivative(0, 3)
    friction = (derivative(4, 0) + 2 * derivative(2, 2) + derivative(0, 4)) / reynolds
    weights = np.append(np.zeros(order**2), 1)
    for _ in range(7):
        carried = (u @ weights)[:, None] * spin_x + (v @ weights)[:, None] * spin_y - friction
        jacobian = carried + (spin_x @ weights)[:, None] * u + (spin_y @ weights)[:, None] * v
        weights[:-1] -= np.linalg.solve(jacobian[:, :-1], carried @ weights)
    xs, ys = map(np.unique, points.T)
    return np.column_stack([derivative(0, 1, xs, ys) @ weights, -derivative(1, 0, xs, ys) @ weights])


METHODS: dict[str, Callable[[Problem, Array], Answer]] = {
    **dict.fromkeys(
        ("kdv", "schrodinger", "van-der-pol", "fisher-kpp", "burgers-moving", "allen-cahn-walls"), classical
    ),
    **{"duffing": duffing, "quench": quench, "cavity": cavity},
}


def grid(problem: Problem) -> Array:
    """It leaves out the first time, where the start and the boundary may disagree."""
    if len(problem.axes) == 1:
        lines = [np.linspace(problem.axes[0].low, problem.axes[0].high, 601)]
    elif problem.time is None:
        lines = [np.linspace(axis.low, axis.high, 26) for axis in problem.axes]
    else:
        space, time = problem.axes
        lines = [np.linspace(space.low, space.high, 101), np.linspace(time.low, time.high, 21)[1:]]
    return np.stack(np.meshgrid(*lines, indexing="ij"), axis=-1).reshape(-1, len(lines))


def main() -> None:
    for name in sys.argv[1:] or METHODS:
        path = built_in()[name]
        problem = parse_problem(Source(name, re.sub(r"(?m)^reference = .*", "", path.read_text()), {}))
        points = grid(problem)
        fields, own_error = METHODS[name](problem, points)
        header = ",".join([*(axis.name for axis in problem.axes), *problem.unknowns[: fields.shape[1]]])
        np.savetxt(
            path.with_suffix(".expected.csv"), np.hstack([points, fields]), "%.11g", ",", header=header, comments=""
        )
        print(f"{name}: own error {own_error:.0e}")


if __name__ == "__main__":
    main()
