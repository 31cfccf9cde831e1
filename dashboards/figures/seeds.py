"""The final error of every run of a comparison."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from dashboards.picture import BLACK, BLUE, Picture, label, legend_above, log_scale, panels, row_width


def seeds(errors: Mapping[str, Sequence[float]], score: str) -> Picture:
    def draw() -> Figure:
        names = [label(name, int(4 * row_width())) for name in errors]
        figure, (axes,) = panels(1, height=1.2 + 0.4 * len(names), left=0.3 + 0.085 * max(map(len, names)))
        runs = [(error, row) for row, values in enumerate(errors.values()) for error in values]
        axes.plot(*np.transpose(runs), "o", color=BLUE, alpha=0.6, label="one seed")
        medians = [np.median(values) for values in errors.values()]
        axes.plot(medians, range(len(names)), "|", color=BLACK, markersize=18, markeredgewidth=2, label="median")
        axes.set_yticks(range(len(names)), names)
        axes.set(xlabel=score, ylim=(len(names) - 0.5, -0.5))
        log_scale(axes, "x")
        legend_above(axes)
        return figure

    return Picture("Every run", "Recipes whose seeds overlap are not told apart by this comparison.", draw)
