"""Memory, planned before it is taken."""

import ctypes
import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

import numpy as np
import psutil
import torch


class _Need(NamedTuple):
    """What one trainer may take for something."""

    on_cpu: int
    share_of_card: float
    most_on_card: int
    most_on_cpu: int = 0
    """On a large machine, for a run that need not be the same on every machine."""


_DENSE = _Need(450 << 20, 0.4, 16 << 30)
"""A worker on a CPU should stay under 1 GB."""
_SPARSE = _Need(1500 << 20, 0.6, 12 << 30, 3 << 30)
_CHUNK = _Need(3 << 19, 0.005, 1 << 28)
"""One layer's values for one chunk of points: a CPU wants them in its cache, a GPU wants few launches."""
_POPULATION = _Need(64 << 20, 0.2, 8 << 30)
_MOST_HALVINGS, _SHARE_OF_MACHINE = 5, 5
_LARGEST_REUSED = (32 << 20) - (1 << 16)

_halvings = ContextVar("halvings", default=0)
_as_on_cpu = ContextVar("as_on_cpu", default=False)


@contextmanager
def memory_planned(as_on_cpu: bool) -> Iterator[None]:
    """For one training. With `as_on_cpu`, a large card buys no larger steps, so that counted work means the same."""
    tokens = _halvings.set(0), _as_on_cpu.set(as_on_cpu)
    try:
        with freed_memory_kept():
            yield
    finally:
        _halvings.reset(tokens[0])
        _as_on_cpu.reset(tokens[1])


def within_memory[Result](attempt: Callable[[], Result], prepare_again: Callable[[], None] = lambda: None) -> Result:
    """Where the card runs out, plan for half as much from then on, and try again."""
    retrying = False
    while True:
        try:
            if retrying:
                torch.cuda.empty_cache()
                prepare_again()
            return attempt()
        except torch.OutOfMemoryError:
            if _halvings.get() == _MOST_HALVINGS:
                raise
        # Only out here has the traceback let go of its tensors.
        _halvings.set(_halvings.get() + 1)
        retrying = True


def _allowed(need: _Need, device: torch.device, changes_training: bool = False) -> int:
    if device.type == "cpu":
        roomy = 0 if _as_on_cpu.get() else min(need.most_on_cpu, psutil.virtual_memory().total // _SHARE_OF_MACHINE)
        return max(need.on_cpu, roomy)
    share = torch.cuda.get_device_properties(device).total_memory * torch.cuda.get_per_process_memory_fraction(device)
    most = need.on_cpu if changes_training and _as_on_cpu.get() else need.most_on_card
    return int(min(most, need.share_of_card * share)) >> _halvings.get()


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
    return _allowed(_SPARSE, device, changes_training=True)


def chunk_bytes(device: torch.device) -> int:
    return _allowed(_CHUNK, device)


def population_bytes(device: torch.device) -> int:
    """What may be taken to evaluate many sets of weights at once."""
    return _allowed(_POPULATION, device)


def fits_dense(weights: int, device: torch.device) -> bool:
    """Whether a float64 matrix of weights by weights fits."""
    return 8 * weights**2 <= _allowed(_DENSE, device, changes_training=True)


def most_rows(weights: int, dtype: torch.dtype, device: torch.device) -> int:
    """How many rows a Gauss-Newton step can hold, with their Gram matrix and its factor."""
    elements = _allowed(_DENSE, device, changes_training=True) // dtype.itemsize
    rows = elements // weights - 2 * weights
    # With fewer rows than weights the Gram matrix is rows by rows, and the Jacobian is held transposed too.
    return rows if rows >= weights else max(64, int(((weights**2 + 2 * elements) ** 0.5 - weights) / 2))
