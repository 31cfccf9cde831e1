"""A vector field as streamlines, or as the deformed shape."""

from collections.abc import Sequence

import numpy as np

from dashboards.figures.fields import Panel, fields
from dashboards.figures.maps import Deformed, Map
from dashboards.picture import Picture
from pinnsmith.pages.slices import Slice
from solvers.export.vectors import Vector, vectors_of
from solvers.problem.problem import Array, Problem

_SHOWN_DEFORMATION = 0.12
"""The most that the largest displacement is magnified to, as a share of the body's size."""


def motion_pictures(
    problem: Problem, slices: Sequence[Slice], values: Sequence[Array], remarks: str
) -> dict[str, Picture]:
    pictures = {}
    for vector in vectors_of(problem):
        parts, caption = motion_of(problem, vector, slices, values)
        if parts:
            pictures[vector.name] = fields(
                "Deformed shape" if vector.displacement else "Streamlines", caption + remarks, parts
            )
    return pictures


def motion_of(
    problem: Problem, vector: Vector, slices: Sequence[Slice], values: Sequence[Array], name: str = ""
) -> tuple[list[Panel], str]:
    """Panels and their caption. `values` holds each slice's unknowns; a slice shows the components that lie in it."""
    components, name = dict(zip(problem.space, vector.unknowns, strict=True)), name or f"|{vector.name}|"
    sizes = [np.asarray(np.hypot.reduce(each[list(vector.unknowns)])) for each in values]
    largest = max(np.nan_to_num(each).max() for each in sizes)
    if not 1e-100 < largest < 1e100:
        return [], ""
    factor = _round_down(_SHOWN_DEFORMATION * np.ptp(problem.box, axis=1)[list(problem.space)].max() / largest)
    parts: list[Panel] = []
    for part, size, each in zip(slices, sizes, values, strict=True):
        in_plane = each[[components[axis] for axis in part.lines]]
        if vector.displacement:
            parts.append(Deformed(" at ".join(filter(None, [name, part.where])), part.plane, in_plane, size, factor))
        else:
            parts.append(Map(name, part.plane, size, part.where, peers=sizes, flow=in_plane))
    names = ", ".join(problem.unknowns[unknown] for unknown in vector.unknowns)
    if vector.displacement:
        return parts, f"The displacement ({names}) at {factor:g} times its size. Grey is undeformed."
    return parts, f"The direction of ({names}), over its size."


def _round_down(number: float) -> float:
    power = 10 ** np.floor(np.log10(number))
    return float(power * max(digit for digit in (1, 2, 5) if digit * power <= number * (1 + 1e-9)))
