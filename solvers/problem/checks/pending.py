"""Notation that is read, but that no solver handles."""

from solvers.errors import InputError
from solvers.problem.algebra.symbols import nonlocals_in
from solvers.problem.problem import Problem


def check(problem: Problem) -> None:
    for constraint in (*problem.equations, *problem.conditions):
        if nonlocals_in(constraint.residual):
            hint = "Make it an unknown of its own, with an equation for its derivative."
            raise InputError(
                "an integral or a field at other coordinates cannot be solved", key=constraint.text, hint=hint
            )

    if problem.outputs:
        raise InputError("they cannot be computed by this release", key="outputs")

    for constant in problem.inferred:
        if constant.modes:
            hint = "Give a guess near the wanted eigenvalue, and a condition that fixes the mode's size."
            raise InputError("modes cannot be solved for by this release", key=f"infer.{constant.name}", hint=hint)
