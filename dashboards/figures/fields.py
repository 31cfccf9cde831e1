"""Panels of fields, in rows that suit their shape."""

from collections.abc import Sequence
from typing import Protocol

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dashboards.picture import Picture, Readout, panels, row_width

_WIDE = 2.2


class Panel(Protocol):
    @property
    def shape(self) -> float | None:
        """For a map, its width over its height. None for a chart."""

    def draw(self, axes: Axes) -> Readout | None: ...


def fields(title: str, caption: str, parts: Sequence[Panel]) -> Picture:
    """Two or three to a row, or one if it is a map of something long."""

    def draw() -> Figure:
        shapes = [part.shape for part in parts if part.shape]
        if not shapes:
            figure, all_axes = panels(len(parts), 2, height=3.3, top=0.66)
        else:
            columns = 1 if min(shapes) > _WIDE else 3 if len(parts) == 3 or len(parts) > 4 else 2
            width = row_width(columns) - 1.65
            height = 1.0 + min(max(width / min(shapes), 0.5), 3.6)
            figure, all_axes = panels(len(parts), columns, height, left=0.77, right=0.88, top=0.45)
        for part, axes in zip(parts, all_axes, strict=True):
            if readout := part.draw(axes):
                figure.readouts[axes] = readout
        return figure

    return Picture(title, caption, draw)
