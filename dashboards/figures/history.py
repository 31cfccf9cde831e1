"""The trials of a search in the order in which they ran."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from dashboards.picture import BLACK, BLUE, GREY, ORANGE, VERMILION, Picture, label, legend_above, log_scale, panels


@dataclass(frozen=True)
class Score:
    name: str
    log: bool
    maximise: bool = False


@dataclass(frozen=True)
class Run:
    number: int
    ending: str
    """Complete, pruned, diverged or failed."""
    score: float
    """NaN where there is none."""
    curve: Sequence[tuple[float, float]]


def history(runs: Sequence[Run], score: Score, winner: int | None) -> Picture:
    def draw() -> Figure:
        figure, (axes,) = panels(1, height=3.8)
        for ending, marker, colour in ("pruned", "x", GREY), ("complete", "o", BLUE):
            if points := [(run.number, run.score) for run in runs if run.ending == ending and np.isfinite(run.score)]:
                axes.plot(*np.transpose(points), marker, color=colour, markersize=4, label=ending)
                if ending == "complete":
                    numbers, scores = np.transpose(points)
                    best = (np.maximum if score.maximise else np.minimum).accumulate(scores)
                    axes.step(
                        [*numbers, runs[-1].number],
                        [*best, best[-1]],
                        where="post",
                        color=BLACK,
                        lw=1,
                        label="best so far",
                    )
        for ending, marker, colour in ("diverged", "^", VERMILION), ("failed", "s", BLACK), ("pruned", "1", GREY):
            if lost := [run.number for run in runs if run.ending == ending and not np.isfinite(run.score)]:
                name = "pruned without a value" if ending == "pruned" else ending
                edge = axes.get_xaxis_transform()
                axes.plot(lost, [0.98] * len(lost), marker, transform=edge, color=colour, markersize=5, label=name)
        for run in runs:
            if run.number == winner:
                axes.plot(
                    run.number, run.score, "*", color=ORANGE, markeredgecolor=BLACK, markersize=13, label="winner"
                )
        axes.set(xlabel="trial", ylabel=label(score.name))
        axes.margins(y=0.1)
        axes.locator_params("x", integer=True)
        if score.log:
            log_scale(axes)
        legend_above(axes)
        return figure

    caption = "A pruned trial stands at the value that it had when it was stopped. Trials without a value line the top."
    return Picture("Search history", caption, draw)
