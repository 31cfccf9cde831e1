"""A loss landscape as a page, a figure and numbers."""

import io

import numpy as np

from dashboards.figures.landscape import landscape
from dashboards.page import Banner, Page
from dashboards.table import Table
from pinnsmith.pages.results import percent
from solvers.training.landscape import Landscape

FORMAT = 1


def landscape_files(problem: str, found: Landscape, facts: dict[str, str]) -> dict[str, bytes]:
    arrays, numbers = vars(found), io.BytesIO()
    np.savez(numbers, format=FORMAT, **arrays)
    picture = landscape(found.xs, found.ys, found.loss, found.adam_path, found.rescue_path)
    page = Page(f"Where Adam stalls on {problem}", [_gain(found), picture, Table("The run", (), list(facts.items()))])
    return page.files() | {"landscape.npz": numbers.getvalue()}


def _gain(found: Landscape) -> Banner:
    before, after = found.stalled_loss, found.rescued_loss
    note = "Both losses are on the same points. A lower loss here need not give a lower error at the end of training."
    if not after < before:
        return Banner(False, f"The rescue gained nothing: Adam stalled at a loss of {before:.3g}.", note=note)
    gain = f"The rescue lowered the loss by {percent(1 - after / before)}, from {before:.4g} to {after:.4g}."
    return Banner(True, gain, note=note)
