"""The score against each hyperparameter, with the other hyperparameters averaged out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from dashboards.figures.history import Score
from dashboards.picture import BLUE, GREY, Picture, drawable, label, log_scale, panels


@dataclass(frozen=True)
class Response:
    name: str
    scale: str
    """Linear, log or category."""
    values: Sequence[Any]
    band: Any
    """[3, values]: low, middle and high."""
    tried: Sequence[Any]


def effects(responses: Sequence[Response], score: Score) -> Picture:
    def draw() -> Figure:
        figure, all_axes = panels(len(responses), 3 if len(responses) > 2 else 2, height=2.5, top=0.15)
        for response, axes in zip(responses, all_axes, strict=True):
            low, middle, high = drawable(response.band)
            axes.sharey(all_axes[0])
            if response.scale == "category":
                places = np.arange(len(middle))
                axes.errorbar(places, middle, [middle - low, high - middle], fmt="o", color=BLUE, capsize=4)
                axes.set_xticks(places, [label(value, max(4, 36 // len(places))) for value in response.values])
                axes.set_xlim(-0.5, len(places) - 0.5)
            else:
                axes.fill_between(response.values, low, high, color=BLUE, alpha=0.2, linewidth=0)
                axes.plot(response.values, middle, color=BLUE)
                floor = np.full(len(response.tried), 0.02)
                axes.plot(response.tried, floor, "|", transform=axes.get_xaxis_transform(), color=GREY, alpha=0.5)
            if response.scale == "log":
                log_scale(axes, "x")
            axes.set(xlabel=label(response.name), ylabel=label(score.name))
        if score.log:
            log_scale(all_axes[0])
        return figure

    caption = (
        "The surrogate's prediction, averaged over the declared ranges of the others, with its 90% band. "
        "It shows trends, and lies short of the best trials. Grey ticks are the values that were tried."
    )
    return Picture("Each hyperparameter's effect", caption, draw)
