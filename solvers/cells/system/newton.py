"""Newton's method on a window, damped by Deuflhard's test, which no weighting of the rows can mislead."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from solvers.cells.system.condensed import Condensed, Unsolvable
from solvers.cells.system.misses import misses
from solvers.cells.system.window import Linearisation, Residuals, Window
from solvers.problem.problem import Array

BALANCE = 1000.0
_MOST_STEPS, _MOST_CHORDS = 12, 10
_LENGTHS = (1.0, 0.5, 0.25, 0.1, 0.03)
_CHORDS_PAY = 0.6
_ROUGH, _EXACT = 1e-3, 1e-9
# The iteration may end this far below the error that the cells leave anyway.
_SETTLED, _ROUNDING, _LOOSEST = 0.03, 1e-12, 1e-3


@dataclass(frozen=True)
class Solved:
    weights: Tensor
    residuals: Residuals
    solver: Condensed


def newton(
    window: Window,
    weights: Tensor,
    earlier: Tensor | None,
    constants: Sequence[float],
    scales: Array,
    check_budget: Callable[[], None],
) -> Solved:
    """Raises `Unsolvable` if no step helps. A step to where a root or a logarithm is undefined is shortened."""

    def at(weights: Tensor) -> Residuals | None:
        residuals = window.residuals(weights, earlier, constants)
        return residuals if torch.stack([each.sum() for each in residuals]).isfinite().all() else None

    if (residuals := at(weights)) is None:
        raise Unsolvable
    for _ in range(_MOST_STEPS):
        check_budget()
        solver = Condensed(Linearisation(window, weights, constants, scales), window.basis.degree, BALANCE)
        move = solver.step(residuals, _ROUGH if window.laws.nonlinear else _EXACT)
        if not window.laws.nonlinear:
            if (residuals := at(weights + move)) is None:
                break
            return Solved(weights + move, residuals, solver)
        size = solver.linear.size
        whole = size(move)
        for length in _LENGTHS:
            if (residuals := at(weights + length * move)) is not None:
                chord = solver.step(residuals, _ROUGH)
                if (left := size(chord)) <= max((1 - length / 4) * whole, _ROUNDING):
                    break
        else:
            break
        weights, last = weights + length * move, whole
        # The factor is kept while it converges quickly.
        for _ in range(_MOST_CHORDS if length == 1 else 0):
            missed = float((misses(solver, residuals).squares @ window.shares).sqrt())
            if left < min(_LOOSEST, max(_SETTLED * missed, _ROUNDING)):
                return Solved(weights, residuals, solver)
            if left > _CHORDS_PAY * last or (further := at(weights + chord)) is None:
                break
            after = solver.step(further, _ROUGH)
            if not size(after) < left:
                break
            weights, residuals, chord, last, left = weights + chord, further, after, left, size(after)
    raise Unsolvable
