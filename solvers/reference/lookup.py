"""Finds the best reference that a problem has."""

import numpy as np

from solvers.problem.algebra.probe import evaluate
from solvers.problem.algebra.symbols import nonlocals_in
from solvers.problem.geometry.domain import domain_of, spread
from solvers.problem.problem import Problem, Samples
from solvers.reference.cache import cached
from solvers.reference.reference import Reference

_EXACT_POINTS = 8192


def reference_for(problem: Problem, tolerance: float = 1e-8, effort: float = 1.8) -> Reference | None:
    """The problem's reference file, else its closed form, else a classical solution, else None.

    A classical solver refines until its own error is below `tolerance` or it has done about `effort` seconds of work.
    """
    if problem.reference is not None:
        return Reference("file", problem.reference)
    if problem.exact is not None:
        points, _ = problem.interior.locate(spread(_EXACT_POINTS, len(problem.axes)))
        return Reference(
            "exact", Samples(points, np.column_stack([evaluate(field, points) for field in problem.exact]))
        )
    if not _is_classical(problem):
        return None

    def compute() -> Reference | None:
        from solvers.reference.classical import solve_classically

        return solve_classically(problem, tolerance, effort)

    return cached(f"{tolerance} {effort} {problem.source.text} {sorted(problem.source.files.items())}", compute)


def _is_classical(problem: Problem) -> bool:
    """Whether it is a forward problem in one variable, or in time and one axis of space."""
    if problem.inferred or problem.data is not None or problem.doubts or domain_of(problem).region is not None:
        return False
    if problem.lacking or nonlocals_in(*(each.residual for each in (*problem.equations, *problem.conditions))):
        return False
    if not all(len(condition.place.fixed) == 1 for condition in problem.conditions):
        return False
    return len(problem.axes) == 1 or (len(problem.axes) == 2 and len(problem.space) == 1 and problem.time is not None)
