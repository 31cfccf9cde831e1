"""Finds the best reference that a problem has."""

import numpy as np

from solvers.problem.domain import spread
from solvers.problem.probe import evaluate
from solvers.problem.problem import Problem, Samples
from solvers.reference.reference import Reference

_EXACT_POINTS = 8192


def reference_for(problem: Problem) -> Reference | None:
    if problem.reference is not None:
        return Reference("file", problem.reference)
    if problem.exact is not None:
        points, _ = problem.interior.locate(spread(_EXACT_POINTS, len(problem.axes)))
        return Reference(
            "exact", Samples(points, np.column_stack([evaluate(field, points) for field in problem.exact]))
        )
    return None
