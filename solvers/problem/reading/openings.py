"""Where only the pressure is given on a boundary of a viscous flow, the flow crosses it at right angles."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import sympy

from solvers.problem.algebra.symbols import jet_symbol, jets_in, normal_symbol
from solvers.problem.reading.places import with_normals
from solvers.problem.reading.precedence import Stated, unknowns_of


def along_openings(stated: Sequence[Stated], equations: Sequence[sympy.Expr], names: Sequence[str]) -> list[Stated]:
    """The conditions on the velocity along each such boundary."""
    if not stated or not (flow := _flow(equations, stated[0].patch.domain.space)):
        return []
    (velocities, pressures), added, axes = flow, [], len(stated[0].patch.domain.axes)
    speeds = {axis: jet_symbol(unknown, (0,) * axes) for axis, unknown in velocities.items()}
    sides = [each for each in stated if each.patch.dimension == axes - 1 and each.patch.probe[1].any()]
    held = [each.patch for each in sides if unknowns_of(each.residual) & set(velocities.values())]
    for opening in sides:
        jets, (points, normals) = jets_in(opening.residual).values(), opening.patch.probe
        if not jets or any(jet.unknown not in pressures or any(jet.orders) for jet in jets):
            continue
        if any(patch.covers(points, normals).mean() > 0.01 for patch in held):
            continue
        across = [axis for axis in speeds if np.abs(normals[:, axis]).max() > 1e-9]
        along = {names[velocities[axis]]: speed for axis, speed in speeds.items() if axis not in across}
        for first, second in pairwise(across):
            turn = speeds[first] * normal_symbol(second) - speeds[second] * normal_symbol(first)
            along[f"the part of {names[velocities[first]]} and {names[velocities[second]]} along it"] = turn
        for name, speed in along.items():
            text = f"{name} = 0, since {opening.text!r} stands alone"
            added.append(Stated(text, speed, with_normals(speed, opening.patch), opening.patch, False))
    return added


def _flow(equations: Sequence[sympy.Expr], space: Sequence[int]) -> tuple[dict[int, int], set[int]] | None:
    """The velocity along each axis, as a balance of mass shows it, and the unknowns that do not diffuse."""
    jets = jets_in(*equations).values()
    diffusing = {jet.unknown for jet in jets if sum(jet.orders[axis] for axis in space) == 2}
    for equation in equations if len(space) > 1 else ():
        own = [jet for jet in jets_in(equation).values() if jet.unknown in diffusing and any(jet.orders)]
        velocities = {jet.orders.index(1): jet.unknown for jet in own if sum(jet.orders) == 1}
        if velocities.keys() == set(space) and len(own) == len(set(velocities.values())) == len(space):
            return velocities, {jet.unknown for jet in jets} - diffusing
    return None
