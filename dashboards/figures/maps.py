"""Fields over two axes: in colours and contours, as streamlines, and as a deformed shape."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from dashboards.picture import BLACK, GREY, VERMILION, Readout, drawable, label, log_scale, log_ticks

Array = NDArray[np.float64]
DECADES = 4


@dataclass(frozen=True)
class Plane:
    """Two axes, each with its grid's values in order."""

    lines: Mapping[str, Array]
    to_scale: bool = False
    logs: str = ""
    """Which of "x" and "y" are on a log scale."""

    @property
    def shape(self) -> float:
        across, up = (np.ptp(line) for line in self.lines.values())
        return float(across / up) if self.to_scale else 1.15

    def frame(self, axes: Axes, title: str) -> None:
        (xlabel, x), (ylabel, y) = self.lines.items()
        axes.set(xlim=x[[0, -1]], ylim=y[[0, -1]], xlabel=label(xlabel), ylabel=label(ylabel))
        axes.set_title(label(title, 36), pad=15)
        axes.set_aspect("equal" if self.to_scale else "auto")
        axes.apply_aspect()
        width, height = np.divide(axes.bbox.size, axes.figure.dpi)
        axes.locator_params("x", nbins=max(1, min(8, int(width / 0.7))), steps=[1, 2, 5, 10])
        axes.locator_params("y", nbins=max(2, min(5, int(height / 0.4))), steps=[1, 2, 5, 10])
        for which in self.logs:
            log_scale(axes, which)


@dataclass(frozen=True)
class Map:
    """`values` is [up, across], NaN outside the region; or one value for each of `points`, which are [n, 2]."""

    name: str
    plane: Plane
    values: Array
    where: str = ""
    log: bool = False
    peers: Sequence[Array] = field(default=(), repr=False)
    """The values that share this map's colour scale."""
    points: Array | None = None
    flow: Array | None = None
    """[2, up, across]: the velocity, for streamlines."""
    boxes: Array | None = None
    """[n, 2, 2]: the lower and upper corners of cells to outline."""
    singular: Array | None = None
    """A point at which the field is unbounded."""

    @property
    def shape(self) -> float:
        return self.plane.shape

    def draw(self, axes: Axes) -> Readout | None:
        colours = _colours([self.values, *self.peers], self.log, spiked=self.singular is not None)
        x, y = self.plane.lines.values()
        low, high = colours.get_clim()
        values = np.ma.masked_invalid(np.clip(drawable(self.values), low, high))
        look: dict[str, Any] = {"cmap": colours.cmap, "norm": colours.norm, "rasterized": True}
        if self.points is not None:
            size = np.clip(12000 / len(values), 5, 30)
            axes.scatter(
                self.points[:, 0],
                self.points[:, 1],
                size,
                values,
                marker="s" if size < 10 else "o",
                edgecolors=GREY,
                linewidths=0.2 * (size >= 10),
                **look,
            )
        else:
            axes.pcolormesh(x, y, values, shading="nearest", **look)
            if self.flow is not None:
                self._streamlines(axes, self.flow)
            elif not self.log and values.count() and np.ptp(values.compressed()) > 0.05 * (high - low):
                levels = np.asarray(MaxNLocator(10).tick_values(low, high))
                margin = 0.01 * np.ptp(values.compressed())  # a level on a plateau would trace its rounding
                levels = levels[(levels > values.min() + margin) & (levels < values.max() - margin)]
                axes.contour(x, y, values, levels, colors="white", linewidths=0.5, linestyles="solid", alpha=0.7)
        if self.boxes is not None:
            corners = list(self.boxes[:, [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]])
            axes.add_collection(PolyCollection(corners, facecolors="none", edgecolors=BLACK, linewidths=0.3), False)
        if self.singular is not None:
            axes.plot(*self.singular, "X", color=VERMILION, mec="white", markersize=9, clip_on=False)
        self.plane.frame(axes, " at ".join(filter(None, [self.name, self.where])))
        _colour_bar(axes, colours)
        return None if self.points is not None else Readout(dict(self.plane.lines), {self.name: self.values})

    def _streamlines(self, axes: Axes, flow: Array) -> None:
        x, y = self.plane.lines.values()
        largest = np.abs(np.nan_to_num(drawable(flow))).max()
        if largest > 0:
            density = np.clip([self.shape**0.5, self.shape**-0.5], 0.5, 2)
            u, v = np.ma.masked_invalid(drawable(flow) / largest)
            axes.streamplot(x, y, u, v, density=density, color="white", linewidth=0.7, arrowsize=0.7)


