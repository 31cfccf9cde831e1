"""Whether an answer stays within the ranges of its tables."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from solvers.problem.algebra.symbols import Jet
from solvers.problem.features import features_of
from solvers.problem.geometry.domain import contains, domain_of
from solvers.problem.integrals.evaluator import Evaluator
from solvers.problem.integrals.sites import Sites
from solvers.problem.problem import Array, Constraint, Problem
from solvers.verdict.record import Estimate
from solvers.verdict.scatter import scatter

_POINTS, _POINTS_ON_A_CONDITION, _SUSPECTS = 4096, 256, 256
_SLACK, _STANDARD_ERRORS = 1e-3, 3.0


def beyond_tables(estimate: Estimate) -> Iterator[str]:
    """A sentence for each table that is left by more than the answer's own error, which may overshoot at a jump."""
    model, problem = estimate.model, estimate.model.problem
    constants, found = list(model.inferred.values()), {}

    def shifted(by: float, points: Array, jets: Sequence[Jet]) -> list[Array]:
        errors = (np.linalg.norm(estimate.samples(points, jet), axis=1) for jet in jets)
        return [values + by * error for values, error in zip(model.fields(points, jets), errors, strict=True)]

    for limit in problem.limits:
        if any(limit.text in doubt for doubt in problem.doubts):
            continue
        sites = _sites(problem, limit, constants)
        excess = np.nan_to_num(Evaluator(problem, model.fields, constants).values(limit.residual, sites))
        if not len(beyond := np.flatnonzero(excess > _SLACK)):
            continue
        beyond = beyond[np.argsort(-excess[beyond])][:: -(-len(beyond) // _SUSPECTS)]
        evaluators = (Evaluator(problem, partial(shifted, by * _STANDARD_ERRORS), constants) for by in (1, -1))
        certain = np.min([each.values(limit.residual, sites.take(beyond)) for each in evaluators], axis=0) > _SLACK
        if certain.any():
            worst = beyond[certain.argmax()]
            found[limit.text] = (
                f"At {domain_of(problem).label(sites.points[worst])}, {limit.text}, by {excess[worst]:.1%} of that "
                "range. Add rows to the table that cover the answer."
            )
    yield from found.values()


def _sites(problem: Problem, limit: Constraint, constants: Sequence[float]) -> Sites:
    """Extremes lie on the boundary and in small sources, which even points seldom meet."""
    points, normals = scatter(problem, limit.place, _POINTS)
    if limit.place is not problem.interior:
        return Sites(points, normals)
    edges = [scatter(problem, each.place, _POINTS_ON_A_CONDITION)[0] for each in problem.conditions]
    boxes = [features_of(problem, each, constants) for each in problem.equations]
    middles = np.vstack([(each.low + each.high) / 2 for each in boxes])
    points = np.vstack([points, *edges, middles[contains(problem, middles)]])
    return Sites(points, np.zeros_like(points))
