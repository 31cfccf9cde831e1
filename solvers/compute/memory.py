"""Memory, planned before it is taken."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

_BYTES = {"cpu": 450 << 20, "cuda": 3 << 30}
"""What one trainer's dense matrices may take: a worker should stay under 1 GB, and several should share a card."""
_SPARSE_BYTES = {"cpu": 1500 << 20, "cuda": 6 << 30}
_LARGEST_REUSED = (32 << 20) - (1 << 16)


@contextmanager
def freed_memory_kept() -> Iterator[None]:
    """Have glibc reuse large temporaries: faulting each in anew takes a third of a step. They go back at the end.

    By its own rule it reuses blocks up to the size of the largest that it has freed. `mallopt` would switch that rule
    off for good, and override what the caller has chosen.
    """
    np.empty(_LARGEST_REUSED, np.uint8)
    try:
        yield
    finally:
        if platform.libc_ver()[0] == "glibc":
            ctypes.CDLL(None).malloc_trim(0)


def sparse_bytes(device: torch.device) -> int:
    """What one solve on cells may take."""
    return _SPARSE_BYTES[device.type]


def fits_dense(weights: int, device: torch.device) -> bool:
    """Whether a float64 matrix of weights by weights fits."""
    return 8 * weights**2 <= _BYTES[device.type]


def most_rows(weights: int, dtype: torch.dtype, device: torch.device) -> int:
    """How many rows a Gauss-Newton step can hold, with their Gram matrix and its factor."""
    elements = _BYTES[device.type] // dtype.itemsize
    rows = elements // weights - 2 * weights
    # With fewer rows than weights the Gram matrix is rows by rows, and the Jacobian is held transposed too.
    return rows if rows >= weights else max(64, int(((weights**2 + 2 * elements) ** 0.5 - weights) / 2))
