"""A slice of the loss around the point where Adam stalled."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke
from numpy.typing import NDArray

from dashboards.picture import BLACK, ORANGE, Picture, legend_above, panels, row_width

Array = NDArray[np.float64]


def landscape(xs: Array, ys: Array, loss: Array, adam_path: Array, rescue_path: Array) -> Picture:
    """`loss` is [ys, xs]; the paths are [steps, 2]."""

    def draw() -> Figure:
        figure, (axes,) = panels(1, height=1.2 + row_width() / 2, left=0.9, right=0.6 + row_width() / 12)
        height = np.ma.log10(np.ma.masked_invalid(loss))
        filled = axes.contourf(xs, ys, height, 24, cmap="viridis")
        axes.contour(xs, ys, height, filled.levels, colors="white", linewidths=0.3, linestyles="solid", alpha=0.5)
        figure.colorbar(filled, axes.inset_axes((1.03, 0, 0.03, 1)), label="log₁₀ of the loss")
        outline = [withStroke(linewidth=3, foreground=BLACK)]
        for path, colour, name, end in (adam_path, "white", "Adam", "o"), (rescue_path, ORANGE, "rescue", "*"):
            if len(path):
                axes.plot(*path.T, color=colour, linewidth=1.5, path_effects=outline, label=name)
                axes.plot(*path[-1], end, color=colour, mec=BLACK, markersize=11, label=f"where {name} ends", zorder=3)
        axes.set(xlim=(xs[0], xs[-1]), xlabel="first principal direction")
        axes.set(ylim=(ys[0], ys[-1]), ylabel="second principal direction")
        axes.ticklabel_format(style="plain")  # an exponent above the axis would lie under the legend
        axes.locator_params(nbins=5)
        legend_above(axes)
        return figure

    caption = (
        "The directions are those of Adam's last updates, filter-normalised. The paths are projected onto the slice, "
        "so the loss along them is not the loss drawn beneath them."
    )
    return Picture("Loss landscape", caption, draw)
