"""Each field's least and greatest value, and where they lie."""

import numpy as np

from dashboards.table import Table
from pinnsmith.pages.cells import doubt_at
from pinnsmith.pages.results import number
from pinnsmith.pages.slices import titled, words
from pinnsmith.pages.survey import Extreme, Survey
from solvers.cells.model import cells_of

_NEAR, _DIGITS = 0.02, 6
_NOTE = "Found by a search of the whole domain. For a peak that the solver is to refine, put max(...) in [outputs]."


def extremes(survey: Survey) -> Table:
    problem, rows = survey.problem, []
    for unknown, (name, ends) in enumerate(zip(problem.unknowns, survey.extremes, strict=True)):
        row = [titled(problem, name)]
        for end in ends:
            place = {axis: at for axis, at in enumerate(end.point) if axis not in problem.lacking.get(unknown, ())}
            row += [_value(survey, unknown, end), words(problem, place).replace(" = ", "\u00a0=\u00a0")]
        rows.append(row)
    return Table("Extremes", ["field", "least", "at", "greatest", "at"], rows, [_NOTE])


def _value(survey: Survey, unknown: int, end: Extreme) -> str:
    """With its uncertainty, where that reaches the digits that are shown."""
    problem, cells = survey.problem, cells_of(survey.model)
    size = max(abs(each.value) for each in survey.extremes[unknown])
    shown = number(0 if abs(end.value) < 1e-12 * size else end.value, _DIGITS)
    if cells is None:
        return shown
    corner, reach = cells.accuracy.singular.get(unknown), _NEAR * np.ptp(problem.box, axis=1)
    if corner is not None and (np.abs(end.point - corner) < reach)[list(problem.space)].all():
        return "unbounded"
    doubt = doubt_at(cells, end.point)[unknown]
    return f"{shown} ±\u00a0{number(doubt, 1)}" if doubt > 10.0**-_DIGITS * size else shown
