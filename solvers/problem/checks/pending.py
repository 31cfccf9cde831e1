"""Notation that is read, but that no solver handles."""

from solvers.errors import InputError
from solvers.problem.problem import Problem


def check(problem: Problem) -> None:
    for constant in problem.inferred:
        if constant.modes:
            hint = "Give a guess near the wanted eigenvalue, and a condition that fixes the mode's size."
            raise InputError("modes cannot be solved for by this release", key=f"infer.{constant.name}", hint=hint)
