"""Whether torch can really train on this machine's GPU, and what kind of card that is."""

import warnings
from functools import cache

import torch

_LAST_FAST_IN_FLOAT64 = 10


@cache
def card_obstacle(only: int | None = None) -> str | None:
    """Why it cannot, or None. Only running a kernel tells: torch finds cards for which it has none."""
    if not torch.backends.cuda.is_built():
        return f"torch {torch.__version__} was built without CUDA"
    try:
        with warnings.catch_warnings(action="ignore"):
            for index in range(max(torch.cuda.device_count(), 1)) if only is None else [only]:
                ones = torch.ones(2, 2, dtype=torch.float64, device=f"cuda:{index}")
                (ones @ ones).tanh().sum().item()
    except (RuntimeError, torch.cuda.DeferredCudaCallError) as error:
        return str(error).strip().partition("\n")[0]
    return None


def slow_in_float64(device: torch.device) -> bool:
    """By 30 to 60 times, as all cards are but those with a capability of N.0: V100, A100, H100, B200."""
    if device.type != "cuda":
        return False
    major, minor = torch.cuda.get_device_capability(device)
    return minor != 0 or major > _LAST_FAST_IN_FLOAT64
