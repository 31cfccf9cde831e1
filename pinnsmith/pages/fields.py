"""A model's solution, error and residual, in the form that suits its problem's axes."""

from collections.abc import Callable, Sequence

import numpy as np

from dashboards.figures.fields import Lines, Map, fields
from dashboards.picture import Picture
from pinnsmith.pages.slices import Slice, cut, slices_of
from solvers.model.model import Model
from solvers.problem.algebra.probe import evaluate
from solvers.problem.problem import Array, Problem, Samples
from solvers.reference import reference_for

MOST_ROWS = 6
PROFILES, PROFILE_POINTS = 5, 600
_RESIDUAL = "The size of left side minus right side, in the equation's own units. It is zero for the true solution."


def field_pictures(model: Model) -> dict[str, Picture]:
    """Always "solution" and "residual"; "error" and "profiles" where they apply and have no room in those."""
    problem = model.problem
    slices, held = slices_of(problem)
    reference = reference_for(problem)
    samples = reference.samples if reference else None
    remarks = f" Every slice is at {held}." * bool(held)
    if model.coverage < 1 - 1e-9:
        remarks += f" Training covered {model.coverage:.0%} of the time range; later times repeat its last state."
    if max(len(problem.unknowns), len(problem.equations)) > MOST_ROWS:
        remarks += f" The first {MOST_ROWS} are shown."
    if len(problem.axes) == 1:
        return _lines(model, slices[0], samples, remarks)
    return _maps(model, slices, samples, remarks) | _profiles(model, slices[0])


def _on(part: Slice, function: Callable[[Array], Array], columns: int) -> Array:
    return part.spread(function(part.points) if len(part.points) else np.empty((0, columns)))[:MOST_ROWS]


def _lines(model: Model, line: Slice, samples: Samples | None, remarks: str) -> dict[str, Picture]:
    problem = model.problem
    axis = problem.axes[0]
    x, parts = np.linspace(axis.low, axis.high, len(line.inside)), []
    errors = Samples(samples.points, np.abs(model.values(samples.points) - samples.values)) if samples else None
    for index, values in enumerate(_on(line, model.values, len(problem.unknowns))):
        name = problem.unknowns[index]
        parts.append(
            Lines(axis.name, name, x, {"prediction": values}, _known(samples, index), _known(problem.data, index))
        )
        if errors:
            places, sizes = _known(errors, index) or (x[:0], x[:0])
            parts.append(Lines(axis.name, f"error of {name}", places, {"": sizes}, log=True))
    residuals = np.abs(_on(line, model.residuals, len(problem.equations)))
    named = {f"equation {number}": values for number, values in enumerate(residuals, 1)}
    caption = (
        "The prediction." if errors is None else "The prediction, and the size of its difference from the reference."
    )
    return {
        "solution": fields("Solution", caption + remarks, parts),
        "residual": fields("Residual", _RESIDUAL + remarks, [Lines(axis.name, "residual", x, named, log=True)]),
    }


def _known(samples: Samples | None, unknown: int) -> tuple[Array, Array] | None:
    """The samples that have a value, in order along the one axis."""
    if samples is None:
        return None
    rows = np.flatnonzero(np.isfinite(samples.values[:, unknown]))
    rows = rows[np.argsort(samples.points[rows, 0])]
    return (samples.points[rows, 0], samples.values[rows, unknown]) if len(rows) else None


def _maps(model: Model, slices: list[Slice], samples: Samples | None, remarks: str) -> dict[str, Picture]:
    problem, count = model.problem, len(model.problem.unknowns)
    across, up = (problem.axes[axis] for axis in slices[0].axes)
    extent = across.low, across.high, up.low, up.high
    to_scale = set(slices[0].axes) <= set(problem.space) and 0.25 <= np.ptp(extent[:2]) / np.ptp(extent[2:]) <= 4

    def row(titles: Sequence[str], grids: Sequence[Array], log: bool = False) -> list[Map]:
        pairs = zip(titles, grids, strict=True)
        return [Map(title, across.name, up.name, extent, grid, to_scale, log, grids) for title, grid in pairs]

    def stacked(names: Sequence[str], grids: list[Array], log: bool = False) -> list[Map]:
        """A row for each name, and a column for each slice."""
        titles = [[" at ".join(filter(None, [name, part.where])) for part in slices] for name in names]
        return [part for each in zip(titles, np.stack(grids, 1), strict=False) for part in row(*each, log)]

    predicted = [_on(part, model.values, count) for part in slices]
    residuals = [np.abs(_on(part, model.residuals, len(problem.equations))) for part in slices]
    equations = stacked([f"residual {number + 1}" for number in range(len(problem.equations))], residuals, log=True)
    solution = stacked(problem.unknowns, predicted)
    pictures = {
        "solution": fields("Solution", "The prediction." + remarks, solution),
        "residual": fields("Residual", _RESIDUAL + remarks, equations),
    }
    if samples is None:
        return pictures

    compared = [_compare(model, part, samples) for part in slices]
    errors = stacked([f"error of {name}" for name in problem.unknowns], [error for _, error in compared], log=True)
    remarks += " Each cell shows the reference at its nearest point." * (problem.exact is None)
    if len(slices) > 1:
        return pictures | {"error": fields("Error", "The size of the difference from the reference." + remarks, errors)}
    parts = []
    for name, truth, values, error in zip(problem.unknowns, compared[0][0], predicted[0], errors, strict=False):
        parts += [*row([f"reference {name}", f"predicted {name}"], [truth, values]), error]
    caption = "The reference and the prediction on one colour scale, and the size of their difference."
    return pictures | {"solution": fields("Solution", caption + remarks, parts)}


def _compare(model: Model, part: Slice, samples: Samples) -> tuple[Array, Array]:
    """The reference and the size of the error on a slice."""
    problem, points = model.problem, part.points
    if problem.exact:
        truth = np.column_stack([evaluate(field, points) for field in problem.exact])
    else:
        nearest = _nearest(problem, samples.points, points)
        points, truth = samples.points[nearest], samples.values[nearest]
    error = np.abs(model.values(points) - truth) if len(points) else truth
    return part.spread(truth)[:MOST_ROWS], part.spread(error)[:MOST_ROWS]


def _nearest(problem: Problem, known: Array, wanted: Array) -> np.typing.NDArray[np.intp]:
    from scipy.spatial import KDTree

    sizes = np.array([axis.high - axis.low for axis in problem.axes])
    return KDTree(known / sizes, balanced_tree=False).query(wanted / sizes)[1]


def _profiles(model: Model, plane: Slice) -> dict[str, Picture]:
    """With one space axis and time, or one axis and a parameter, lines tell more than colours."""
    problem = model.problem
    if len(problem.axes) != 2 or len(problem.space) == 2:
        return {}
    (along,) = problem.space or plane.axes[:1]
    axis, other = problem.axes[along], problem.axes[1 - along]
    lines = [
        cut(problem, [along], {1 - along: at}, PROFILE_POINTS) for at in np.linspace(other.low, other.high, PROFILES)
    ]
    values = np.stack([_on(line, model.values, len(problem.unknowns)) for line in lines], 1)
    x, names = np.linspace(axis.low, axis.high, PROFILE_POINTS), [line.where for line in lines]
    parts = [
        Lines(axis.name, u, x, dict(zip(names, v, strict=True))) for u, v in zip(problem.unknowns, values, strict=False)
    ]
    caption = f"The prediction along {axis.name} at {PROFILES} values of {other.name}."
    return {"profiles": fields("Profiles", caption, parts)}
