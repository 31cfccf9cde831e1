"""Networks whose layers choose between two encodings of the input: the modified MLP and PirateNet.

Each is written once, as a chain of three operations. `_Plain` runs them on values, and `_Trace` on jets.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from solvers.compute import work
from solvers.network.activations import ACTIVATIONS, product, pull_back
from solvers.network.jets import Jets
from solvers.network.layered import Layer, Layered, Sensitivities, affine, times


class _Plain:
    def __init__(self, layers: list[Layer]) -> None:
        self._layers = iter(layers)

    def layer(self, inputs: Tensor, activation: str | None) -> Tensor:
        matrix, bias = next(self._layers)
        out = inputs @ matrix.T + bias.T
        return ACTIVATIONS[activation].plain(out) if activation else out

    def gate(self, share: Tensor, one: Tensor, other: Tensor) -> Tensor:
        return other + share * (one - other)

    def skip(self, one: Tensor, other: Tensor) -> Tensor:
        """A gate whose share is one weight: the bias of a layer without inputs."""
        return self.gate(next(self._layers)[1], one, other)


@dataclass(eq=False)
class _Node:
    jets: Tensor
    back: Callable[[Tensor], tuple[int, Tensor, Tensor] | None] = lambda _: None
    """Passes this node's sensitivity on to its arguments, and returns its layer's part of the way back."""
    sensitivity: Any = 0


class _Trace:
    def __init__(self, layers: list[Layer], jets: Jets) -> None:
        self._layers, self._jets = enumerate(layers), jets
        self.nodes: list[_Node] = []

    def layer(self, inputs: _Node, activation: str | None) -> _Node:
        (index, layer), jets = next(self._layers), self._jets
        out, slope = affine(layer, inputs.jets), None
        if activation:
            out, slope = ACTIVATIONS[activation].on_jets(out, jets)

        def back(sensitivity: Tensor) -> tuple[int, Tensor, Tensor]:
            sensitivity = sensitivity if slope is None else pull_back(sensitivity, slope, jets)
            inputs.sensitivity += times(layer[0].T, sensitivity)
            return index, sensitivity, inputs.jets

        return self._keep(out, back)

    def gate(self, share: _Node, one: _Node, other: _Node) -> _Node:
        gap, jets = one.jets - other.jets, self._jets

        def back(sensitivity: Tensor) -> None:
            chosen = pull_back(sensitivity.clone(), share.jets, jets)
            one.sensitivity += chosen
            other.sensitivity += sensitivity - chosen
            share.sensitivity += pull_back(sensitivity, gap, jets)

        return self._keep(product(share.jets, gap, jets).add_(other.jets), back)

    def skip(self, one: _Node, other: _Node) -> _Node:
        index, (_, bias) = next(self._layers)
        gap, share = one.jets - other.jets, bias.unsqueeze(-1)

        def back(sensitivity: Tensor) -> tuple[int, Tensor, Tensor]:
            one.sensitivity += share * sensitivity
            other.sensitivity += (1 - share) * sensitivity
            return index, (sensitivity * gap).sum((0, 1), keepdim=True), gap[:0, :1]

        return self._keep(other.jets + share * gap, back)

    def _keep(self, jets: Tensor, back: Callable) -> _Node:
        self.nodes.append(_Node(jets, back))
        return self.nodes[-1]


class _Gated(Layered):
    @abstractmethod
    def _run(self, on: Any, features: Any) -> Any:
        """The outputs. Layers are used in the order of `_matrices`."""

    def forward(self, weights: Tensor, features: Tensor, jets: Jets) -> tuple[Tensor, list[_Node]]:
        trace = _Trace(self.layers(weights.to(features.dtype)), jets)
        return self._run(trace, _Node(features)).jets, trace.nodes

    def plain(self, weights: Tensor, inputs: Tensor) -> Tensor:
        return self._run(_Plain(self.layers(weights)), inputs)

    def pass_cost(self, channels: int, points: int, calls: int, dtype: torch.dtype) -> float:
        # A gate takes about as long as a layer's activation.
        layers = [after for after, _ in self._matrices()]
        return work.layers_cost((*layers, *layers[3:-1]), self.size, channels, points, calls, dtype)

    def _backward(self, tape: list[_Node], seed: Tensor) -> Sensitivities:
        tape[-1].sensitivity = seed
        yield from filter(None, (node.back(node.sensitivity) for node in reversed(tape)))


class ModifiedMlp(_Gated):
    """Wang, Teng and Perdikaris (2021). The encoders read the first layer, as they read Fourier features there."""

    def _matrices(self) -> list[tuple[int, int]]:
        inputs, width, *others, outputs = self.sizes
        return [(width, inputs), *[(width, width)] * (2 + max(1, len(others))), (outputs, width)]

    def _run(self, on: Any, features: Any) -> Any:
        state = on.layer(features, "sin" if self.fourier else self.activation)
        one, other = on.layer(state, self.activation), on.layer(state, self.activation)
        for _ in range(max(1, len(self.sizes) - 3)):
            state = on.gate(on.layer(state, self.activation), one, other)
        return on.layer(state, None)


class PirateNet(_Gated):
    """Wang, Li, Chen and Perdikaris (2024). Each block of three layers starts as the identity."""

    @property
    def _blocks(self) -> int:
        return max(1, round((len(self.sizes) - 2) / 3))

    def _matrices(self) -> list[tuple[int, int]]:
        inputs, width, *_, outputs = self.sizes
        square = (width, width)
        return [(width, inputs), square, square, *[square, square, square, (1, 0)] * self._blocks, (outputs, width)]

    def _run(self, on: Any, features: Any) -> Any:
        state = on.layer(features, "sin")
        one, other = on.layer(state, self.activation), on.layer(state, self.activation)
        for _ in range(self._blocks):
            inner = on.gate(on.layer(state, self.activation), one, other)
            inner = on.gate(on.layer(inner, self.activation), one, other)
            state = on.skip(on.layer(inner, self.activation), state)
        return on.layer(state, None)
