"""Where initial data jump or kink and diffusion smooths them at once, the heat kernel's answer becomes one more input.

Cells need no such help. It serves the published recipes, and the problems that cells cannot take.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import sympy

from solvers.model.lift import disagree, face_value, onto, probes, values_on
from solvers.network.jets import Jets, jets_for
from solvers.network.known import coordinates, flips, known_jets
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.nodes import exp
from solvers.problem.algebra.symbols import axis_symbol, jet_symbol, jets_in
from solvers.problem.problem import Array, Axis, Problem

_MOST_FRONTS = 8
_THINNEST = 1e-9
_STEP = 1e-6


@dataclass(frozen=True)
class Front:
    axis: int
    position: float
    kind: Literal["jump", "kink", "wall"]
    """A wall is the exponential of a boundary layer, and comes only from models of formats 1 and 2."""
    rate: float
    """The diffusivity at a jump or a kink; at a wall, the exponent per length along the axis."""

    def jets(self, problem: Problem, points: Array, jets: Jets) -> Array:
        return known_jets((self.formula(problem),), jets, points)[0]

    def formula(self, problem: Problem) -> sympy.Expr:
        return _feature(self, problem.axes, problem.time)


@lru_cache(maxsize=64)
def _feature(front: Front, axes: tuple[Axis, ...], time: int | None) -> sympy.Expr:
    if front.kind == "wall":
        return exp(front.rate * (axis_symbol(front.axis) - front.position))
    axis = axes[front.axis]
    length = axis.high - axis.low
    distance = (axis_symbol(front.axis) - front.position) / length
    turn = sympy.Integer(1)
    if axis.periodic:
        distance, turn = sympy.sin(np.pi * distance) / np.pi, sympy.cos(np.pi * distance)
    assert time is not None
    age = axis_symbol(time) - axes[time].low
    width = sympy.sqrt(sympy.Mul(4 * front.rate / length**2, age, evaluate=False) + _THINNEST**2)
    step = sympy.erf(distance / width, evaluate=False)
    if front.kind == "kink":
        return 4 * (distance * step + width * sympy.exp(-((distance / width) ** 2)) / np.sqrt(np.pi))
    return step * turn / 2


def fronts_of(problem: Problem) -> tuple[Front, ...]:
    points = probes(problem)
    fronts: list[Front] = []
    for condition in problem.conditions:
        found = face_value(condition)
        if not found or found[1][0] != problem.time or problem.switches:
            continue
        unknown, face = found
        for axis in range(len(problem.axes)):
            diffusivity = _diffusivity(problem, unknown, axis, points)
            if axis == problem.time or not diffusivity > 0:
                continue
            fronts += [Front(axis, at, kind, diffusivity) for at, kind in _breaks(problem, face[2], axis, points)]
            fronts += [
                Front(axis, other.face[1], "jump" if face_value(other) else "kink", diffusivity)
                for other in problem.conditions
                if other.face and other.face[0] == axis and disagree(problem, unknown, face, other, points)
            ]
    return tuple(dict.fromkeys(fronts))[:_MOST_FRONTS]


def _diffusivity(problem: Problem, unknown: int, axis: int, points: Array) -> float:
    """D in u_t = D u_xx + ..., where an equation has that form. Unknowns in it count with their initial values."""
    assert problem.time is not None
    count, initial = len(problem.axes), values_on(problem, problem.time, problem.axes[problem.time].low)
    rate = jet_symbol(unknown, tuple(int(index == problem.time) for index in range(count)))
    bend = jet_symbol(unknown, tuple(2 * (index == axis) for index in range(count)))
    for equation in problem.equations:
        if equation.residual.has(rate) and all(sum(jet.orders) <= 2 for jet in jets_in(equation.residual).values()):
            ratio = (-equation.residual.diff(bend) / equation.residual.diff(rate)).xreplace(initial)
            if ratio.free_symbols <= coordinates(points).keys():
                with np.errstate(all="ignore"):
                    return float(np.median(Formulas([ratio])(coordinates(points))[0]))
    return 0.0


def _breaks(
    problem: Problem, value: sympy.Expr, index: int, points: Array
) -> list[tuple[float, Literal["jump", "kink"]]]:
    """Where initial values jump or kink across a plane: at a periodic seam, or where a test on one axis flips."""
    axis = problem.axes[index]
    levels = [test.lhs - test.rhs for test in value.atoms(sympy.core.relational.Relational)]
    levels += [node.args[0] for node in value.atoms(sympy.Heaviside)]
    pairs = [(root, root) for root in flips(levels, index, axis)[:_MOST_FRONTS]] + [
        (axis.high, axis.low)
    ] * axis.periodic
    step, plain = _STEP * (axis.high - axis.low), jets_for([(0,) * len(problem.axes)])

    def at(position: float) -> Array:
        return known_jets((value,), plain, onto(points, [(index, position)]))[0, 0]

    spread = np.ptp(known_jets((value,), plain, points))
    breaks: list[tuple[float, Literal["jump", "kink"]]] = []
    for left, right in pairs:
        before, after = [at(left - n * step) for n in (1, 2)], [at(right + n * step) for n in (1, 2)]
        if np.abs(2 * (after[0] - before[0]) - (after[1] - before[1])).max() > _STEP * spread:
            breaks.append((right, "jump"))
        elif np.abs((after[1] - after[0]) - (before[0] - before[1])).max() > 0.02 * _STEP * spread:
            breaks.append((right, "kink"))
    return breaks
