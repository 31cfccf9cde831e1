"""Loss and error against work, for one run."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dashboards.picture import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    Picture,
    drawable,
    legend_above,
    log_scale,
    panels,
)

WORK_LABEL = "work (about one second of one core)"
_SHADES = {"adam": PURPLE, "rescue": ORANGE, "lbfgs": GREEN, "broyden": BLUE, "gauss-newton": SKY}


class Step(Protocol):
    @property
    def work(self) -> float: ...
    @property
    def phase(self) -> str: ...
    @property
    def loss(self) -> float: ...


@dataclass(frozen=True)
class Curve:
    steps: Sequence[Step]
    errors: Sequence[Sequence[float]] = ()
    """Pairs of work and error."""
    score: str = "error"


def _draw(axes: Axes, curve: Curve) -> None:
    spans: dict[str, list[tuple[float, float]]] = {}
    start = 0.0
    for phase, steps in groupby(curve.steps, key=lambda step: step.phase):
        end = max(step.work for step in steps)
        spans.setdefault(phase, []).append((start, end - start))
        start = end
    whole_height = axes.get_xaxis_transform()
    losses = drawable([step.loss for step in curve.steps])
    axes.plot(
        [step.work for step in curve.steps],
        losses,
        color=BLACK,
        linewidth=1,
        marker="." if len(losses) < 30 else "",
        label="loss",
    )
    if len(curve.errors):
        axes.plot(*np.transpose(curve.errors), "o-", color=VERMILION, markersize=4, linewidth=1, label=curve.score)
    for phase, ranges in spans.items():
        colour = _SHADES.get(phase, GREY)
        axes.broken_barh(ranges, (0, 1), transform=whole_height, color=colour, alpha=0.2, linewidth=0, label=phase)
    if triggers := [begin for begin, _ in spans.get("rescue", [])]:
        axes.vlines(triggers, 0, 1, transform=whole_height, color=BLACK, linestyle=":", label="rescue fires")
    axes.set(xlabel=WORK_LABEL, ylabel=f"loss and {curve.score}" if len(curve.errors) else "loss")
    axes.margins(x=0.01)
    log_scale(axes)
    legend_above(axes)


def training(curve: Curve, title: str = "Training", columns: int = 1) -> Picture:
    def draw() -> Figure:
        figure, (axes,) = panels(1, columns, top=0.4 if columns == 1 else 0.6)
        _draw(axes, curve)
        return figure

    caption = "Each phase is shaded. The loss can jump where points are drawn anew or a new window of time begins."
    return Picture(title, caption, draw)
