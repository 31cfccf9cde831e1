"""A vector field as streamlines, or as the deformed shape."""

from collections.abc import Sequence

import numpy as np

from dashboards.figures.fields import Panel, fields
from dashboards.figures.maps import Deformed, Map
from dashboards.picture import Picture
from pinnsmith.pages.slices import Slice
from solvers.export.vectors import vectors_of
from solvers.problem.problem import Array, Problem

_SHOWN_DEFORMATION = 0.12
"""The most that the largest displacement is magnified to, as a share of the body's size."""


def motion_pictures(
    problem: Problem, slices: Sequence[Slice], values: Sequence[Array], remarks: str
) -> dict[str, Picture]:
    """`values` holds each slice's unknowns. A slice of a body shows the components that lie in it."""
    pictures = {}
    for vector in vectors_of(problem):
        components = dict(zip(problem.space, vector.unknowns, strict=True))
        sizes = [np.hypot.reduce(each[list(vector.unknowns)]) for each in values]
        largest = max(np.nan_to_num(each).max() for each in sizes)
        if not 1e-100 < largest < 1e100:
            continue
        factor = _round_down(_SHOWN_DEFORMATION * np.ptp(problem.box, axis=1)[list(problem.space)].max() / largest)
        parts: list[Panel] = []
        for part, size, each in zip(slices, sizes, values, strict=True):
            in_plane, name = each[[components[axis] for axis in part.lines]], f"|{vector.name}|"
            if vector.displacement:
                parts.append(
                    Deformed(" at ".join(filter(None, [name, part.where])), part.plane, in_plane, size, factor)
                )
            else:
                parts.append(Map(name, part.plane, size, part.where, peers=sizes, flow=in_plane))
        names = ", ".join(problem.unknowns[unknown] for unknown in vector.unknowns)
        if vector.displacement:
            title, caption = (
                "Deformed shape",
                f"The displacement ({names}) at {factor:g} times its size. Grey is undeformed.",
            )
        else:
            title, caption = "Streamlines", f"The direction of ({names}), over its size."
        pictures[vector.name] = fields(title, caption + remarks, parts)
    return pictures


def _round_down(number: float) -> float:
    power = 10 ** np.floor(np.log10(number))
    return float(power * max(digit for digit in (1, 2, 5) if digit * power <= number * (1 + 1e-9)))
