"""Where to look at a problem: the line, plane or few planes that show most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from dashboards.figures.maps import Plane
from pinnsmith.pages.survey import Survey, along
from solvers.problem.geometry.domain import contains
from solvers.problem.problem import Array, Problem

LINE_POINTS, PROFILE_POINTS = 2001, 501
PLANE_POINTS, SLICE_POINTS = 160**2, 100**2
_MOST_STRETCH = 25
_DULL = 0.02


@dataclass(frozen=True)
class Slice:
    problem: Problem
    lines: dict[int, Array]
    """The axes that vary, across and then up, with their values."""
    where: str
    """What tells it from the slices beside it."""
    points: Array
    """Those inside the domain."""
    inside: np.typing.NDArray[np.bool_]

    def of(self, function: Callable[[Array], Array]) -> Array:
        """A function that gives [points, columns], as [columns, *grid] with NaN outside the domain."""
        with np.errstate(all="ignore"):
            values = function(self.points)
        grid = np.full((*self.inside.shape, values.shape[1]), np.nan)
        grid[self.inside] = np.where(np.isfinite(values), values, np.nan)
        return np.moveaxis(grid, -1, 0)

    @property
    def plane(self) -> Plane:
        axes = [self.problem.axes[axis] for axis in self.lines]
        logs = "".join(which for which, axis in zip("xy", axes, strict=True) if axis.logarithmic)
        lines = {titled(self.problem, self.problem.axes[axis].name): line for axis, line in self.lines.items()}
        return Plane(lines, _to_scale(self.problem, list(self.lines)), logs)


def slices_of(survey: Survey) -> tuple[list[Slice], dict[int, float]]:
    """The slices, none of them empty, and where the remaining axes are held."""
    problem = survey.problem
    space, time = list(problem.space), [] if problem.time is None else [problem.time]
    order = space + time + [axis for axis in range(len(problem.axes)) if axis not in space + time]
    shown = order[1::-1] if order[1:2] == time else order[:2]
    if len(order) <= 2:
        return [cut(problem, shown, {}, LINE_POINTS if len(order) == 1 else PLANE_POINTS)], {}
    held: dict[int, float] = {}
    for axis in order[:2:-1]:
        values, liveliness = survey.liveliness(axis, held)
        # The start shows only what the conditions prescribe.
        later = (values > problem.axes[axis].low + 0.05 * np.ptp(values)) | (axis != problem.time)
        held[axis] = _liveliest(values[later], liveliness[later])
    if len(space) > 2:
        planes = [(normal, _liveliest(*survey.liveliness(normal, held))) for normal in space[2::-1]]
    else:
        planes = [(order[2], value) for value in _first_middle_last(*survey.liveliness(order[2], held))]
    slices = []
    for normal, value in planes:
        axes = [axis for axis in space[:3] if axis != normal] if len(space) > 2 else shown
        slices.append(cut(problem, axes, held | {normal: value}, SLICE_POINTS, words(problem, {normal: value})))
    return [each for each in slices if len(each.points)], held


def _liveliest(values: Array, liveliness: Array) -> float:
    """The first value, which passes through an extreme, unless another shows far more."""
    return float(values[0 if liveliness[0] >= 0.6 * liveliness.max() > 0 else 1 + np.argmax(liveliness[1:])])


def _first_middle_last(values: Array, liveliness: Array) -> list[float]:
    lively = np.sort(values[1:][liveliness[1:] >= _DULL * liveliness[1:].max()])
    peak, margin = _liveliest(values, liveliness), 0.1 * np.ptp(lively)
    middle = peak if lively[0] + margin < peak < lively[-1] - margin else lively[len(lively) // 2]
    return sorted({float(lively[0]), float(middle), float(lively[-1])})


def cut(problem: Problem, axes: Sequence[int], held: dict[int, float], count: int, where: str = "") -> Slice:
    """About `count` points, from end to end of each axis. A plane that is drawn to scale gets square cells."""
    sides = [count]
    if len(axes) == 2:
        stretch = _stretch(problem, axes) if _to_scale(problem, axes) else 1
        sides = [1 + 2 * round((count * factor) ** 0.5 / 2) for factor in (stretch, 1 / stretch)]
    lines = {axis: along(problem.axes[axis], np.linspace(0, 1, side)) for axis, side in zip(axes, sides, strict=True)}
    grids = np.meshgrid(*lines.values())
    points = np.empty((*grids[0].shape, len(problem.axes)))
    for axis, value in (held | dict(zip(axes, grids, strict=True))).items():
        points[..., axis] = value
    inside = contains(problem, points.reshape(-1, len(problem.axes))).reshape(grids[0].shape)
    return Slice(problem, lines, where, points[inside], inside)


def words(problem: Problem, held: dict[int, float]) -> str:
    """Each value to about a thousandth of its axis, and never rounded out of it."""
    parts = []
    for index, value in sorted(held.items()):
        axis = problem.axes[index]
        digits = 3 - int(np.floor(np.log10(value if axis.logarithmic else axis.high - axis.low)))
        shown = min(max(round(float(value), digits), axis.low), axis.high)
        parts.append(f"{axis.name} = {shown + 0.0:.10g}")
    return ", ".join(parts)


def titled(problem: Problem, name: str) -> str:
    return f"{name} ({problem.units[name]})" if name in problem.units else name


def _stretch(problem: Problem, axes: Sequence[int]) -> float:
    across, up = (problem.axes[axis].high - problem.axes[axis].low for axis in axes)
    return across / up


def _to_scale(problem: Problem, axes: Sequence[int]) -> bool:
    return set(axes) <= set(problem.space) and 1 / 6 <= _stretch(problem, axes) <= _MOST_STRETCH
