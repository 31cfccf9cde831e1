"""One trained network in its frame: the solution on the whole domain, or on one window of time."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from solvers.model.constants import constants_of
from solvers.model.frame import Frame, sides_of
from solvers.model.local import Box
from solvers.model.network_module import NetworkModule
from solvers.model.singular.fronts import Front
from solvers.model.singular.wedges import Jump, Wedge
from solvers.network.jets import Jets, jets_for
from solvers.network.kinds import describe_network, restore_network
from solvers.network.protocol import Network
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array, Problem

_CHUNK_ELEMENTS = 1 << 17


@dataclass(frozen=True)
class Piece:
    kind: ClassVar[str] = "network"
    frame: Frame
    network: Network
    weights: Tensor
    """float64: the network's, then one entry for each inferred constant."""

    @property
    def problem(self) -> Problem:
        return self.frame.problem

    @property
    def box(self) -> Box:
        return self.frame.box

    @property
    def constants(self) -> tuple[float, ...]:
        return constants_of(self.problem, self.weights)

    @property
    def parameters(self) -> int:
        return self.network.size

    @property
    def device(self) -> str:
        return self.weights.device.type

    def jets(self, points: Array, jets: Jets) -> Array:
        """[unknowns, channels, points]"""
        step = max(256, _CHUNK_ELEMENTS // (max(self.network.sizes) * len(jets)))
        out = np.empty((len(self.frame.scales), len(jets), len(points)))
        for start in range(0, len(points), step):
            part = points[start : start + step]
            sides = sides_of(self.frame.problem, part, self.frame.box)
            inputs = self.frame.prepare(part, sides, jets, torch.float64, self.weights.device)
            outputs, _ = self.network.forward(self.weights, inputs.features, jets)
            out[..., start : start + step] = inputs.fields(outputs).cpu().numpy()
        return out

    def field(self, points: Array, jet: Jet) -> Array:
        jets = jets_for([jet.orders])
        return self.jets(points, jets)[jet.unknown, jets.channel[jet.orders]]

    def values(self, points: Array) -> Array:
        """[unknowns, points]"""
        return self.jets(points, jets_for([(0,) * points.shape[1]]))[:, 0]

    def module(self) -> torch.nn.Module:
        return NetworkModule(self.frame, self.network, self.weights)

    def describe(self) -> tuple[dict[str, Any], dict[str, Array]]:
        plain = ("box", "offsets", "scales", "built_in", "harmonics", "logarithmic")
        fields = {name: getattr(self.frame, name) for name in plain}
        fields |= {name: list(map(asdict, getattr(self.frame, name))) for name in ("fronts", "wedges", "jumps")}
        return fields | {"network": describe_network(self.network)}, {"weights": self.weights.cpu().numpy()}

    @classmethod
    def restore(cls, problem: Problem, fields: Mapping[str, Any], arrays: Mapping[str, Array]) -> Self:
        frame = Frame(
            problem,
            box=tuple((low, high) for low, high in fields["box"]),
            offsets=tuple(fields["offsets"]),
            scales=tuple(fields["scales"]),
            built_in=tuple(fields["built_in"]),
            harmonics=fields["harmonics"],
            logarithmic=tuple(fields["logarithmic"]),
            fronts=tuple(Front(**front) for front in fields["fronts"]),
            wedges=tuple(Wedge(**wedge) for wedge in fields["wedges"]),
            jumps=tuple(Jump(**jump) for jump in fields["jumps"]),
        )
        network = frame.restricted(restore_network(fields["network"], fields["code"]))
        return cls(frame, network, torch.from_numpy(arrays["weights"].copy()))
