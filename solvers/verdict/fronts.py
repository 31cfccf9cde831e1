"""Fronts so thin that the residual is small at every sampled point, though the equations fail inside them."""

import numpy as np
import sympy

from solvers.model.frame import sides_of
from solvers.model.model import Model
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import nonlocals_in
from solvers.problem.geometry.domain import contains
from solvers.problem.problem import Array
from solvers.verdict.scatter import parameters_of, scatter

_LINES, _STOPS, _HALVINGS = 48, 65, 22
_STEEP = 100.0
_UNBALANCED = 0.3
_UNEXPLAINED = 5e-3


def unresolved_front(model: Model, spreads: Array) -> Array | None:
    """A point of such a front. Bisection finds the steepest ones, however thin they are."""
    problem = model.problem
    local = [equation for equation in problem.equations if not nonlocals_in(equation.residual)]
    terms = [sympy.Add.make_args(equation.residual) for equation in local]
    formulas = [Formulas(parts) for parts in terms]
    for piece in model.pieces:
        starts, _ = scatter(problem, problem.interior, max(8, _LINES // len(model.pieces)), piece.box)
        for axis, (low, high) in enumerate(piece.box):
            if axis in parameters_of(problem):
                continue
            fronts, steepness = _steepest(model, starts, axis, (low, high), spreads)
            fronts = fronts[steepness > _STEEP]
            if not len(fronts):
                continue
            # Flanks count too: in the middle of a symmetric front every term can vanish.
            flanks = np.repeat(fronts, 5, axis=0)
            flanks[:, axis] += np.outer((high - low) / steepness[steepness > _STEEP], np.linspace(-0.5, 0.5, 5)).ravel()
            flanks[:, axis] = flanks[:, axis].clip(low, high)
            state = model.state(flanks)
            with np.errstate(all="ignore"):
                parts = [np.array(np.broadcast_arrays(*each(state))).reshape(-1, len(fronts), 5) for each in formulas]
                imbalance = np.fmax.reduce(
                    [abs(p.sum(0)).sum(1) / abs(p).sum((0, 2)) for p in parts if len(p) > 1] or [0]
                )
            if np.sum(imbalance > _UNBALANCED) > len(starts) / 8:
                return fronts[np.argmax(imbalance)]
    return None


def _steepest(model: Model, starts: Array, axis: int, ends: tuple[float, float], spreads: Array) -> tuple[Array, Array]:
    """On the line through each start, the steepest point of the largest change, and spreads per length of the axis."""

    def fields(positions: Array) -> Array:
        points = np.repeat(starts, positions.shape[1], axis=0)
        points[:, axis] = positions.ravel()
        values = np.where(contains(model.problem, points)[:, None], model.values(points) / spreads, np.nan)
        return values.reshape(*positions.shape, -1)

    # Just inside the window, since the next one begins with a small jump.
    positions = np.linspace(*ends, _STOPS) + np.zeros((len(starts), 1))
    positions[:, 0] = np.nextafter(*ends)
    rows, steepness, largest = np.arange(len(starts)), np.zeros(len(starts)), None
    for _ in range(_HALVINGS // 2):
        changes = np.nan_to_num(np.abs(np.diff(fields(positions), axis=1))).max(2)
        worst = changes.argmax(1)
        left, right = positions[rows, worst], positions[rows, worst + 1]
        largest = changes[rows, worst] if largest is None else largest
        steepness = changes[rows, worst] * (ends[1] - ends[0]) / (right - left)
        positions = np.linspace(left, right, 5, axis=1)
    fronts = starts.copy()
    fronts[:, axis] = positions[:, 2]
    # A field may step a little at a switch; the interface's own terms measure that.
    edges = [np.where(np.arange(starts.shape[1]) == axis, edge[:, None], starts) for edge in (left, right)]
    at_switch = (sides_of(model.problem, edges[0]) != sides_of(model.problem, edges[1])).any(0)
    return fronts, np.where((np.asarray(largest) > _UNEXPLAINED) & ~at_switch, steepness, 0)
