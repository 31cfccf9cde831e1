"""A figure with its words, and the look that all figures share."""

import io
import math
import threading
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib.rcsetup
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.scale import LogScale
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from numpy.typing import ArrayLike, NDArray

from dashboards.table import printable

# Okabe and Ito's colours, which readers with any kind of colour blindness can tell apart.
BLUE, VERMILION, GREEN, PURPLE, ORANGE, SKY, BLACK = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#CC79A7",
    "#E69F00",
    "#56B4E9",
    "#000000",
)
GREY = "#999999"
WIDTH = 10.0

_STYLE: Any = {
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # a fixed place saves measuring every label
    "axes.formatter.limits": (-3, 5),
    "font.size": 9,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a $ in a user's name is a $
    "text.usetex": False,
}
_ONE_AT_A_TIME = threading.Lock()  # matplotlib's settings are global
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    draw: Callable[[], Figure]

    def export(self, format: str = "png", dpi: int = 120) -> bytes:
        out = io.BytesIO()
        with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            self.draw().savefig(out, format=format, dpi=dpi)
        return out.getvalue()


def panels(
    count: int, columns: int = 1, height: float = 3.4, left: float = 0.85, right: float = 0.2, top: float = 0.4
) -> tuple[Figure, list[Axes]]:
    """Axes in rows; the sizes are one panel's, in inches. Fixed margins draw twice as fast as a layout engine."""
    rows, width, bottom = math.ceil(count / columns), WIDTH / columns, 0.55
    figure = Figure((WIDTH, rows * height))
    size = (width - left - right) / WIDTH, (height - top - bottom) / (rows * height)
    corners = [
        ((column * width + left) / WIDTH, ((rows - 1 - row) * height + bottom) / (rows * height))
        for row, column in (divmod(index, columns) for index in range(count))
    ]
    return figure, [figure.add_axes((*corner, *size)) for corner in corners]


def legend_above(axes: Axes, columns: int = 8) -> None:
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, borderaxespad=0.2, columnspacing=1.4)


def label(text: object, most: int = 28) -> str:
    """A user's name, short enough for an axis."""
    shown = printable(str(text))
    return shown if len(shown) <= most else shown[: most - 1] + "…"


def log_scale(axes: Axes, which: str = "y") -> None:
    """Call it once the data are drawn."""
    axis = getattr(axes, f"{which}axis")
    if not np.isfinite(axis.get_minpos()) or axis.get_data_interval()[1] <= 0:  # nothing positive was drawn
        axes.set(**{f"{which}lim": (1e-16, 1)})
    axes.set(**{f"{which}scale": LogScale(axis, nonpositive="mask")})
    log_ticks(axis)


def drawable(values: ArrayLike) -> NDArray[np.float64]:
    """Held within sizes at which an axis does not overflow. NaN stays, and leaves a gap."""
    held = np.clip(np.asarray(values, float), -1e100, 1e100)
    return np.where(np.abs(held) < 1e-100, 0, held)


def log_ticks(axis: Axis) -> None:
    low, high = np.log10(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1,) if high - low > 2.2 else (1, 2, 5), numticks=8))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter("{x:g}" if low > -3 and high < 5 else FuncFormatter(_power))


def _power(value: float, _: object) -> str:
    digits, exponent = f"{value:.3e}".split("e")
    return f"{float(digits):g}×".removeprefix("1×") + "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
