"""Picks the classical solver that suits a problem, and keeps its best answer."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

import numpy as np

from solvers.problem.geometry.domain import domain_of, spread
from solvers.problem.problem import Array, Problem, Samples
from solvers.reference import boundary_value, initial_value, lines
from solvers.reference.effort import Effort, Unsolved
from solvers.reference.ordinary import FirstOrder
from solvers.reference.reference import Reference, distance

USABLE = 1e-3
"""The largest own error of a reference that is handed out: a tenth of the error that costs an answer its trust."""


def solve_classically(
    problem: Problem, tolerance: float, effort: float, points: Array | None = None
) -> Reference | None:
    """Refine until the own error is below `tolerance` or the effort is spent; None if it is not `USABLE` by then."""
    points = _sample_points(problem) if points is None else points
    best = None
    # scipy answers non-finite numbers and singular matrices with ValueError.
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"), suppress(Unsolved, ValueError):
        method, answers = _method(problem, points, Effort(effort))
        for fields, error in answers:
            if error <= (best.own_error if best else USABLE):
                best = Reference("classical", Samples(points, fields), error, method)
            elif best and error > 100 * best.own_error:
                # Rounding sets in gently. A leap means that the coarser grids had agreed by missing something.
                best = None
            if best and best.own_error <= tolerance:
                break
    return best


def _method(problem: Problem, points: Array, effort: Effort) -> tuple[str, Iterator[tuple[Array, float]]]:
    if len(problem.axes) == 2:
        name = "Fourier collocation" if problem.axes[problem.space[0]].periodic else "finite differences"
        return f"{name} with Radau steps", lines.solutions(problem, points, effort)
    (axis,), places = problem.axes, {condition.place.fixed[0] for condition in problem.conditions}
    stated = len(FirstOrder(problem, effort).state) == len(problem.conditions)
    if places in ({axis.low}, {axis.high}) and stated and not axis.periodic:
        name, answers = "LSODA", initial_value.solutions(problem, places.pop(), points[:, 0], effort)
    else:
        name, answers = "adaptive finite differences", boundary_value.solutions(problem, points[:, 0], effort)
    return name, ((fine, distance(fine, coarse)) for coarse, fine in pairwise(answers))


def _sample_points(problem: Problem) -> Array:
    """A grid whose counts are prime, so that it does not keep meeting one phase of a wave."""
    domain = domain_of(problem)
    if len(problem.axes) == 1:
        return domain.low + np.sort(spread(2048, 1), axis=0) * domain.length
    forward = any(c.face == (problem.time, domain.low[problem.time]) for c in problem.conditions)
    unit = [(np.arange(41) + forward) / 41 if axis == problem.time else (np.arange(199) + 0.5) / 199 for axis in (0, 1)]
    return domain.low + np.stack(np.meshgrid(*unit, indexing="ij"), axis=-1).reshape(-1, 2) * domain.length
