"""Activations on jets, [..., units, channels, points].

Each returns the jets of f(z) and of the slope f'(z). The slope's jets are all that the way back needs.
"""

from functools import cache

import torch
from torch import Tensor

from solvers.network.jets import Jets


@cache
def _units(dtype: torch.dtype, device: torch.device) -> tuple[Tensor, ...]:
    return torch.tensor([-1, 0, 1], dtype=dtype, device=device).unbind()


def tanh(z: Tensor, jets: Jets) -> tuple[Tensor, Tensor]:
    out, slope = torch.empty_like(z), torch.empty_like(z)
    zs, outs, slopes = z.unbind(-2), out.unbind(-2), slope.unbind(-2)
    minus_one, zero, one = _units(z.dtype, z.device)
    # Through the sigmoid, which is nine times quicker than torch.tanh on a CPU.
    torch.add(zs[0], zs[0], out=outs[0]).sigmoid_()
    torch.add(minus_one, outs[0], alpha=2, out=outs[0])
    torch.addcmul(one, outs[0], outs[0], value=-1, out=slopes[0])
    for level, chain, square in zip(jets.levels, jets.chain, jets.square, strict=True):
        for channel in level:
            torch.mul(slopes[0], zs[channel], out=outs[channel])
        for channel, first, second, factor in chain:
            outs[channel].addcmul_(slopes[first], zs[second], value=factor)
        for channel in level:
            torch.addcmul(zero, outs[0], outs[channel], value=-2, out=slopes[channel])
        for channel, first, second, factor in square:
            slopes[channel].addcmul_(outs[first], outs[second], value=-factor)
    return out, slope


def sine(z: Tensor, jets: Jets) -> tuple[Tensor, Tensor]:
    sin, cos = z[..., :1, :].sin(), z[..., :1, :].cos()
    out, slope = z * cos, z * -sin
    zs, outs, slopes = z.unbind(-2), out.unbind(-2), slope.unbind(-2)
    out[..., :1, :], slope[..., :1, :] = sin, cos
    for chain in jets.chain:
        for channel, first, second, factor in chain:
            outs[channel].addcmul_(slopes[first], zs[second], value=factor)
            slopes[channel].addcmul_(outs[first], zs[second], value=-factor)
    return out, slope


def pull_back(sensitivity: Tensor, slope: Tensor, jets: Jets) -> Tensor:
    """Turn, in place, sensitivities to f(z)'s jets into those to z's: the transpose of multiplying by the slope."""
    parts, slopes = sensitivity.unbind(-2), slope.unbind(-2)
    # A channel reads only higher ones, so going upwards overwrites nothing that is still needed.
    for channel, terms in enumerate(jets.transposed):
        parts[channel].mul_(slopes[0])
        for whole, rest, factor in terms:
            parts[channel].addcmul_(slopes[rest], parts[whole], value=factor)
    return sensitivity
