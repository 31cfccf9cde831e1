"""Weights for Newton's method to start from."""

from collections.abc import Callable

import numpy as np
import sympy
from torch import Tensor

from solvers.cells.laws import Laws
from solvers.cells.patchwork import Patchwork
from solvers.cells.system.window import Window
from solvers.problem.algebra.calculus import partial
from solvers.problem.algebra.probe import evaluate_in
from solvers.problem.algebra.symbols import axis_symbol, jets_in
from solvers.problem.problem import Array

Guess = Callable[[Array], Array]
"""From points to [unknowns, points]."""


def stated(window: Window, rest: Array, guess: Guess | None = None) -> Tensor:
    """A given guess, or else the initial values held still, the problem's guesses or constants."""
    problem, points = window.laws.problem, window.interior.points
    values = np.tile(rest[:, None, None], (1, *points.shape[:2]))
    if window.laws.nonlinear and guess:
        values = np.nan_to_num(guess(points.reshape(-1, points.shape[2]))).reshape(values.shape)
    elif window.laws.nonlinear:
        for unknown, form in (dict(problem.guesses) | _initial_values(window.laws)).items():
            found = evaluate_in(problem, form, points.reshape(-1, points.shape[2])).reshape(points.shape[:2])
            values[unknown] = np.where(np.isfinite(found), found, rest[unknown])
    return (window.basis.tensor(values) @ window.basis.projection).transpose(0, 1).contiguous()


def carried(window: Window, source: Patchwork, time: float | None = None) -> Tensor:
    """Another patchwork's function on this window's parts; with a `time`, its state then, held still."""
    points, inside = window.interior.points.copy(), window.interior.inside
    if time is not None:
        points[..., window.laws.problem.time] = time
    # Beyond its own material a part goes on with the network that holds the rest of it.
    anchors = points[np.arange(len(points)), np.argmax(inside * window.basis.weights, axis=1)]
    owners = source.parts.at(source.outlines, anchors)[:, None].repeat(points.shape[1], axis=1)
    astride = (np.abs(points - source.parts.centre[owners]) > source.parts.half[owners]).any(axis=2) & inside
    owners[astride] = source.parts.at(source.outlines, points[astride])
    values = source.at(points.reshape(-1, points.shape[2]), [(0,) * points.shape[2]], owners.ravel())
    window.meter.add(source.cost(owners.size))
    return (values.view(-1, *owners.shape) @ window.basis.projection).transpose(0, 1).contiguous()


def _initial_values(laws: Laws) -> dict[int, sympy.Expr]:
    time, found = laws.problem.time, {}
    for condition in laws.problem.conditions if laws.direction else ():
        jets = jets_in(condition.residual)
        if condition.place.fixed.keys() == {time} and len(jets) == 1:
            ((symbol, jet),) = jets.items()
            if not any(jet.orders) and (slope := partial(condition.residual, symbol)).is_Number:
                start = {symbol: sympy.S.Zero} | {
                    axis_symbol(axis): sympy.Float(at) for axis, at in condition.place.fixed.items()
                }
                found[jet.unknown] = -condition.residual.xreplace(start) / slope
    return found
