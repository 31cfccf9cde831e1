"""The method of lines for one axis of space and time. It refines whichever of the two errs more."""

from collections.abc import Iterator
from functools import cache
from itertools import pairwise

import numpy as np

from solvers.problem.problem import Array, Problem
from solvers.reference.differences import Differences
from solvers.reference.effort import Diverged, Effort, Unsolved
from solvers.reference.fourier import Fourier
from solvers.reference.radau import Stepper
from solvers.reference.reference import distance
from solvers.reference.residuals import resolution, restarts


def solve(problem: Problem, points: Array, cells: int, steps: int, effort: Effort) -> Array:
    """The fields at the points, with `steps` steps from each of their times to the next."""
    (space,) = problem.space
    time = 1 - space
    axis = problem.axes[time]
    starts = {condition.place.fixed[time] for condition in problem.conditions if time in condition.place.fixed}
    if starts not in ({axis.low}, {axis.high}) or axis.periodic:
        raise Unsolved("it is not an initial value problem")
    wanted, when = np.unique(points[:, time], return_inverse=True)
    breaks = [
        at for at in (*starts, *restarts(problem, time)) if np.abs(wanted - at).min() > 1e-9 * (axis.high - axis.low)
    ]
    stops = sorted({*wanted, *breaks}, reverse=starts == {axis.high})

    grid = (Fourier if problem.axes[space].periodic else Differences)(problem, cells, effort)
    stepper = Stepper(problem, grid, effort)
    states = {stops[0]: stepper.start(stops[0])}
    for begin, end in pairwise(stops):
        states[end] = stepper.advance(states[begin], np.linspace(begin, end, steps + 1))
    positions, where = np.unique(points[:, space], return_inverse=True)
    fields = grid.interpolate(np.vstack([states[at][0] for at in wanted]).T, positions)
    return fields.reshape(len(positions), len(wanted), -1)[where, when]


def solutions(problem: Problem, points: Array, effort: Effort) -> Iterator[tuple[Array, float]]:
    """Ever better fields, each with its distance from those of half the cells and of half the steps."""
    (space,) = problem.space
    cells = max(2 * resolution(problem, space), 64)
    steps = 2 * -(-resolution(problem, 1 - space) // len(np.unique(points[:, 1 - space])))

    @cache
    def run(cells: int, steps: int) -> Array:
        try:
            return solve(problem, points, cells, steps, effort)
        except Diverged:
            return np.full((len(points), len(problem.unknowns)), np.nan)

    while True:
        fields = run(cells, steps)
        in_space, in_time = (distance(fields, coarser) for coarser in (run(cells // 2, steps), run(cells, steps // 2)))
        yield fields, in_space + in_time
        # A grid that is far too coarse makes the time steps look poor as well.
        cells, steps = (2 * cells, steps) if in_space >= in_time or in_space > 0.01 else (cells, 2 * steps)
