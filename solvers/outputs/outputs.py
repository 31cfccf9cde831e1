"""The outputs of a model, and any other expression on it. All goes through `Model.jets`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import sympy

from solvers.model.model import Model
from solvers.outputs.errors import error_samples, widened
from solvers.outputs.evaluator import ModelEvaluator, evaluator_of
from solvers.problem.algebra.symbols import inferred_symbol, nonlocals_in
from solvers.problem.integrals.cubature import Accuracy
from solvers.problem.integrals.evaluator import Evaluator, entries_in
from solvers.problem.integrals.propagation import Propagation
from solvers.problem.integrals.sites import Sites
from solvers.problem.nonlocals import Aggregate, Elsewhere, Integral
from solvers.problem.problem import Array, Axis, Output, Problem
from solvers.verdict.record import Estimate

UNCERTAIN = 0.005
"""An output whose estimated error is more than this share of its size may be 1% off, and is marked."""
# With fields this far off, a linearisation says nothing of an output.
_BEYOND_ESTIMATES = 0.5
_ROUNDING = 1e-12
_FINE = Accuracy(tolerance=1e-9, nodes=1 << 19, panels=4)
_COARSE = Accuracy(tolerance=1e-3, nodes=1 << 12, panels=4)
_CURVE_POINTS = {1: 101, 2: 21, 3: 7}


def outputs_of(model: Model, estimate: Estimate | None = None) -> dict[str, dict[str, Any]]:
    """For each output, ready for JSON: `value`, `error` and `uncertain`; `at` for an extreme, and `axes` for a curve.

    A curve's values, errors and axes are lists of one length. What is not known is None, as all errors are without
    an estimate.
    """
    evaluator = evaluator_of(model, _FINE)
    if estimate is not None and not (model.coverage == 1 and estimate.relative < _BEYOND_ESTIMATES):
        estimate = None
    if estimate is not None:
        # Quadrature need not be much better than the fields.
        tolerance = float(np.clip(estimate.relative / 100, 1e-12, 1e-6))
        evaluator = replace(evaluator, accuracy=_FINE._replace(tolerance=tolerance))
        estimate = widened(estimate)
    return {output.name: _reported(output, evaluator, estimate) for output in model.problem.outputs}


def _reported(output: Output, evaluator: ModelEvaluator, estimate: Estimate | None) -> dict[str, Any]:
    problem, expression = evaluator.problem, output.expression
    sites = sites_of(problem, output, _CURVE_POINTS)
    values, samples = Propagation(evaluator)(expression, sites)
    errors = np.full(len(sites), np.nan)
    if estimate is not None:
        # A network's samples are dear, and smooth enough for a few nodes.
        sampled = evaluator if evaluator.cells else replace(evaluator, accuracy=_COARSE)
        of_model = Propagation(sampled, partial(error_samples, estimate))
        parts = [samples, of_model(expression, sites)[1], _ROUNDING * values[None]]
        parts += _of_moved_points(expression, sites, values, evaluator, estimate)
        errors = np.linalg.norm(np.concatenate(parts), axis=0)
    uncertain = not np.max(errors) <= UNCERTAIN * np.max(np.abs(values))
    if not output.axes:
        extreme = {"at": at} if (at := _extreme_at(expression, sites, evaluator)) else {}
        return {"value": _listed(values)[0], "error": _listed(errors)[0], "uncertain": uncertain, **extreme}
    axes = {problem.axes[axis].name: sites.points[:, axis].tolist() for axis in output.axes}
    return {"value": _listed(values), "error": _listed(errors), "uncertain": uncertain, "axes": axes}


def _listed(values: Array) -> list[float | None]:
    return [float(value) if np.isfinite(value) else None for value in values]


def _ticks(axis: Axis, count: int) -> Array:
    return np.geomspace(axis.low, axis.high, count) if axis.logarithmic else np.linspace(axis.low, axis.high, count)


def sites_of(problem: Problem, output: Output, counts: Mapping[int, int]) -> Sites:
    """A grid along the axes that it varies with. `counts` gives the points along each, by the number of those axes."""
    axes, count = output.axes, counts.get(len(output.axes), 3)
    ticks = [_ticks(axis, count if index in axes else 1) for index, axis in enumerate(problem.axes)]
    points = np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1).reshape(-1, len(ticks))
    return Sites(points, np.zeros_like(points))


def _of_moved_points(
    expression: sympy.Expr, sites: Sites, values: Array, evaluator: Evaluator, estimate: Estimate
) -> list[Array]:
    """What the errors of inferred constants add where they set a position, or the end of an integral."""
    entries = entries_in(evaluator.problem, expression)
    positions = [each for entry in entries if isinstance(entry, Elsewhere) for each in entry.at]
    positions += [each for entry in entries if isinstance(entry, Integral) for each in (entry.low, entry.high)]
    changes = []
    for index, samples in enumerate(estimate.constant_samples):
        if any(each.has(inferred_symbol(index)) for each in positions):
            constants = evaluator.constants + np.linalg.norm(samples) * (np.arange(len(evaluator.constants)) == index)
            changes.append((replace(evaluator, constants=constants).values(expression, sites) - values)[None])
    return changes


def _extreme_at(expression: sympy.Expr, sites: Sites, evaluator: Evaluator) -> dict[str, float]:
    """Where it is, if the expression is of one maximum or minimum."""
    if len(inside := nonlocals_in(expression)) != 1:
        return {}
    ((symbol, index),) = inside.items()
    problem, entry = evaluator.problem, evaluator.problem.nonlocals[index]
    if not (isinstance(entry, Elsewhere) or (isinstance(entry, Aggregate) and entry.kind in ("max", "min"))):
        return {}
    there = evaluator.expand(symbol, sites).sites
    over = entry.over if isinstance(entry, Aggregate) else ()
    return _extreme_at(entry.operand, there, evaluator) | {
        problem.axes[a].name: float(there.points[0, a]) for a in over
    }
