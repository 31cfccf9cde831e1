"""Each hyperparameter's share of the variance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from dashboards.picture import BLACK, BLUE, SKY, VERMILION, Picture, label, legend_above, panels, row_width


class Bar(NamedTuple):
    name: str
    main: float
    low: float
    high: float
    total: float
    forest: float | None


def importances(bars: Sequence[Bar]) -> Picture:
    def draw() -> Figure:
        names = [label(bar.name, int(4 * row_width())) for bar in bars]
        main, low, high, total, forest = np.array([bar[1:] for bar in bars], float).T
        figure, (axes,) = panels(1, height=1.2 + 0.36 * len(bars), left=0.3 + 0.085 * max(map(len, names)))
        rows = np.arange(len(bars))
        axes.barh(rows, main, 0.6, color=BLUE, label="main effect", zorder=2)
        axes.barh(rows, total, 0.6, color=SKY, alpha=0.45, label="total effect")
        axes.errorbar(
            main, rows, xerr=[main - low, high - main], fmt="none", color=BLACK, capsize=3, label="90% interval"
        )
        if np.isfinite(forest).any():
            axes.plot(forest, rows, "D", color=VERMILION, mec="white", clip_on=False, zorder=4, label="Optuna's forest")
        axes.set_yticks(rows, names)
        axes.set(xlabel="share of the variance", ylim=(len(bars) - 0.4, -0.6), xlim=(0, None))
        axes.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        legend_above(axes)
        return figure

    caption = "The light part of a bar is what the hyperparameter explains only together with others."
    return Picture("Shares of the variance", caption, draw)
