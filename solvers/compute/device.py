"""Where to train."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from solvers.errors import InputError

CPU = torch.device("cpu")
_MOST_THREADS = 8


def choose_device(name: "str | torch.device" = "auto") -> torch.device:
    """`auto` takes a GPU where there is one. A GPU that is asked for must exist."""
    kind, _, index = str(name).lower().partition(":")
    if kind == "cpu" or (kind == "auto" and not torch.cuda.is_available()):
        return CPU
    if kind not in ("auto", "cuda", "gpu") or not (index == "" or index.isdecimal()):
        raise InputError(f"no device called {name!r}", key="--device", hint="Use auto, cpu, cuda or cuda:N.")
    if int(index or 0) >= (found := torch.cuda.device_count()):
        cause = f"{name} was asked for, but torch {torch.__version__} sees {found} GPUs"
        raise InputError(cause, key="--device", hint="Use --device cpu, or install a CUDA build of torch.")
    return torch.device("cuda", int(index or 0))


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
