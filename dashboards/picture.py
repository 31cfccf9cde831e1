"""A figure with its words, and the look that all figures share."""

import io
import math
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import matplotlib.rcsetup
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.scale import LogScale
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator
from matplotlib.transforms import blended_transform_factory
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
WIDTH, PHONE_WIDTH = 10.0, 4.4
"""Of a row of panels, in inches."""

_STYLE: Any = {
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # a fixed place saves measuring every label
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.useoffset": False,
    "font.size": 9.5,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a $ in a user's name is a $
    "text.usetex": False,
}
_ONE_AT_A_TIME = threading.Lock()  # matplotlib's settings are global
_ROW_WIDTH = ContextVar("row width", default=WIDTH)
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


@dataclass(frozen=True)
class Picture:
    title: str
    caption: str
    draw: Callable[[], Figure]

    def export(self, format: str = "png", dpi: int = 120) -> bytes:
        out = io.BytesIO()
        with styled():
            self.draw().savefig(out, format=format, dpi=dpi)
        return out.getvalue()


@contextmanager
def styled(width: float = WIDTH) -> Iterator[None]:
    """Figures are drawn and rendered within this."""
    with _ONE_AT_A_TIME, matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        token = _ROW_WIDTH.set(width)
        try:
            yield
        finally:
            _ROW_WIDTH.reset(token)


def row_width(columns: int = 1) -> float:
    """Of one panel in a row. Only a panel that fills a row is drawn anew for a phone, so the others must fit one."""
    return _ROW_WIDTH.get() if columns == 1 else min(WIDTH / columns, PHONE_WIDTH)


@dataclass(frozen=True)
class Readout:
    """The numbers behind a panel, for a pointer to read. The coordinates are evenly spaced as drawn."""

    coordinates: dict[str, NDArray[np.float64]]
    """Across, and for a map up."""
    values: dict[str, NDArray[np.float64]]


class Sheet(Figure):
    """Panels in equal cells, so that a page can cut them apart and fit them to its screen."""

    def __init__(self, count: int, columns: int, cell: tuple[float, float]) -> None:
        self.count, self.columns, self.rows = count, min(count, columns), math.ceil(count / columns)
        self.per_row = columns
        self.readouts: dict[Axes, Readout] = {}
        super().__init__((self.columns * cell[0], self.rows * cell[1]))

    def _repr_png_(self) -> bytes:
        """A notebook shows a plain figure only once pyplot has been used."""
        self.savefig(out := io.BytesIO(), format="png")
        return out.getvalue()


def panels(
    count: int, columns: int = 1, height: float = 3.4, left: float = 0.85, right: float = 0.2, top: float = 0.4
) -> tuple[Sheet, list[Axes]]:
    """Axes in rows; the sizes are one panel's, in inches. Fixed margins draw twice as fast as a layout engine."""
    width, bottom = row_width(columns), 0.55
    if row_width() < WIDTH:  # a legend needs more lines
        top, height = top + 0.35, height + 0.2
    figure = Sheet(count, columns, (width, height))
    boxes = [
        (column * width + left, (figure.rows - 1 - row) * height + bottom, width - left - right, height - top - bottom)
        for row, column in (divmod(index, columns) for index in range(count))
    ]
    return figure, [figure.add_axes(tuple(box / np.tile(figure.get_size_inches(), 2))) for box in boxes]


def legend_above(axes: Axes) -> None:
    """In as many columns as the panel has room for."""
    names, sheet = axes.get_legend_handles_labels()[1], axes.figure
    if not names or not isinstance(sheet, Sheet):
        return
    width, start = sheet.get_figwidth() / sheet.columns, axes.get_position().x0
    start -= (start * sheet.get_figwidth() % width - 0.25) / sheet.get_figwidth() if width < WIDTH else 0
    sizes = [0.5 + 0.072 * len(name) for name in names]
    columns = next(
        count
        for count in range(len(names), 0, -1)
        if count == 1 or sum(part.max() for part in np.array_split(sizes, count)) < 0.93 * width
    )
    columns = math.ceil(len(names) / math.ceil(len(names) / columns))
    exponent = axes.get_yscale() == "linear" and not 0.01 <= np.abs(axes.get_ylim()).max() < 1e5
    above = 1 + 0.15 * exponent / (axes.get_position().height * sheet.get_figheight())
    corner = blended_transform_factory(sheet.transFigure, axes.transAxes)
    options: Any = {"borderaxespad": 0.2, "columnspacing": 1.2, "handlelength": 1.6, "labelspacing": 0.25}
    axes.legend(loc="lower left", bbox_to_anchor=(start, above), bbox_transform=corner, ncols=columns, **options)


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
