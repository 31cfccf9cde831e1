"""Activations on jets, [..., units, channels, points].

Each returns the jets of f(z) and of the slope f'(z). The slope's jets are all that the way back needs.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import sympy
import torch
from torch import Tensor

from solvers.network.jets import Jets
from solvers.problem.algebra.formula import Formulas

_Z = sympy.Symbol("z", real=True)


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


def product(left: Tensor, right: Tensor, jets: Jets) -> Tensor:
    out = left * right[..., :1, :]
    outs, lefts, rights = out.unbind(-2), left.unbind(-2), right.unbind(-2)
    for whole, part, rest, factor in jets.leibniz:
        if rest:
            outs[whole].addcmul_(lefts[part], rights[rest], value=factor)
    return out


def pull_back(sensitivity: Tensor, slope: Tensor, jets: Jets) -> Tensor:
    """Turn, in place, sensitivities to f(z)'s jets into those to z's: the transpose of multiplying by the slope."""
    parts, slopes = sensitivity.unbind(-2), slope.unbind(-2)
    # A channel reads only higher ones, so going upwards overwrites nothing that is still needed.
    for channel, terms in enumerate(jets.transposed):
        parts[channel].mul_(slopes[0])
        for whole, rest, factor in terms:
            parts[channel].addcmul_(slopes[rest], parts[whole], value=factor)
    return sensitivity


class Activation(NamedTuple):
    plain: Callable[[Tensor], Tensor]
    on_jets: Callable[[Tensor, Jets], tuple[Tensor, Tensor]]


def _from_formula(formula: sympy.Expr) -> Activation:
    @cache
    def derivatives(count: int) -> Formulas:
        return Formulas([formula.diff(_Z, order) for order in range(count)], torch)

    def on_jets(z: Tensor, jets: Jets) -> tuple[Tensor, Tensor]:
        # Each derivative of f is the slope of the one before, and is needed to one order less.
        zs, deepest = z.unbind(-2), len(jets.levels)
        out = slope = z
        for order, value in reversed(list(enumerate(derivatives(deepest + 2)({_Z: zs[0]})))):
            slope, out = out, torch.empty_like(z)
            outs, slopes = out.unbind(-2), slope.unbind(-2)
            outs[0].copy_(value)
            for level, chain in zip(jets.levels[: deepest + 1 - order], jets.chain, strict=False):
                for channel in level:
                    torch.mul(slopes[0], zs[channel], out=outs[channel])
                for channel, first, second, factor in chain:
                    outs[channel].addcmul_(slopes[first], zs[second], value=factor)
        return out, slope

    return Activation(lambda z: derivatives(1)({_Z: z})[0], on_jets)


# Through tanh, since the exponential's form overflows.
_SIGMOID = (1 + sympy.tanh(_Z / 2)) / 2
ACTIVATIONS = {
    "tanh": Activation(torch.tanh, tanh),
    "sin": Activation(torch.sin, sine),
    "sigmoid": _from_formula(_SIGMOID),
    "swish": _from_formula(_Z * _SIGMOID),
    "gelu": _from_formula(_Z * (1 + sympy.erf(_Z / sympy.sqrt(2))) / 2),
    "gaussian": _from_formula(sympy.exp(-(_Z**2))),
}
