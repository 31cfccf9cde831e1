"""Memory, planned before it is taken."""

import ctypes
import platform

import torch

_BYTES = {"cpu": 450 << 20, "cuda": 3 << 30}
"""What one trainer's dense matrices may take: a worker should stay under 1 GB, and several should share a card."""


def keep_freed_memory() -> None:
    """Stop glibc from handing each large temporary back to the kernel: faulting it in again takes a third of a step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold = -1, -3
        ctypes.CDLL(None).mallopt(trim_threshold, 128 << 20)
        ctypes.CDLL(None).mallopt(mmap_threshold, 32 << 20)


def fits_dense(weights: int, device: torch.device) -> bool:
    """Whether a float64 matrix of weights by weights fits."""
    return 8 * weights**2 <= _BYTES[device.type]


def most_rows(weights: int, dtype: torch.dtype, device: torch.device) -> int:
    """How many rows a Gauss-Newton step can hold, with their Gram matrix and its factor."""
    elements = _BYTES[device.type] // dtype.itemsize
    rows = elements // weights - 2 * weights
    # With fewer rows than weights the Gram matrix is rows by rows, and the Jacobian is held transposed too.
    return rows if rows >= weights else max(64, int(((weights**2 + 2 * elements) ** 0.5 - weights) / 2))
