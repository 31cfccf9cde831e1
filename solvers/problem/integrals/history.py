"""What equations and conditions read at other times than their own."""

from collections.abc import Sequence

import numpy as np
import sympy

from solvers.problem.algebra.symbols import Jet, axis_symbol, nonlocals_in
from solvers.problem.integrals.evaluator import Evaluator, entries_in
from solvers.problem.integrals.sites import Sites
from solvers.problem.nonlocals import Elsewhere
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Problem

_TIMES_TRIED, _POINTS_TRIED = 9, 4
_ROUGH_ECHOES = 3


def reads_the_future(problem: Problem) -> bool:
    if (time := problem.time) is None:
        return False
    axis, asked = problem.axes[time], list[float]()

    def fields(points: Array, wanted: Sequence[Jet]) -> list[Array]:
        asked.append(points[:, time].max(initial=axis.low))
        return [np.ones(len(points))] * len(wanted)

    evaluator = Evaluator(problem, fields, [constant.guess for constant in problem.inferred])
    for constraint in (each for each in (*problem.equations, *problem.conditions) if nonlocals_in(each.residual)):
        points, normals = (each[:_POINTS_TRIED].copy() for each in patch_of(constraint).probe)
        for share in np.linspace(0.001, 0.999, _TIMES_TRIED):
            points[:, time] = now = constraint.place.fixed.get(time, axis.low + share * (axis.high - axis.low))
            asked[:] = [now]
            evaluator.values(constraint.residual, Sites(points, normals))
            if max(asked) > now + 1e-9 * (axis.high - axis.low):
                return True
    return False


def echoes(problem: Problem) -> list[sympy.Expr]:
    """Functions that vanish where a fixed delay repeats the kink at the start, one derivative higher each time."""
    if (time := problem.time) is None:
        return []
    now, entries = axis_symbol(time), entries_in(problem, *(each.residual for each in problem.equations))
    delays = {now - entry.at[time] for entry in entries if isinstance(entry, Elsewhere)}
    fixed = sorted(delay for delay in delays if delay.is_Number and delay > 0)
    return [now - problem.axes[time].low - count * delay for delay in fixed for count in range(1, _ROUGH_ECHOES + 1)]
