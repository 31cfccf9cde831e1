"""What a window's solution leaves unmet, in units of the fields' scales."""

from dataclasses import dataclass

from torch import Tensor

from solvers.cells.system.condensed import Condensed
from solvers.cells.system.window import Residuals


@dataclass(frozen=True)
class Misses:
    squares: Tensor
    """For each part, the mean square of its residuals, with those on its faces."""
    leaks: Tensor
    """For each part, the sum of the means of the residuals on its faces."""


def misses(solver: Condensed, residuals: Residuals) -> Misses:
    linear, basis = solver.linear, solver.linear.window.basis
    squares = ((residuals[0] * linear.interior.gains[..., None]).square() @ basis.tensor(basis.weights)).sum(1)
    leaks = 0 * squares
    for faces, values in zip(linear.faces, residuals[1:], strict=True):
        rows = faces.rows(values[:, :, None], 1.0)[:, :, 0]
        for probe in faces.faces.moving:
            squares.index_add_(0, probe.owners, rows[..., : values.shape[-1]].square().sum((1, 2)))
        leaks.index_add_(0, faces.faces.moving[0].owners, rows[..., values.shape[-1]].abs().sum(1))
    return Misses(squares, leaks)
