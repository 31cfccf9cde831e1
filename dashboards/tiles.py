"""A picture cut into its panels, which a page sets in rows on a desktop and one below the other on a phone."""

import base64
import io
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from dashboards.picture import PHONE_WIDTH, WIDTH, Picture, Readout, Sheet, styled

DPI, PHONE_DPI = 130, 160


@dataclass(frozen=True)
class Tile:
    """The images are PNG, in base 64."""

    name: str
    percent: float
    wide: str
    narrow: str | None
    """Drawn anew for a phone, if the panel fills a whole row."""
    readout: dict[str, Any] | None


def tiles_of(picture: Picture) -> list[Tile]:
    sheet, images = _cut(picture, WIDTH, DPI)
    phone, narrow = _cut(picture, PHONE_WIDTH, PHONE_DPI) if sheet.per_row == 1 else (None, [])
    tiles = []
    for index, axes in enumerate(sheet.axes[: sheet.count]):
        readout = _numbers(sheet.readouts[axes]) if axes in sheet.readouts else None
        if readout:
            readout["spans"] = [_span(each, each.axes[index], index) for each in (sheet, phone) if each]
        name, percent = axes.get_title() or axes.get_ylabel(), 1000 // sheet.per_row / 10
        tiles.append(Tile(name, percent, images[index], narrow[index] if narrow else None, readout))
    return tiles


def _cut(picture: Picture, width: float, dpi: int) -> tuple[Sheet, list[str]]:
    with styled(width):
        sheet = picture.draw()
        assert isinstance(sheet, Sheet)
        sheet.set_dpi(dpi)
        canvas = FigureCanvasAgg(sheet)
        canvas.draw()
    rows = np.array_split(np.asarray(canvas.buffer_rgba())[..., :3], sheet.rows)
    cells = [cell for row in rows for cell in np.array_split(row, sheet.columns, axis=1)]
    return sheet, [_png(cell) for cell in cells[: sheet.count]]


def _png(pixels: np.ndarray) -> str:
    out = io.BytesIO()
    Image.fromarray(pixels).save(out, "png", compress_level=3)
    return base64.b64encode(out.getvalue()).decode()


def _numbers(readout: Readout) -> dict[str, Any]:
    with np.errstate(over="ignore", under="ignore"):
        values = [
            (name, base64.b64encode(each.astype("<f4").tobytes()).decode()) for name, each in readout.values.items()
        ]
    lines = [(name, [float(f"{value:.6g}") for value in line]) for name, line in readout.coordinates.items()]
    return {"coordinates": lines, "values": values}


def _span(sheet: Sheet, axes: Axes, index: int) -> list[list[float]]:
    """Where the first and the last of each coordinate lie, as shares of the panel's cell from its lower left corner."""
    lines = list(sheet.readouts[axes].coordinates.values())
    ends = np.transpose([line[[0, -1]] for line in lines] + [axes.get_ylim()] * (2 - len(lines)))
    row, column = divmod(index, sheet.columns)
    shares = (axes.transData - sheet.transFigure).transform(ends) * (sheet.columns, sheet.rows)
    return (shares - (column, sheet.rows - 1 - row)).T.tolist()
