"""Fields over one axis as lines, and over two as maps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from dashboards.picture import BLACK, VERMILION, Picture, drawable, label, legend_above, log_scale, log_ticks, panels

Array = NDArray[np.float64]
DECADES = 4


@dataclass(frozen=True)
class Lines:
    """NaN leaves a gap."""

    xlabel: str
    ylabel: str
    x: Array
    lines: Mapping[str, Array]
    reference: tuple[Array, Array] | None = None
    measured: tuple[Array, Array] | None = None
    log: bool = False

    def draw(self, axes: Axes) -> None:
        for (name, values), style in zip(self.lines.items(), ["-", "--", "-.", ":"] * len(self.lines), strict=False):
            axes.plot(self.x, drawable(values), style, linewidth=1 if self.log else 1.8, label=name)
        if self.reference:
            axes.plot(
                *self.reference, "--" if len(self.reference[0]) > 20 else "x", color=BLACK, lw=1, label="reference"
            )
        if self.measured:
            axes.plot(*self.measured, ".", color=VERMILION, zorder=1, label="measured", rasterized=True)
        axes.set(xlabel=label(self.xlabel), ylabel=label(self.ylabel))
        if self.log:
            log_scale(axes)
        legend_above(axes, 5)


@dataclass(frozen=True)
class Map:
    """`values` is [rows, columns] at the centres of equal cells, NaN outside the region."""

    title: str
    xlabel: str
    ylabel: str
    extent: tuple[float, float, float, float]
    values: Array
    to_scale: bool = False
    log: bool = False
    peers: Sequence[Array] = field(default=(), repr=False)
    """The maps that share this one's colour scale."""

    def draw(self, axes: Axes) -> None:
        known = np.ma.masked_invalid(drawable([self.values, *self.peers])).compressed()
        low, high = (known.min(), known.max()) if known.size else (0.0, 0.0)
        colours, norm, values = "viridis", Normalize(low, high), drawable(self.values)
        if self.log:
            high = high or 1e-16
            floor = high / 10**DECADES
            colours, norm, values = "magma", LogNorm(floor, high), np.maximum(values, floor)
        image = axes.imshow(values, colours, norm, interpolation="none", origin="lower", extent=self.extent)
        axes.set_aspect("equal" if self.to_scale else "auto")
        axes.set(title=label(self.title, 44), xlabel=label(self.xlabel), ylabel=label(self.ylabel))
        axes.locator_params(nbins=4)
        if not np.isfinite(self.values).any():
            axes.text(0.5, 0.5, "no values", ha="center", transform=axes.transAxes)
            return
        bar = axes.figure.colorbar(image, axes.inset_axes((1.03, 0, 0.04, 1)), ticks=MaxNLocator(4))
        bar.ax.yaxis.set_offset_position("left")
        if self.log:
            log_ticks(bar.ax.yaxis)


def fields(title: str, caption: str, parts: Sequence[Lines | Map]) -> Picture:
    """Rows of three maps or of two sets of lines."""
    columns = min(len(parts), 3 if isinstance(parts[0], Map) else 2)

    def draw() -> Figure:
        if isinstance(parts[0], Map):
            right = 0.75 if columns > 1 else 1.2
            figure, all_axes = panels(len(parts), columns, height=1.2 + 4.8 / max(columns, 2), left=0.7, right=right)
        else:
            figure, all_axes = panels(len(parts), columns, height=2.7)
        for part, axes in zip(parts, all_axes, strict=True):
            part.draw(axes)
        return figure

    return Picture(title, caption, draw)
