"""The slowest modes of a linear problem, by Arnoldi's iteration on its inverse."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

_STEPS, _REAL, _FARTHEST = 20, 0.1, 100.0
# A strong flow has modes that nearly grow, and that a loose tolerance takes for real ones.
_CONVERGED = 3e-3


@dataclass(frozen=True)
class Slowest:
    """The slowest mode that grows without oscillating, or else the slowest of all."""

    grows: bool
    time: float
    """The inverse of its rate's size."""
    shape: Tensor
    """Of length 1, as nearly as it is real."""


def slowest(inverse: Callable[[Tensor], Tensor], noise: Tensor) -> Slowest | None:
    """`inverse` maps vectors like `noise` to others. None if it is not finite."""
    shapes, hessenberg, shape = [], np.zeros((_STEPS + 1, _STEPS)), inverse(noise)
    for step in range(_STEPS):
        shapes.append(shape / shape.norm())
        shape, earlier = inverse(shapes[-1]), torch.stack(shapes)
        along = earlier @ shape
        along = along + earlier @ (shape - along @ earlier)  # Twice is enough for rounding.
        shape = shape - along @ earlier
        hessenberg[: step + 2, step] = [*along.tolist(), float(shape.norm())]
    if not np.isfinite(hessenberg).all():
        return None
    inverses, vectors = np.linalg.eig(hessenberg[:-1])
    sizes = np.abs(inverses)
    found = (hessenberg[-1, -1] * np.abs(vectors[-1]) < _CONVERGED * sizes) & (sizes * _FARTHEST > sizes.max())
    growing = found & (inverses.real > 0) & (np.abs(inverses.imag) < _REAL * sizes)
    index = np.argmax(sizes * growing if growing.any() else sizes)
    return Slowest(bool(growing.any()), float(sizes[index]), noise.new_tensor(vectors[:, index].real) @ earlier)
