"""The outputs that vary along an axis."""

import numpy as np

from dashboards.figures.fields import fields
from dashboards.figures.lines import Lines
from dashboards.picture import Picture
from pinnsmith.pages.known import MOST_SERIES
from pinnsmith.pages.slices import titled
from solvers.problem.problem import Problem

_MOST_CURVES = 12


def output_curves(problem: Problem, outputs: dict[str, dict]) -> Picture | None:
    """Each along its first axis, at a few values of any others. Modes are no axis to draw along."""
    parts, axes = [], {axis.name: axis for axis in problem.axes}
    for name, output in outputs.items():
        if not axes.keys() & output.get("axes", {}).keys():
            continue
        first, *others = sorted(output["axes"], key=lambda axis: (axis not in axes, axis != "t"))
        x, values, errors = (
            np.array(each, float) for each in (output["axes"][first], output["value"], output["error"])
        )
        rest = np.reshape([output["axes"][axis] for axis in others], (len(others), len(x))).T
        places = np.unique(rest, axis=0) if others else rest[:1]
        chosen = places[np.unique(np.linspace(0, len(places) - 1, MOST_SERIES).round().astype(int))]
        rows = {", ".join(map("{} = {:.4g}".format, others, at)): (rest == at).all(1) for at in chosen}
        lines, bands = ({key: each[row] for key, row in rows.items()} for each in (values, errors))
        parts.append(Lines(titled(problem, first), name, np.unique(x), lines, {}, bands, log_x=axes[first].logarithmic))
    caption = "A band shows the uncertainty. The command predict --outputs prints the numbers."
    return fields("Output curves", caption, parts[:_MOST_CURVES]) if parts else None
