"""The dense products and solves that training time goes into."""

import torch
from scipy.linalg import blas, get_lapack_funcs
from torch import Tensor

from solvers.compute import onednn

_THINNEST = 12
_GRAM_PANELS = 6
_SMALLEST_PANEL = 96


def inner(left: Tensor, right: Tensor) -> Tensor:
    """left @ right.mT. Where oneDNN pays, it has twice the rate."""
    suits = left.is_cpu and left.dtype == torch.float32 and left.ndim == right.ndim == 2
    if onednn.PAYS and suits and min(*left.shape, len(right)) >= _THINNEST:
        return onednn.inner(left, right)
    return left @ right.mT


def _through_scipy(matrix: Tensor) -> bool:
    """scipy's BLAS is up to twice as quick as torch's on one core. On several, their two thread pools would fight."""
    return matrix.is_cpu and torch.get_num_threads() == 1


def lower_gram(rows: Tensor) -> Tensor:
    """The lower triangle of rows @ rows.T. torch has no symmetric product: it is BLAS's, or is made of panels."""
    if _through_scipy(rows) and rows.dtype == torch.float64:
        return torch.from_numpy(blas.dsyrk(1.0, rows.numpy().T, trans=1).T)
    size = len(rows)
    gram = rows.new_zeros(size, size)
    panel = max(_SMALLEST_PANEL, -(-size // _GRAM_PANELS))
    for start in range(0, size, panel):
        stop = start + panel
        gram[start:stop, :stop] = inner(rows[start:stop], rows[:stop])
    return gram


def cholesky(matrix: Tensor) -> tuple[Tensor, Tensor]:
    """The lower factor, and whether there is none. Asking that makes a GPU wait, so it is left to the caller."""
    if _through_scipy(matrix):
        factor, failed = get_lapack_funcs("potrf", [matrix.numpy()])(matrix.numpy().T, clean=False)
        return torch.from_numpy(factor.T), torch.tensor(bool(failed))
    factor, failed = torch.linalg.cholesky_ex(matrix)
    return factor, failed != 0
