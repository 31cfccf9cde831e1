"""Where to train."""

import logging
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import torch
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits
from torch import Tensor

from solvers.compute.card import card_obstacle
from solvers.errors import InputError

CPU = torch.device("cpu")
_MOST_THREADS = 8


def choose_device(name: "str | torch.device" = "auto") -> torch.device:
    """`auto` takes a GPU where torch can use one, and says why if it cannot. A GPU that is asked for must work."""
    kind, _, index = str(name).lower().partition(":")
    if kind not in ("cpu", "auto", "cuda", "gpu") or not (index == "" or index.isdecimal()):
        raise InputError(f"no device called {name!r}", key="--device", hint="Use auto, cpu, cuda or cuda:N.")
    if kind == "cpu" or (kind == "auto" and not _has_card()):
        return CPU
    number, found = int(index or 0), torch.cuda.device_count()
    obstacle = f"torch sees {found} GPUs" if 0 < found <= number else card_obstacle(number)
    if obstacle is None:
        return torch.device("cuda", number)
    if kind != "auto":
        hint = "Use --device cpu, or install a build of torch that fits the card and its driver."
        raise InputError(f"{name} was asked for, and cannot be used: {obstacle}", key="--device", hint=hint)
    _say_once(f"The GPU cannot be used: {obstacle.rstrip('.')}. Training uses the CPU.")
    return CPU


def uploaded(values: ArrayLike, device: torch.device, dtype: torch.dtype | None = None) -> Tensor:
    """An array on the device, without waiting for the work that is queued there."""
    return torch.as_tensor(values, dtype=dtype).to(device, non_blocking=True)


def _has_card() -> bool:
    """Also one that this torch does not see, unless the user has hidden it."""
    hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return bool(torch.cuda.device_count() or (not hidden and shutil.which("nvidia-smi")))


@cache
def _say_once(message: str) -> None:
    logging.getLogger("pinnsmith").warning(message)


@contextmanager
def limited_threads(threads: int | None) -> Iterator[None]:
    """By default torch's own choice, up to a cap: the matrices are too small to feed many cores.

    The threads are all torch's, since a second pool that spins while it waits slows training tenfold.
    """
    before = torch.get_num_threads()
    torch.set_num_threads(threads or min(before, _MOST_THREADS))
    try:
        with threadpool_limits(1, "blas"):
            yield
    finally:
        torch.set_num_threads(before)
