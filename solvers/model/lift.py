"""Conditions built into the network: a field is lift + envelope * output, whatever the weights.

Only values on whole faces of a box qualify, and only where they are smooth and agree with the conditions that they
meet. Otherwise the lift would freeze a kink or a jump that the true solution smooths out.
"""

from collections.abc import Iterable
from functools import lru_cache
from itertools import permutations

import numpy as np
import sympy

from solvers.network.jets import jets_for
from solvers.network.known import coordinates, derivative, known_jets
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import axis_symbol, jet_symbol, jets_in, normal_symbol
from solvers.problem.algebra.tables import Tabulated
from solvers.problem.features import features_of
from solvers.problem.problem import Array, Axis, Constraint, Problem

OFFSET = sympy.Symbol("offset", real=True)
Face = tuple[int, float, sympy.Expr]
"""An axis, its value, and the field's value there."""

_ROUGH = (sympy.Piecewise, sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Min, sympy.Max, sympy.floor, sympy.ceiling)
_AGREEMENT = 1e-9
_LARGEST_EXPRESSION = 200
_PROBES = 64
# A lift has three terms to the power of its axes, and its envelope leaves ever less of the box.
_MOST_AXES = 4


def face_value(condition: Constraint) -> tuple[int, Face] | None:
    """The unknown and its face, where a condition gives one field's value on a whole face."""
    jets = jets_in(condition.residual)
    if condition.face is None or len(jets) != 1:
        return None
    ((symbol, jet),) = jets.items()
    slope = condition.residual.diff(symbol)
    if any(jet.orders) or not slope.is_number or slope == 0:
        return None
    axis, position = condition.face
    value = (-condition.residual.subs(symbol, 0) / slope).subs(axis_symbol(axis), position)
    if not value.free_symbols <= set(map(axis_symbol, range(len(jet.orders)))):
        return None
    return jet.unknown, (axis, position, value)


@lru_cache(maxsize=256)
def lift(axes: tuple[Axis, ...], faces: tuple[Face, ...]) -> tuple[sympy.Expr, sympy.Expr]:
    """Transfinite interpolation of the faces' values, and an envelope that vanishes on those faces alone."""
    lifted, envelope = OFFSET, sympy.Integer(1)
    for axis in sorted({face[0] for face in faces}):
        x, length = axis_symbol(axis), axes[axis].high - axes[axis].low
        ends = {position: value for index, position, value in faces if index == axis}
        distances = {end: (x - end) / length * (1 if end == axes[axis].low else -1) for end in ends}
        lifted += sum(
            (value - lifted.subs(x, end)) * (1 - distances[end] if len(ends) == 2 else 1) for end, value in ends.items()
        )
        envelope *= sympy.prod([2 * distance for distance in distances.values()])
    return lifted, envelope


def probes(problem: Problem) -> Array:
    """A few fixed points of the box, its corners among them."""
    unit = np.random.default_rng(0).random((_PROBES, len(problem.axes)))
    unit[: _PROBES // 4] = unit[: _PROBES // 4].round()
    return np.array([axis.low for axis in problem.axes]) + unit * [axis.high - axis.low for axis in problem.axes]


def built_in_conditions(problem: Problem) -> tuple[int, ...]:
    """The indices of the conditions that may be built in."""
    if problem.switches:
        return ()
    points = probes(problem)
    values = {index: found for index, condition in enumerate(problem.conditions) if (found := face_value(condition))}
    if len({face[0] for _, face in values.values()}) > _MOST_AXES:
        values = {index: found for index, found in values.items() if found[1][0] == problem.time}
    usable = {index for index, (_, face) in values.items() if _smooth(problem, face, points)}
    usable = {index for index in usable if not len(features_of(problem, problem.conditions[index]))}
    for index, other in permutations(range(len(problem.conditions)), 2):
        if index in values and disagree(problem, *values[index], problem.conditions[other], points):
            usable.discard(index)
    # A rough value on one face leaks into the lift of every face that it meets.
    spoilt = {values[index][0] for index in values.keys() - usable if values[index][1][0] != problem.time}
    return tuple(sorted(index for index in usable if values[index][0] not in spoilt))


def _smooth(problem: Problem, face: Face, points: Array) -> bool:
    value = face[2]
    if value.has(*_ROUGH, Tabulated) or sympy.count_ops(value) > _LARGEST_EXPRESSION:
        return False
    if any(power.base.free_symbols and not power.exp.is_integer for power in value.atoms(sympy.Pow)):
        return False
    jets = jets_for(jet.orders for jet in jets_in(*(equation.residual for equation in problem.equations)).values())
    inside = known_jets((value,), jets, points)
    for index, axis in enumerate(problem.axes):
        if axis.periodic:
            low, high = (known_jets((value,), jets, onto(points, [(index, end)])) for end in (axis.low, axis.high))
            if not (np.abs(low - high) <= _AGREEMENT * np.abs(inside).max(-1, keepdims=True)).all():
                return False
    return bool(np.isfinite(inside).all())


def values_on(problem: Problem, axis: int, position: float, but: int | None = None) -> dict[sympy.Symbol, sympy.Expr]:
    """The fields whose values are given on a whole face."""
    stated = (each for each in map(face_value, problem.conditions) if each and each[1][:2] == (axis, position))
    return {jet_symbol(unknown, (0,) * len(problem.axes)): face[2] for unknown, face in stated if unknown != but}


def disagree(problem: Problem, unknown: int, face: Face, other: Constraint, points: Array) -> bool:
    """Whether a field's values on a face contradict another condition where their faces meet."""
    axis, position, value = face
    residual = other.residual.xreplace(values_on(problem, axis, position, but=unknown))
    jets = jets_in(residual)
    if other.face is None or not jets or any(jet.unknown != unknown or jet.orders[axis] for jet in jets.values()):
        return False
    across, end = other.face
    if across == axis:
        return False
    outward = 1 if end == problem.axes[across].high else -1
    known = {normal_symbol(index): sympy.Integer(outward * (index == across)) for index in range(len(problem.axes))}
    known |= {symbol: derivative(value, jet.orders) for symbol, jet in jets.items()}
    miss = residual.xreplace(known)
    if not miss.free_symbols <= coordinates(points).keys() or miss.has(sympy.DiracDelta, sympy.Derivative):
        return True
    with np.errstate(all="ignore"):
        at_edge, on_face, on_other = (
            np.abs(Formulas([miss])(coordinates(onto(points, faces)))[0]).max()
            for faces in ([(axis, position), other.face], [(axis, position)], [other.face])
        )
    return not at_edge <= _AGREEMENT * max(on_face, on_other)


def onto(points: Array, faces: Iterable[tuple[int, float]]) -> Array:
    moved = points.copy()
    for axis, position in faces:
        moved[:, axis] = position
    return moved
