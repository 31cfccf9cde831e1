"""A multilayer perceptron."""

from dataclasses import dataclass

from torch import Tensor

from solvers.network.activations import ACTIVATIONS, Activation, pull_back
from solvers.network.jets import Jets
from solvers.network.layered import Layer, Layered, Sensitivities, affine, times


@dataclass(frozen=True)
class Tape:
    layers: list[Layer]
    jets: Jets
    inputs: list[Tensor]
    slopes: list[Tensor]


class Mlp(Layered):
    def forward(self, weights: Tensor, features: Tensor, jets: Jets) -> tuple[Tensor, Tape]:
        layers = self.layers(weights.to(features.dtype))
        tape = Tape(layers, jets, [features], [])
        for index, layer in enumerate(layers[:-1]):
            out, slope = self._activation(index).on_jets(affine(layer, tape.inputs[-1]), jets)
            tape.inputs.append(out)
            tape.slopes.append(slope)
        return affine(layers[-1], tape.inputs[-1]), tape

    def plain(self, weights: Tensor, inputs: Tensor) -> Tensor:
        *hidden, last = self.layers(weights)
        for index, (matrix, bias) in enumerate(hidden):
            inputs = self._activation(index).plain(inputs @ matrix.T + bias.T)
        return inputs @ last[0].T + last[1].T

    def _activation(self, index: int) -> Activation:
        return ACTIVATIONS["sin" if self.fourier and index == 0 else self.activation]

    def _matrices(self) -> list[tuple[int, int]]:
        return list(zip(self.sizes[1:], self.sizes, strict=False))

    def _backward(self, tape: Tape, seed: Tensor) -> Sensitivities:
        for index in reversed(range(len(tape.layers))):
            yield index, seed, tape.inputs[index]
            if index:
                seed = pull_back(times(tape.layers[index][0].T, seed), tape.slopes[index - 1], tape.jets)


Network = Mlp
