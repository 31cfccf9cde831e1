"""A loss landscape as a page, a figure and numbers."""

import io

import numpy as np

from dashboards.figures.landscape import landscape
from dashboards.page import Page
from dashboards.table import Table
from solvers.training.landscape import Landscape

FORMAT = 1


def landscape_files(problem: str, found: Landscape, facts: dict[str, str]) -> dict[str, bytes]:
    arrays, numbers = vars(found), io.BytesIO()
    np.savez(numbers, format=FORMAT, **arrays)
    page = Page(f"Where Adam stalls on {problem}", [landscape(**arrays), Table("The run", (), list(facts.items()))])
    return page.files() | {"landscape.npz": numbers.getvalue()}
