"""Whether torch can really train on this machine's GPU."""

import warnings
from functools import cache

import torch


@cache
def card_obstacle() -> str | None:
    """Why it cannot, or None. Only running a kernel tells: torch finds cards for which it has none."""
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        with warnings.catch_warnings(action="ignore"):
            for index in range(max(torch.cuda.device_count(), 1)):
                ones = torch.ones(2, 2, dtype=torch.float64, device=f"cuda:{index}")
                (ones @ ones).tanh().sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0]
    return None
