"""Sobol's points, by torch: scipy's come with scipy.stats, which takes half a second to import."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch.quasirandom import SobolEngine


def sobol(count: int, dimensions: int, seed: int | None = None) -> NDArray[np.float64]:
    """The first points of a sequence that the seed scrambles."""
    with torch.device("cpu"):
        return SobolEngine(dimensions, seed is not None, seed).draw(count, dtype=torch.float64).numpy()
