"""Counted work: a model of the seconds that one CPU core needs, so that a budget means the same on any machine."""

import torch

_CALL = 2.2e-6
_ELEMENT = 1.0e-10
_PRODUCT = {torch.float32: 1 / 190e9, torch.float64: 1 / 52e9}
_HOST_ELEMENT = 6e-9


def layers_cost(
    sizes: tuple[int, ...], weights: int, channels: int, points: int, calls: int, dtype: torch.dtype
) -> float:
    """One pass through layers of these sizes, forward or back, in `calls` chunks."""
    overhead = calls * len(sizes) * (14 + 3 * channels) * _CALL
    elements = 7 * sum(sizes) * dtype.itemsize / 4 * _ELEMENT
    return overhead + points * channels * (elements + 2 * weights * _PRODUCT[dtype])


def stream_cost(elements: float, dtype: torch.dtype) -> float:
    """Reading or writing a large array once."""
    return elements * dtype.itemsize / 4 * _ELEMENT


def gram_cost(weights: int, rows: int, dtype: torch.dtype) -> float:
    return 1.2 * min(weights, rows) ** 2 * max(weights, rows) * _PRODUCT[dtype]


def cholesky_cost(size: int, dtype: torch.dtype) -> float:
    return size**3 / 3 * dtype.itemsize / 4 / 90e9 + stream_cost(20 * size**2, dtype)


def host_cost(elements: float, calls: int) -> float:
    """Drawing and preparing points."""
    return elements * _HOST_ELEMENT + calls * _CALL


class Meter:
    def __init__(self) -> None:
        self.work = 0.0

    def add(self, work: float) -> None:
        self.work += work


def batched_cost(operations: float, elements: float, calls: int) -> float:
    """Products of many small matrices in float64, and passes over their entries."""
    return operations * 1.5 * _PRODUCT[torch.float64] + elements * 8 * _ELEMENT + calls * _CALL
