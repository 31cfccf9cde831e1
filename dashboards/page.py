"""Tables and pictures as one HTML page that needs no network, or as files for a paper."""

import base64
import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass

import jinja2

from dashboards.picture import Picture
from dashboards.table import Table
from dashboards.tiles import tiles_of

PRINT_DPI = 200
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("dashboards", "."), autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
)
_TEMPLATES.filters["tiles"] = tiles_of
_TEMPLATES.filters["sha256"] = lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()


@dataclass(frozen=True)
class Banner:
    """The one thing to know, at the top."""

    good: bool
    headline: str
    points: Sequence[str] = ()
    note: str = ""


@dataclass(frozen=True)
class Listing:
    title: str
    text: str


Block = Banner | Table | Picture | Listing


@dataclass(frozen=True)
class Page:
    title: str
    blocks: Sequence[Block]

    def html(self) -> str:
        return _TEMPLATES.get_template("page.html.j2").render(page=self)

    def fragment(self) -> str:
        """For a notebook, whose own styles and scripts it leaves alone."""
        return _TEMPLATES.get_template("fragment.html.j2").render(page=self)

    def files(self) -> dict[str, bytes]:
        """index.html, each picture as PNG and PDF, and each table as LaTeX and CSV, named after their titles."""
        files = {"index.html": self.html().encode()}
        for block in self.blocks:
            if isinstance(block, Picture):
                files |= {f"{_stem(block.title)}.{kind}": block.export(kind, PRINT_DPI) for kind in ("png", "pdf")}
            elif isinstance(block, Table) and block.columns and block.rows:
                files[f"{_stem(block.title)}.tex"] = f"{block.latex()}\n".encode()
                files[f"{_stem(block.title)}.csv"] = block.csv().encode()
        return files


def _stem(title: str) -> str:
    return re.sub(r"\W+", "-", title.lower().replace("'", "")).strip("-")
