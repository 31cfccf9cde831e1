"""Families of lines: a sweep's outputs against a constant, and its curves."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dashboards.picture import COLOURS, Picture, drawable, label, log_scale, panels

MOST_PANELS, MOST_LABELS = 24, 12


@dataclass(frozen=True)
class Line:
    name: str
    positions: Sequence[float | str]
    values: Sequence[float | None]
    errors: Sequence[float | None]
    trusted: Sequence[bool]


@dataclass(frozen=True)
class Panel:
    across: str
    quantity: str
    lines: Sequence[Line]


def families(title: str, caption: str, plots: Sequence[Panel], points: bool = True) -> Picture:
    def draw() -> Figure:
        shown = plots[:MOST_PANELS]
        figure, grid = panels(len(shown), columns=min(2, len(shown)), height=3.2)
        for axes, panel in zip(grid, shown, strict=True):
            _draw(axes, panel, points)
        if shown[0].lines[0].name:
            grid[0].legend()
        return figure

    return Picture(title, caption + f" The first {MOST_PANELS} are drawn." * (len(plots) > MOST_PANELS), draw)


def _draw(axes: Axes, panel: Panel, points: bool) -> None:
    count, everywhere = len(panel.lines), [position for line in panel.lines for position in line.positions]
    named = any(isinstance(position, str) for position in everywhere)
    labelled = set(np.linspace(0, count - 1, MOST_LABELS).round())
    for index, line in enumerate(panel.lines):
        colour = COLOURS[index] if count <= len(COLOURS) else colormaps["viridis"](0.9 * index / count)
        positions = np.array([label(each, 12) if named else each for each in line.positions])
        order = np.arange(len(positions)) if named else positions.argsort()
        x, trusted = positions[order], np.array(line.trusted)[order]
        y, errors = (drawable(np.array(each, float))[order] for each in (line.values, line.errors))
        name = label(line.name, 40) if index in labelled else None
        axes.plot(x, y, "-" if points or trusted.all() else ":", color=colour, label=name)
        if points:
            axes.errorbar(x, y, errors, fmt="none", color=colour, capsize=2)
            axes.scatter(x, y, 22, edgecolors=[colour], c=[colour if each else "white" for each in trusted], zorder=3)
    axes.set(xlabel=label(panel.across), ylabel=label(panel.quantity))
    if not named and 0 < 100 * float(min(everywhere)) <= float(max(everywhere)):
        log_scale(axes, "x")
