"""Fields along one axis, and known values beside them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from dashboards.picture import BLACK, COLOURS, GREY, Readout, drawable, label, legend_above, log_scale

Array = NDArray[np.float64]
Series = Mapping[str, tuple[Array, Array]]
_MOST_DOTS = 3000


@dataclass(frozen=True)
class Lines:
    """NaN leaves a gap. The n-th set of dots, and the n-th band, have the colour of the n-th line."""

    xlabel: str
    ylabel: str
    x: Array
    lines: Mapping[str, Array]
    dots: Series = field(default_factory=dict)
    bands: Mapping[str, Array] = field(default_factory=dict)
    """Half the width of a band round the line of the same name."""
    log: bool = False
    log_x: bool = False
    guide: str = ""
    """A faint line along "zero" or the "diagonal"."""
    crosses: tuple[Array, Array] | None = None
    """Measurements that the fit left out."""
    borders: Array | None = None
    """Of cells."""
    shape = None

    def draw(self, axes: Axes) -> Readout | None:
        for (name, values), colour, style in zip(self.lines.items(), cycle(COLOURS), cycle(["-", "--", "-.", ":"])):
            style = "-" if self.dots else style
            axes.plot(
                self.x, drawable(values), style, color=colour, linewidth=1 if self.log else 1.6, label=label(name)
            )
            if name in self.bands:
                low, high = drawable(values - self.bands[name]), drawable(values + self.bands[name])
                axes.fill_between(self.x, low, high, color=colour, alpha=0.2, linewidth=0)
        for (name, (x, y)), colour in zip(self.dots.items(), cycle(COLOURS)):
            every, alone = 1 + len(x) // _MOST_DOTS, len(self.lines) == 1 and name not in self.lines
            colour, size = BLACK if alone else colour, 4.5 if len(x) < 80 else 2
            shown = "" if name in self.lines else label(name)
            x, y = x[::every], drawable(y[::every])
            axes.plot(x, y, "o", color=colour, markersize=size, mfc="none", mew=0.7, label=shown, rasterized=True)
        if self.crosses is not None and len(self.crosses[0]):
            axes.plot(self.crosses[0], drawable(self.crosses[1]), "x", color=BLACK, markersize=7, label="left out")
        if self.borders is not None:
            axes.vlines(self.borders, 0, 1, GREY, linewidth=0.4, transform=axes.get_xaxis_transform(), zorder=0)
        if self.guide == "zero":
            axes.axhline(0, color=GREY, linewidth=0.8, zorder=0)
        elif self.guide:
            axes.axline((axes.get_xlim()[0],) * 2, slope=1, color=GREY, linewidth=0.8, zorder=0)
        axes.set(xlabel=label(self.xlabel), ylabel=label(self.ylabel))
        axes.locator_params(nbins=5)
        for which in "x" * self.log_x + "y" * self.log:
            log_scale(axes, which)
        legend_above(axes)
        if not self.lines:
            return None
        every = 1 + (len(self.x) - 2) // 500
        named = {f"{self.ylabel} ({name})" if len(self.lines) > 1 else self.ylabel: v for name, v in self.lines.items()}
        return Readout({self.xlabel: self.x[::every]}, {name: values[::every] for name, values in named.items()})
