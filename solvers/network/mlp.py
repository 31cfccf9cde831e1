"""A multilayer perceptron on jets, over one flat vector of weights, with its own way back.

Tensors are [units, channels, points]: a layer is one matrix product, and everything else runs along the points.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.linalg import inner
from solvers.network import activations
from solvers.network.jets import Jets
from solvers.problem.problem import Array

Layers = list[tuple[Tensor, Tensor]]
_OUTPUT_GAIN = 0.1
# Small weights after the sines keep the first residual free of their harmonics.
_FOURIER_GAIN = 0.3


@dataclass(frozen=True)
class Tape:
    """What a forward pass leaves for the way back."""

    layers: Layers
    jets: Jets
    inputs: list[Tensor]
    slopes: list[Tensor]


@dataclass(frozen=True)
class Mlp:
    sizes: tuple[int, ...]
    """Inputs, each hidden layer's width, outputs."""
    fourier: bool = False
    """Whether the first layer is of sines: Fourier features whose frequencies are trained."""

    @cached_property
    def _parts(self) -> list[int]:
        return [count for before, after in pairwise(self.sizes) for count in (after * before, after)]

    @cached_property
    def size(self) -> int:
        return sum(self._parts)

    @property
    def width(self) -> int:
        return self.sizes[1]

    def layers(self, weights: Tensor) -> Layers:
        """Views of [..., size] as each layer's matrix and bias column."""
        parts = weights[..., : self.size].split(self._parts, -1)
        return [
            (matrix.unflatten(-1, (after, -1)), bias.unsqueeze(-1))
            for matrix, bias, after in zip(parts[::2], parts[1::2], self.sizes[1:], strict=True)
        ]

    def initial(self, first_layer_scale: Array, rng: np.random.Generator) -> Tensor:
        """Random weights. `first_layer_scale` is the largest first-layer weight for each input."""
        first = rng.uniform(-1, 1, (self.width, self.sizes[0])) * first_layer_scale
        if self.fourier:
            # Waves have their wave vectors on an ellipsoid, and products of sines at a box's corners.
            first[0::3] /= np.linalg.norm(first[0::3] / first_layer_scale, axis=1, keepdims=True)
            first[1::3] = np.sign(first[1::3]) * first_layer_scale * rng.uniform(0.9, 1.1, first[1::3].shape)
        # Each tanh unit bends somewhere inside the domain.
        centres = rng.uniform(-1, 1, first.shape)
        parts = [first.ravel(), np.pi * centres[:, 0] if self.fourier else -(first * centres).sum(1)]
        for before, after in pairwise(self.sizes[1:]):
            parts += [
                rng.normal(0, (_FOURIER_GAIN if self.fourier else 1.0) * before**-0.5, after * before),
                rng.normal(0, 0.1, after),
            ]
        parts[-2:] = [_OUTPUT_GAIN * parts[-2], 0 * parts[-1]]
        return torch.from_numpy(np.concatenate(parts))

    def widened(
        self, weights: Tensor, width: int, first_layer_scale: Array, rng: np.random.Generator
    ) -> tuple["Mlp", Tensor]:
        """The same function on wider layers: the new units are random, and no old unit listens to them yet."""
        wider = replace(self, sizes=(self.sizes[0], *[width] * (len(self.sizes) - 2), self.sizes[-1]))
        grown = wider.initial(first_layer_scale, rng).to(weights)
        for (matrix, bias), (old_matrix, old_bias) in zip(wider.layers(grown), self.layers(weights), strict=True):
            after, before = old_matrix.shape
            matrix[:after] = 0
            matrix[:after, :before], bias[:after] = old_matrix, old_bias
        return wider, torch.cat([grown, weights[self.size :]])

    def forward(self, weights: Tensor | Layers, features: Tensor, jets: Jets) -> tuple[Tensor, Tape]:
        layers = weights if isinstance(weights, list) else self.layers(weights.to(features.dtype))
        tape = Tape(layers, jets, [features], [])
        for index, layer in enumerate(layers[:-1]):
            activation = activations.sine if self.fourier and index == 0 else activations.tanh
            out, slope = activation(_affine(layer, tape.inputs[-1]), jets)
            tape.inputs.append(out)
            tape.slopes.append(slope)
        return _affine(layers[-1], tape.inputs[-1]), tape

    def plain(self, weights: Tensor, inputs: Tensor) -> Tensor:
        *hidden, last = self.layers(weights)
        for index, (matrix, bias) in enumerate(hidden):
            inputs = (torch.sin if self.fourier and index == 0 else torch.tanh)(inputs @ matrix.T + bias.T)
        return inputs @ last[0].T + last[1].T

    def add_gradient(self, tape: Tape, seed: Tensor, gradient: Tensor | Layers) -> None:
        views = gradient if isinstance(gradient, list) else self.layers(gradient)
        for index, sensitivity in _backward(tape, seed):
            matrix, bias = views[index]
            matrix += inner(sensitivity.flatten(1), tape.inputs[index].flatten(1))
            bias += sensitivity[:, 0].sum(1, keepdim=True)

    def write_jacobian(self, tape: Tape, seed: Tensor, out: Tensor) -> None:
        """Write each point's own gradient into its column of `out`, [size, points].

        Points do not mix, so one way back gives every point's sensitivities; their outer products with the layer's
        inputs, summed over the channels, are the columns.
        """
        parts = out.split(self._parts)
        for index, sensitivity in _backward(tape, seed):
            matrix = parts[2 * index].unflatten(0, (len(sensitivity), -1))
            lefts, rights = sensitivity.unsqueeze(1).unbind(2), tape.inputs[index].unbind(1)
            torch.mul(lefts[0], rights[0], out=matrix)
            for left, right in zip(lefts[1:], rights[1:], strict=True):
                matrix.addcmul_(left, right)
            parts[2 * index + 1].copy_(sensitivity[:, 0])

    def pass_cost(self, channels: int, points: int, calls: int, dtype: torch.dtype) -> float:
        return work.layers_cost(self.sizes, self.size, channels, points, calls, dtype)


Network = Mlp


def _times(matrix: Tensor, jets: Tensor) -> Tensor:
    return inner(matrix, jets.flatten(-2).mT).unflatten(-1, jets.shape[-2:])


def _affine(layer: tuple[Tensor, Tensor], inputs: Tensor) -> Tensor:
    out = _times(layer[0], inputs)
    out.select(-2, 0).add_(layer[1])
    return out


def _backward(tape: Tape, sensitivity: Tensor) -> Iterator[tuple[int, Tensor]]:
    for index in reversed(range(len(tape.layers))):
        yield index, sensitivity
        if index:
            sensitivity = _times(tape.layers[index][0].T, sensitivity)
            activations.pull_back(sensitivity, tape.slopes[index - 1], tape.jets)
