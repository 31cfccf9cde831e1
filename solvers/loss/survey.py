"""A first look at a problem's terms, before there is any network."""

from solvers.loss.chunks import Fields
from solvers.loss.sampling import Sampler
from solvers.loss.scaling import first_guess, wavenumbers
from solvers.loss.terms import Rows, row_counts, terms_of
from solvers.model.frame import Frame
from solvers.model.local import Box
from solvers.problem.problem import Array, Problem

_POINTS = 256


def survey(problem: Problem, box: Box, sampler: Sampler, before: Fields | None) -> tuple[Frame, Array]:
    """What the statement alone tells: a frame with offsets and scales, and a wavenumber for each axis."""
    count, logarithmic = len(problem.unknowns), tuple(i for i, axis in enumerate(problem.axes) if axis.logarithmic)
    frame = Frame(problem, box, (0.0,) * count, (1.0,) * count, logarithmic=logarithmic)
    samples, constants = surveyed_rows(frame, sampler, before), [constant.guess for constant in problem.inferred]
    frame = first_guess(frame, samples, constants)
    return frame, wavenumbers(frame, samples, constants)


def surveyed_rows(frame: Frame, sampler: Sampler, before: Fields | None) -> list[Rows]:
    terms = terms_of(frame)
    counts = row_counts(terms, _POINTS)
    samples = [term.draw(sampler, count, before) for term, count in zip(terms, counts, strict=True)]
    return [rows for rows in samples if len(rows) and rows.term.one_sided]
