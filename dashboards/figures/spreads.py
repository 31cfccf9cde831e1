"""Curves of several recipes, each as the median and the range over its seeds."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dashboards.picture import COLOURS, Picture, label, legend_above, log_scale, panels

PLACES = 300


def spreads(title: str, xlabel: str, ylabel: str, recipes: Mapping[str, Sequence[Any]]) -> Picture:
    """Each seed's curve is pairs of x and y. One that ends early keeps its last value."""

    def draw() -> Figure:
        figure, (axes,) = panels(1, height=4, top=0.6)
        for (name, seeds), colour, style in zip(recipes.items(), cycle(COLOURS), cycle(["-", "--", "-.", ":"])):
            curves = [np.transpose(curve) for curve in seeds if len(curve)]
            if not curves:
                continue
            x = np.linspace(max(curve[0][0] for curve in curves), max(curve[0][-1] for curve in curves), PLACES)
            logs = [np.interp(x, places, np.log(np.maximum(values, 1e-18))) for places, values in curves]
            low, middle, high = np.exp(np.quantile(logs, [0, 0.5, 1], axis=0))
            axes.fill_between(x, low, high, color=colour, alpha=0.15, linewidth=0)
            axes.plot(x, middle, style, color=colour, label=f" {label(name, 20)}")  # a leading _ would hide it
        axes.set(xlabel=xlabel, ylabel=ylabel)
        log_scale(axes)
        if axes.lines:
            # An error of zero, as at a start that is built in, would flatten all the rest.
            floor = min(np.quantile(np.asarray(line.get_ydata()), 0.1) for line in axes.lines) / 30
            axes.set_ylim(max(floor, axes.dataLim.y0 / 2), 2 * axes.dataLim.y1)
            legend_above(axes)
        return figure

    return Picture(
        title, "A line is the median over the seeds, and its band runs from the best seed to the worst.", draw
    )
