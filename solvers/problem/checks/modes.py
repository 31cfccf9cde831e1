"""An eigenvalue problem is linear and has no sources, so that any multiple of a mode is one too."""

import numpy as np

from solvers.errors import InputError
from solvers.problem.algebra.probe import evaluate_in
from solvers.problem.algebra.symbols import jets_in, nonlocals_in
from solvers.problem.operator import patch_of
from solvers.problem.pencil import Pencil
from solvers.problem.problem import Problem


def check(problem: Problem) -> None:
    if not (eigenvalues := [constant for constant in problem.inferred if constant.modes]):
        return
    key = f"infer.{eigenvalues[0].name}"
    if len(problem.inferred) > 1 or problem.data is not None:
        raise InputError("a problem with an eigenvalue can have no data and no other constant to infer", key=key)
    if len(problem.axes) > len(problem.space):
        hint = "Name the axis of an ODE x, and use `pinnsmith sweep` for a parameter."
        raise InputError("a problem with an eigenvalue can have only axes of space", key=key, hint=hint)
    if problem.exact or problem.reference is not None:
        raise InputError("modes have no one size or sign, so they cannot be scored against a reference", key=key)
    for constraint in (*problem.equations, *problem.conditions):
        if nonlocals_in(constraint.residual):
            raise InputError(
                f"{constraint.text!r} has an integral or a value at another point, so its modes cannot be found",
                key=key,
                hint="Modes are normalised for you: remove any condition that fixes their size.",
            )
        points, normals = (array[:64] for array in patch_of(constraint).probe)
        symbols = list(jets_in(constraint.residual))
        trial = np.random.default_rng(0).uniform(0.2, 0.8, (len(symbols), len(points)))
        once, scaled = (
            evaluate_in(problem, constraint.residual, points, normals, dict(zip(symbols, factor * trial, strict=True)))
            for factor in (1, -2)
        )
        if not np.allclose(-2 * once, scaled, rtol=1e-9, atol=1e-12 * np.abs(once).max()):
            raise InputError(
                f"{constraint.text!r} has a source or is not linear, which a problem with an eigenvalue may not",
                key=key,
                hint="Modes are normalised for you: remove any condition that fixes their size.",
            )
    if not Pencil(problem).moving:
        raise InputError(f"{eigenvalues[0].name} multiplies no unknown, so it cannot be an eigenvalue", key=key)
