"""Where to look at a problem: the line, plane or few planes that suit its axes."""

from dataclasses import dataclass

import numpy as np

from solvers.problem.geometry.domain import contains
from solvers.problem.problem import Array, Problem

LINE_POINTS = 2000
PLANE_SIDE, SLICE_SIDE = 160, 96


@dataclass(frozen=True)
class Slice:
    axes: tuple[int, ...]
    """Those that vary: across, then up."""
    where: str
    """The value of the axis along which the slices are stacked."""
    points: Array
    """Those inside the domain."""
    inside: np.typing.NDArray[np.bool_]

    def spread(self, values: Array) -> Array:
        """Values at the points, [points, columns], as [columns, *grid] with NaN outside the domain."""
        grid = np.full((*self.inside.shape, values.shape[1]), np.nan)
        grid[self.inside] = values
        return np.moveaxis(grid, -1, 0)


def slices_of(problem: Problem) -> tuple[list[Slice], str]:
    """The slices, and words for where the remaining axes are held."""
    space, time = list(problem.space), [] if problem.time is None else [problem.time]
    parameters = [axis for axis in range(len(problem.axes)) if axis not in space + time]
    order = space[:2] + time + space[2:] + parameters
    shown, rest = order[:2], order[2:]
    if len(shown) == 2 and shown[1] == problem.time:
        shown.reverse()
    middle = {axis: (problem.axes[axis].low + problem.axes[axis].high) / 2 for axis in rest[1:]}
    if not rest:
        return [cut(problem, shown, {}, LINE_POINTS if len(shown) == 1 else PLANE_SIDE)], ""
    stack = problem.axes[rest[0]]
    # The faces of a body show only what the conditions prescribe, or miss a round one altogether.
    shares = (0.2, 0.5, 0.8) if rest[0] in space else (0, 0.5, 1)
    values = [(1 - share) * stack.low + share * stack.high for share in shares]
    return [cut(problem, shown, {rest[0]: value} | middle, SLICE_SIDE) for value in values], _words(problem, middle)


def cut(problem: Problem, axes: list[int], held: dict[int, float], side: int) -> Slice:
    """A line runs from end to end; a plane's points are the centres of its cells."""
    steps = np.linspace(0, 1, side) if len(axes) == 1 else (np.arange(side) + 0.5) / side
    grids = np.meshgrid(*((1 - steps) * problem.axes[axis].low + steps * problem.axes[axis].high for axis in axes))
    points = np.empty((*grids[0].shape, len(problem.axes)))
    for axis, value in (dict(zip(axes, grids, strict=True)) | held).items():
        points[..., axis] = value
    inside = contains(problem, points.reshape(-1, len(problem.axes))).reshape(grids[0].shape)
    return Slice(tuple(axes), _words(problem, dict(list(held.items())[:1])), points[inside], inside)


def _words(problem: Problem, held: dict[int, float]) -> str:
    return ", ".join(f"{problem.axes[axis].name} = {value:.4g}" for axis, value in held.items())
