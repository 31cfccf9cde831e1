"""Draws docs/gallery.md, with a picture of each built-in problem, and the README's picture of a heat sink.

python -m benchmarks.gallery [gallery] [engineering]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from PIL import Image

import pinnsmith
from dashboards.picture import PHONE_WIDTH, styled
from pinnsmith.pages.cells import boxes_in
from pinnsmith.pages.fields import FieldViews
from pinnsmith.pages.results import percent
from pinnsmith.pages.slices import cut
from solvers.cells.model import cells_of
from solvers.problem.catalogue import built_in, summary

ROOT = Path(__file__).parents[1]
IMAGES = ROOT / "docs" / "images"
_BUDGET, _COLUMNS, _THUMBNAIL = 4, 3, (330, 300)
_INTRODUCTION = """# Gallery

The built-in problems, each by the first panel of its page. `pinnsmith solve NAME --out result` solves one, and
`pinnsmith init --from NAME` copies its file. `python -m benchmarks.gallery` draws this page.
"""


def thumbnail(name: str) -> None:
    """The flow or the deformed shape if there is one, and else the first field."""
    solution = pinnsmith.solve(name, budget=_BUDGET, tol=1e-3, threads=1)
    print(solution, *solution.result["reasons"], flush=True)
    views = FieldViews(solution.model, misfit=solution.result["misfit"])
    picture = next(iter(views.motions().values()), None) or views.measurements() or views.solution()
    with styled(PHONE_WIDTH):
        sheet = picture.draw()
        sheet.savefig(path := IMAGES / "gallery" / f"{name}.png", dpi=100)
    image = Image.open(path).convert("RGB")
    panel = image.crop((0, 0, image.width // sheet.columns, image.height // sheet.rows))
    panel.thumbnail(_THUMBNAIL, Image.Resampling.LANCZOS)
    panel.quantize(128, dither=Image.Dither.NONE).save(path, optimize=True)


def gallery() -> None:
    (IMAGES / "gallery").mkdir(exist_ok=True)
    entries = []
    for name, path in built_in().items():
        thumbnail(name)
        about = summary(path).partition(" Expected values")[0]
        entries.append(f"![{name}](images/gallery/{name}.png)<br>`{name}`: {about}")
    entries += [""] * (-len(entries) % _COLUMNS)
    rows = [f"| {' | '.join(row)} |" for row in np.reshape(entries, (-1, _COLUMNS))]
    lines = [_INTRODUCTION, "| " * _COLUMNS + "|", "|---" * _COLUMNS + "|", *rows]
    (ROOT / "docs" / "gallery.md").write_text("\n".join(lines) + "\n", encoding="utf-8")


def engineering() -> None:
    solution = pinnsmith.solve(ROOT / "examples" / "heat-sink.toml", budget=10, tol=1e-3, threads=1)
    model, peak = solution.model, solution.outputs["peak"]
    print(solution, solution.result["seconds"], solution.outputs)
    plane, cells = cut(model.problem, [0, 1], {}, 900**2), cells_of(model)
    assert solution.trusted and cells is not None
    (x, y), values = (1000 * line for line in plane.lines.values()), np.ma.masked_invalid(plane.of(model.values)[0])
    with styled():
        figure = Figure((10, 3.3), layout="constrained")
        left, right = figure.subplots(1, 2, sharey=True)
        margin = 0.12 * np.ptp(values.compressed())  # the scale's ends are too near black and white
        colours = left.pcolormesh(x, y, values, cmap="inferno", vmin=values.min() - margin, vmax=values.max() + margin)
        left.contour(x, y, values, 18, colors="white", linewidths=0.4, alpha=0.7)
        bar = figure.colorbar(colours, ax=left, label="T (K)", shrink=0.75, pad=0.02)
        bar.ax.set_ylim(values.min(), values.max())
        estimate = percent(solution.result["error_estimate"])
        left.set(title=f"Peak {peak['value']:.2f} K; trusted, with an estimated error of {estimate}", ylabel="y (mm)")
        right.pcolormesh(x, y, values, cmap="inferno", norm=colours.norm)
        corners = 1000 * boxes_in(cells, plane)[:, [[0, 0], [1, 0], [1, 1], [0, 1]], [0, 1]]
        right.add_collection(PolyCollection(corners, facecolors="none", edgecolors="white", linewidths=0.4))
        right.set_title(f"{cells.cells} small networks, on cells that split where the error is")
        for axes in left, right:
            axes.set(aspect="equal", xlabel="x (mm)")
        figure.savefig(IMAGES / "engineering.png", dpi=150)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["gallery", "engineering"]:
        {"gallery": gallery, "engineering": engineering}[part]()
