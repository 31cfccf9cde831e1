"""Initial value problems, by LSODA at ever tighter tolerances."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.integrate import solve_ivp

from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.problem import Array, Problem
from solvers.reference.effort import Effort, Unsolved
from solvers.reference.ordinary import FirstOrder, sizes
from solvers.reference.residuals import INSET, Residuals, resolution, restarts, setting


def solutions(problem: Problem, start: float, positions: Array, effort: Effort) -> Iterator[Array]:
    """The fields at the positions, each time more exactly. All conditions hold at `start`, one end of the axis."""
    system, (axis,) = FirstOrder(problem, effort), problem.axes
    conditions = Residuals((condition.residual for condition in problem.conditions), effort, system.state)
    if len(problem.conditions) != len(system.state) or not conditions.jets.keys() <= set(system.state):
        raise Unsolved("the conditions do not give the state")
    first = conditions.solve(setting(problem, {0: start}) | {axis_symbol(0): np.array([start])}, 1)
    inset = INSET * (axis.high - axis.low)
    ends = [axis.low + inset, *restarts(problem, 0), axis.high - inset][:: 1 if start == axis.low else -1]
    positions = np.clip(positions, min(ends), max(ends))
    longest = (axis.high - axis.low) / resolution(problem, 0)

    scale = 1e-6 * sizes(first)
    for tolerance in (1e-5, 1e-7, 1e-9, 1e-11, 1e-13):
        fields, states = np.empty((len(positions), len(problem.unknowns))), [first]
        for span in pairwise(ends):
            switches = setting(problem, {0: np.mean(span)})
            found = solve_ivp(
                lambda position, state, switches=switches: system.rates(switches, np.array([position]), state[:, None])[
                    :, 0
                ],
                span,
                states[-1][:, -1],
                method="LSODA",
                rtol=tolerance,
                atol=1e-3 * tolerance * scale,
                max_step=longest,
                dense_output=True,
            )
            if not found.success:
                raise Unsolved(found.message)
            states.append(found.y)
            if (here := (positions >= min(span)) & (positions <= max(span))).any():
                fields[here] = system.fields(switches, positions[here], found.sol(positions[here]))
        scale = sizes(np.hstack(states))
        yield fields