@dataclass(frozen=True)
class Deformed:
    """`displacement` is [2, up, across], and is drawn `factor` times its size."""

    name: str
    plane: Plane
    displacement: Array
    sizes: Array
    factor: float

    @property
    def _moved(self) -> Array:
        return np.meshgrid(*self.plane.lines.values()) + self.factor * np.nan_to_num(self.displacement)

    @property
    def _room(self) -> Plane:
        ends = [np.r_[line, moved.ravel()] for line, moved in zip(self.plane.lines.values(), self._moved, strict=True)]
        margin = 0.03 * max(map(np.ptp, ends))
        lines = [np.array([each.min() - margin, each.max() + margin]) for each in ends]
        return Plane(dict(zip(self.plane.lines, lines, strict=True)), to_scale=True)

    @property
    def shape(self) -> float:
        return self._room.shape

    def draw(self, axes: Axes) -> None:
        colours, sizes = _colours([self.sizes], log=False), np.ma.masked_invalid(self.sizes)
        axes.contourf(*self.plane.lines.values(), 0 * sizes, [-1, 1], colors=[GREY], alpha=0.35)
        levels = np.linspace(*colours.get_clim(), 25)
        axes.contourf(*self._moved, sizes, levels, cmap=colours.cmap, norm=colours.norm)
        for grid in np.meshgrid(*self.plane.lines.values()):
            marks = np.ma.masked_where(np.ma.getmaskarray(sizes), grid)
            spacing = max(map(np.ptp, self.plane.lines.values())) / 16
            levels = np.arange(grid.min(), grid.max(), spacing)
            axes.contour(*self._moved, marks, levels, colors=BLACK, linewidths=0.3, linestyles="solid", alpha=0.5)
        self._room.frame(axes, self.name)
        _colour_bar(axes, colours)


def _colours(values: Sequence[Array], log: bool, spiked: bool = False) -> ScalarMappable:
    known = np.ma.masked_invalid(np.concatenate([drawable(each).ravel() for each in values])).compressed()
    known = known if known.size else np.zeros(1)
    if log:
        high = np.quantile(known, 0.999) or known.max() or 1e-16  # one singular point must not take the whole scale
        return ScalarMappable(LogNorm(np.clip(known.min(), high / 10**DECADES, high / 30), high), "YlGnBu")
    low, high = np.quantile(known, [0.005, 0.995] if spiked else [0, 1])
    slack = 0 if high - low > 1e-9 * abs(high) else 1e-3 * abs(high) or 1
    return ScalarMappable(Normalize(low - slack, high + slack), "viridis")


def _colour_bar(axes: Axes, colours: ScalarMappable) -> None:
    """Of one width, beside the map, however the map's own shape shrinks its box."""
    box, (width, height) = axes.get_position(), np.divide(axes.figure.bbox.size, axes.figure.dpi)
    tall = max(box.height, 0.7 / height)
    place = box.x1 + 0.08 / width, (box.y0 + box.y1 - tall) / 2, 0.11 / width, tall
    bar = axes.figure.colorbar(colours, axes.figure.add_axes(place), ticks=MaxNLocator(4 if tall * height > 1 else 2))
    bar.ax.yaxis.set_offset_position("left")
    if isinstance(colours.norm, LogNorm):
        log_ticks(bar.ax.yaxis)
        bar.ax.locator_params("y", numticks=int(2 + 2 * tall * height))
