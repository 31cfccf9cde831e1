"""Measurements or a reference beside the model. They are drawn only where they have points."""

from collections.abc import Callable, Sequence

import numpy as np

from dashboards.figures.fields import Panel
from dashboards.figures.lines import Lines
from pinnsmith.pages.slices import PROFILE_POINTS, cut, titled, words
from solvers.model.model import Model
from solvers.problem.problem import Array, Problem, Samples

Band = Callable[[Array], Array]
"""One standard error of the fields at points: [points, unknowns]."""

MOST_SERIES, MOST_POINTS = 5, 20_000
_FEWEST_IN_SERIES = 3


def known_values(samples: Samples, unknown: int) -> tuple[Array, Array]:
    """The points at which one field has a value, and those values. Of very many, a random part."""
    rows = np.flatnonzero(np.isfinite(samples.values[:, unknown]))
    if len(rows) > MOST_POINTS:
        rows = np.random.default_rng(0).choice(rows, MOST_POINTS, replace=False)
    return samples.points[rows], samples.values[rows, unknown]


def overlays(
    model: Model, samples: Samples, unknown: int, kind: str, band: Band | None = None, left_out: Sequence[int] = ()
) -> list[Panel]:
    """The known values over the model, and their differences from it. `kind` is "measured" or "reference"."""
    problem, (points, values) = model.problem, known_values(samples, unknown)
    if not len(points):
        return []
    name, (index, series) = titled(problem, problem.unknowns[unknown]), _series(problem, points)
    axis, nothing = problem.axes[index], np.empty(0)
    xlabel, ylabel = titled(problem, axis.name), f"{kind} − model, {problem.unknowns[unknown]}"
    with np.errstate(all="ignore"):
        fitted = model.values(points)[:, unknown]
        stray = samples.points[list(left_out)]
        crosses = (
            (stray[:, index], samples.values[list(left_out), unknown] - model.values(stray)[:, unknown])
            if left_out
            else None
        )
    if not series:
        parity = Lines(f"{name}, model", f"{name}, {kind}", nothing, {}, {"": (fitted, values)}, guide="diagonal")
        misses = {"": (points[:, index], values - fitted)}
        return [
            parity,
            Lines(xlabel, ylabel, nothing, {}, misses, log_x=axis.logarithmic, guide="zero", crosses=crosses),
        ]

    lines, dots, misses = {}, {}, {}
    bands: dict[str, Array] = {}
    for rows in series:
        held = {other: value for other, value in enumerate(points[rows[0]]) if other != index}
        line, key = cut(problem, [index], held, PROFILE_POINTS), words(problem, held) or "model"
        if len(line.points):
            lines[key] = line.of(model.values)[unknown]
            dots[key if held else kind] = points[rows, index], values[rows]
            misses[key if held else ""] = points[rows, index], (values - fitted)[rows]
            bands |= {key: 2 * line.of(band)[unknown]} if band else {}
    return [
        Lines(xlabel, name, line.lines[index], lines, dots, bands, log_x=axis.logarithmic),
        Lines(xlabel, ylabel, nothing, {}, misses, log_x=axis.logarithmic, guide="zero", crosses=crosses),
    ]


def _series(problem: Problem, points: Array) -> tuple[int, list[np.ndarray]]:
    """The axis along which the points lie in the fewest lines, and the rows of a few of those lines, if it is so."""
    groups = [np.unique(np.delete(points, axis, 1), axis=0, return_inverse=True)[1] for axis in range(points.shape[1])]
    index = min(range(len(groups)), key=lambda axis: (groups[axis].max(), axis != problem.time))
    sizes = np.bincount(groups[index])
    if len(sizes) <= MOST_SERIES:
        chosen = np.arange(len(sizes))
    elif sizes.min() >= _FEWEST_IN_SERIES:
        chosen = np.linspace(0, len(sizes) - 1, MOST_SERIES).round().astype(int)
    else:
        return index if problem.time is None else problem.time, []
    return index, [np.flatnonzero(groups[index] == group) for group in chosen]
