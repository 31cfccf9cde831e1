"""A problem's `data` and `reference` files, and files of points."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError
from solvers.io.textfile import located, open_text
from solvers.io.workbook import is_workbook, table_text
from solvers.problem.geometry.domain import Domain, domain_of
from solvers.problem.problem import Array, Problem, Samples
from solvers.problem.reading.data.layout import Wanted
from solvers.problem.reading.data.log import Log
from solvers.problem.reading.data.scales import Scales
from solvers.problem.reading.schema import DataFile


def read_samples(key: str, entries: Sequence[DataFile], problem: Problem, given: Sequence[Mapping]) -> Samples | None:
    """`given` has, for each file, the coordinates that its entry states."""
    scales, parts = Scales(problem.units), []
    for entry, at in zip(entries, given, strict=True):
        with located(key=f"{key} {entry.key!r}"):
            parts.append(_read(entry, at, problem, scales))
    if not parts:
        return None
    points, values, sigmas = (np.vstack(arrays) for arrays in zip(*(part[:3] for part in parts), strict=True))
    unweighted = np.isfinite(values) & np.isnan(sigmas)
    for name in np.array(problem.unknowns)[unweighted.any(axis=0) & np.isfinite(sigmas).any(axis=0)]:
        hint = 'Give each file a column sigma, or one value: { file = "...", sigma = 0.1 }.'
        raise InputError(
            f"some measurements of {name} have a standard deviation and some have none", key=key, hint=hint
        )
    notes = tuple(note for part in parts for note in part[3])
    return Samples(points, values, sigmas if np.isfinite(sigmas).any() else None, notes)


def read_points(problem: Problem, path: Path) -> Iterator[tuple[NDArray[np.int_], Array]]:
    """Blocks of a file's points, in the problem's units and inside its domain, with the numbers of their lines."""
    with (
        located(file=path),
        nullcontext(io.StringIO(table_text(path))) if is_workbook(path) else open_text(path) as text,
    ):
        log = _log(text, DataFile(file=path.name), Wanted([axis.name for axis in problem.axes]), problem)
        for lines, coordinates in log.coordinates():
            points = np.column_stack([coordinates[axis.name] for axis in problem.axes])
            _require(domain_of(problem), points, lines)
            yield lines, points


def text_of(key: str, problem_files: Mapping[str, str]) -> io.StringIO:
    if key not in problem_files:
        raise InputError("the file was not given with the problem")
    return io.StringIO(problem_files[key], newline=None)


def _log(text: Iterable[str], entry: DataFile, wanted: Wanted, problem: Problem, scales: Scales | None = None) -> Log:
    return Log(text, entry, wanted, problem, scales or Scales(problem.units))


def _read(entry: DataFile, at: Mapping, problem: Problem, scales: Scales) -> tuple[Array, Array, Array, list[str]]:
    axes, domain = [axis.name for axis in problem.axes], domain_of(problem)
    lacking = {problem.unknowns[unknown]: [axes[i] for i in absent] for unknown, absent in problem.lacking.items()}
    wanted = Wanted(axes, problem.unknowns, list(at), lacking)
    log = _log(text_of(entry.key, problem.source.files), entry, wanted, problem, scales)
    anywhere = dict(zip(axes, problem.interior.locate(np.full((1, len(axes)), 0.5))[0].ravel(), strict=False))
    anywhere = anywhere or dict(zip(axes, problem.interior.probe[0][0], strict=True))  # type: ignore[attr-defined]
    parts = []
    for lines, coordinates, values, sigmas in log.sensors():
        known = anywhere | dict(at) | coordinates
        points = np.column_stack([np.broadcast_to(known[name], len(lines)) for name in axes])
        filled = np.isfinite(values).any(axis=1)
        _require(domain, points[filled], lines[filled])
        parts.append((points[filled], values[filled], sigmas[filled]))
    if not sum(len(part[0]) for part in parts):
        hint = 'Name a column after an unknown, or say which it is: { file = "...", columns = { "Probe 1" = "T" } }.'
        raise InputError(f"it has no value of {' or '.join(problem.unknowns)}", hint=hint)
    points, values, sigmas = (np.vstack(arrays) for arrays in zip(*parts, strict=True))
    return points, values, sigmas, [f"{entry.key}: {note}" for note in log.notes()]


def _require(domain: Domain, points: Array, lines: NDArray[np.int_]) -> None:
    if len(gaps := np.argwhere(np.isnan(points))):
        raise InputError(f"line {lines[gaps[0, 0]]}: {domain.axes[gaps[0, 1]].name} is missing")
    domain.require(points, lines)
