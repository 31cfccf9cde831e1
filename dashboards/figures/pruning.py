"""Every trial's learning curve, to judge the pruning by."""

from collections.abc import Sequence

from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from dashboards.figures.history import Run, Score
from dashboards.picture import BLUE, GREY, VERMILION, Picture, label, legend_above, log_scale, panels


def pruning(runs: Sequence[Run], score: Score, step: str, winner: int | None) -> Picture:
    def draw() -> Figure:
        figure, (axes,) = panels(1, height=3.8)
        faint = min(0.7, 6 / len(runs) ** 0.5)
        for ending, colour in ("complete", BLUE), ("pruned", GREY):
            if curves := [run.curve for run in runs if run.ending == ending and run.curve]:
                axes.add_collection(LineCollection(curves, color=colour, alpha=faint, linewidth=0.7, label=ending))
                if ending == "pruned":
                    axes.plot(*zip(*(curve[-1] for curve in curves), strict=True), "x", color=colour, markersize=4)
        for run in runs:
            if run.number == winner and run.curve:
                axes.plot(*zip(*run.curve, strict=True), color=VERMILION, linewidth=2, label="winner")
        axes.autoscale()
        axes.set(xlabel=step, ylabel=label(score.name))
        if score.log:
            log_scale(axes)
        legend_above(axes)
        return figure

    caption = (
        "A cross marks where a trial was pruned. Complete curves that cross late mean that pruning can lose winners."
    )
    return Picture("Learning curves", caption, draw)
