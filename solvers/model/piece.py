"""One trained network in its frame: the solution on the whole domain, or on one window of time."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from solvers.loss.batch import inferred_values
from solvers.model.frame import Frame, sides_of
from solvers.network.jets import Jets, jets_for
from solvers.network.mlp import Network
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array

_CHUNK_ELEMENTS = 1 << 17


@dataclass(frozen=True)
class Piece:
    frame: Frame
    network: Network
    weights: Tensor
    """float64: the network's, then one entry for each inferred constant."""

    @property
    def constants(self) -> tuple[float, ...]:
        values, _ = inferred_values(self.frame.problem, self.weights[self.network.size :])
        return tuple(map(float, values.values()))

    def jets(self, points: Array, jets: Jets) -> Array:
        """[unknowns, channels, points]"""
        layers, step = self.network.layers(self.weights), max(256, _CHUNK_ELEMENTS // (self.network.width * len(jets)))
        out = np.empty((len(self.frame.scales), len(jets), len(points)))
        for start in range(0, len(points), step):
            part = points[start : start + step]
            sides = sides_of(self.frame.problem, part, self.frame.box)
            inputs = self.frame.prepare(part, sides, jets, torch.float64, self.weights.device)
            outputs, _ = self.network.forward(layers, inputs.features, jets)
            out[..., start : start + step] = inputs.fields(outputs).cpu().numpy()
        return out

    def field(self, points: Array, jet: Jet) -> Array:
        jets = jets_for([jet.orders])
        return self.jets(points, jets)[jet.unknown, jets.channel[jet.orders]]

    def values(self, points: Array) -> Array:
        """[unknowns, points]"""
        return self.jets(points, jets_for([(0,) * points.shape[1]]))[:, 0]
