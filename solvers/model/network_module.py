"""One network and its frame as a torch module. It gives values alone, and leaves derivatives to autograd."""

import math

import numpy as np
import sympy
import torch
from torch import Tensor

from solvers.model.frame import INWARD, Frame
from solvers.model.lift import OFFSET
from solvers.network.protocol import Network
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import axis_symbol


class NetworkModule(torch.nn.Module):
    low: Tensor
    high: Tensor
    weights: Tensor

    def __init__(self, frame: Frame, network: Network, weights: Tensor) -> None:
        super().__init__()
        self._network, self._unknowns = network, len(frame.scales)
        self._levels = Formulas((switch.level for switch in frame.problem.switches), torch)
        smooth, singular = (
            _smooth_features(frame),
            [each.formula(frame.problem) for each in frame.fronts + frame.wedges],
        )
        self._smooth, self._features = len(smooth), Formulas([*smooth, *singular], torch)
        self._known = Formulas((part for unknown in range(self._unknowns) for part in _known(frame, unknown)), torch)
        low, high = np.transpose(frame.box)
        margin = INWARD * (high - low)
        for name, values in {"low": low + margin, "high": high - margin, "weights": weights.cpu().numpy()}.items():
            self.register_buffer(name, torch.tensor(values))

    def forward(self, points: Tensor) -> Tensor:
        inside = torch.minimum(torch.maximum(points.detach(), self.low), self.high)
        sides = [(level > 0).double() for level in _columns(self._levels, inside)]
        features = _columns(self._features, points)
        features[self._smooth : self._smooth] = [2 * side - 1 for side in sides]
        heads = self._network.plain(self.weights.double(), torch.stack(features, 1)).split(self._unknowns, 1)
        outputs = heads[0]
        for count, head in enumerate(heads[1:], 1):
            outputs = torch.where(torch.stack(sides, 1).sum(1, keepdim=True) > count - 0.5, head, outputs)
        known = _columns(self._known, points)
        return torch.stack(known[::2], 1) + torch.stack(known[1::2], 1) * outputs


def _columns(formulas: Formulas, points: Tensor) -> list[Tensor]:
    columns = points.unbind(1)
    values = formulas({axis_symbol(axis): column for axis, column in enumerate(columns)})
    return [each if isinstance(each, Tensor) else torch.zeros_like(columns[0]) + each for each in values]


def _smooth_features(frame: Frame) -> list[sympy.Expr]:
    plain, waves = [], []
    for index, (axis, (low, high)) in enumerate(zip(frame.problem.axes, frame.box, strict=True)):
        x = axis_symbol(index)
        if index in frame.logarithmic:
            x, low, high = sympy.log(x), math.log(low), math.log(high)
        mapped = sympy.Mul(x - (low + high) / 2, 2 / (high - low), evaluate=False)
        if not axis.periodic:
            plain.append(mapped)
            continue
        for harmonic in range(1, frame.harmonics + 1):
            waves += [wave(harmonic * math.pi * mapped) for wave in (sympy.sin, sympy.cos)]
    return plain + waves


def _known(frame: Frame, unknown: int) -> tuple[sympy.Expr, sympy.Expr]:
    """What is added to the network's output, and what that is multiplied by."""
    lifted, envelope = frame.lifts[unknown]
    jumps = sum(jump.formula(frame.problem) for jump in frame.jumps if jump.unknown == unknown)
    return lifted.subs(OFFSET, frame.offsets[unknown]) + jumps, envelope * frame.scales[unknown]
