"""What training needs to know of the outputs: whether they are accurate enough, and which cells hold their error."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import scipy
import sympy

from solvers.cells.marking import influence
from solvers.cells.model import CellModel
from solvers.compute import work
from solvers.model.model import Model
from solvers.outputs.errors import error_samples, widened
from solvers.outputs.evaluator import evaluator_of
from solvers.outputs.outputs import sites_of
from solvers.problem.algebra import calculus
from solvers.problem.algebra.symbols import Jet, jets_in, nonlocals_in
from solvers.problem.geometry.domain import domain_of
from solvers.problem.integrals.cubature import Accuracy
from solvers.problem.integrals.evaluator import Evaluator, computed
from solvers.problem.integrals.propagation import Propagation
from solvers.problem.integrals.sites import Sites
from solvers.problem.problem import Array
from solvers.verdict.record import Estimate

_ROUGH = Accuracy(tolerance=1e-3, nodes=1 << 14, panels=4)
_CURVE_POINTS = {1: 9, 2: 3}
_FINEST_GOAL = 1e-6
# An output that is zero, or infinite, would never meet a goal.
_MOST_AHEAD = 1e-3
_ELEMENTS_A_POINT, _CALLS = 200, 200
_READINGS, _FADING = 64, 0.6
_SAY, _SAY_AT_LAST = 1.0, 100.0
"""The most that the outputs' errors count against the fields', before and after these have met their goal."""


def outputs_meet(estimate: Estimate, goal: float, meter: work.Meter) -> bool:
    """Whether the model's own error leaves each output within this share of its size, or the fields far within it."""
    if not estimate.model.problem.outputs:
        return True
    kept = slice(-estimate.noise_samples or None)
    own = replace(
        estimate,
        samples=lambda points, jet: estimate.samples(points, jet)[:, kept],
        constant_samples=estimate.constant_samples[:, kept],
    )
    if own.relative < _MOST_AHEAD * goal:
        return True
    propagated, problem = (
        Propagation(_metered(estimate.model, meter), partial(error_samples, widened(own))),
        estimate.model.problem,
    )
    found = (propagated(each.expression, sites_of(problem, each, _CURVE_POINTS)) for each in problem.outputs)
    goal = max(goal, _FINEST_GOAL)
    return not any(np.linalg.norm(samples, axis=0).max() > goal * np.abs(values).max() for values, samples in found)


def focus_of(model: Model[CellModel], fields_done: bool, meter: work.Meter) -> Array:
    """For each part, how many times more its error counts for the outputs' sake.

    An error fades with distance from its part, and faster in each derivative, so it counts most near what is read.
    """
    (cells,), problem = model.pieces, model.problem
    solution, evaluator, length = cells.solution, _metered(model, meter), domain_of(problem).length
    parts, felt = solution.parts, np.zeros(cells.cells)
    centres, sizes = parts.centre / length, (2 * parts.half / length).max(axis=1)
    for output in problem.outputs:
        sites, reach = sites_of(problem, output, _CURVE_POINTS), np.zeros(cells.cells)
        for points, jet, slopes in _readings(evaluator, output.expression, sites, np.full(len(sites), 1 / len(sites))):
            marks = np.cumsum(np.nan_to_num(slopes, posinf=0))
            chosen = np.searchsorted(marks, (np.arange(_READINGS) + 0.5) / _READINGS * marks[-1])
            distances = scipy.spatial.distance.cdist(centres, points[chosen] / length) + sizes[:, None] / 2
            strength = marks[-1] * cells.scales[jet.unknown] / np.prod(length**jet.orders)
            reach += strength * (distances ** -(_FADING + sum(jet.orders))).mean(axis=1)
            meter.add(work.host_cost(4 * distances.size, 50))
        if (size := np.abs(evaluator.values(output.expression, sites)).max()) > 0:
            felt += (reach / size) ** 2
    highest = solution.weights[..., solution.basis.exponents.sum(axis=1) == solution.basis.degree].cpu().numpy()
    held = np.square(highest / cells.scales[:, None]).sum(axis=(1, 2)) * influence(parts) + 1e-300
    say = _SAY_AT_LAST if fields_done else _SAY
    return 1 + np.nan_to_num(felt * min(1, say * held.sum() / max(held @ felt, 1e-300)))


def _readings(
    evaluator: Evaluator, expression: sympy.Expr, sites: Sites, weights: Array
) -> Iterator[tuple[Array, Jet, Array]]:
    """Where a weighted sum of the expression reads which derivative, and how far each reading moves that sum."""
    sums = {symbol: evaluator.expand(symbol, sites) for symbol in nonlocals_in(expression)}
    known = evaluator.local(expression, sites) | {symbol: found.values for symbol, found in sums.items()}

    def slopes(symbol: sympy.Symbol) -> Array:
        return weights * np.abs(computed(calculus.partial(expression, symbol), known))

    yield from ((sites.points, jet, slopes(symbol)) for symbol, jet in jets_in(expression).items())
    for symbol, found in sums.items():
        if len(found.sites):
            each = np.bincount(found.picks, slopes(symbol))[found.rule.owners] * found.rule.weights
            yield from _readings(evaluator.inner, found.operand, found.sites, each)


def _metered(model: Model, meter: work.Meter) -> Evaluator:
    def fields(points: Array, wanted: Sequence[Jet]) -> list[Array]:
        meter.add(work.host_cost(_ELEMENTS_A_POINT * len(points), _CALLS))
        return model.fields(points, wanted)

    return replace(evaluator_of(model, _ROUGH), fields=fields)
