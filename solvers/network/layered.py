"""What the built-in networks share: affine layers on jets over one flat vector of weights, and their way back.

Tensors are [units, channels, points]: a layer is one matrix product, and everything else runs along the points.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.linalg import inner
from solvers.problem.problem import Array

Layer = tuple[Tensor, Tensor]
"""A matrix and a bias column."""
Sensitivities = Iterator[tuple[int, Tensor, Tensor]]
"""Each layer's index, the sensitivity to its outputs, and its inputs."""
_OUTPUT_GAIN = 0.1
# Small weights after the sines keep the first residual free of their harmonics.
_FOURIER_GAIN = 0.3


@dataclass(frozen=True)
class Layered(ABC):
    sizes: tuple[int, ...]
    """Inputs, each hidden layer's width, outputs."""
    fourier: bool = False
    """Whether the first layer is of sines: Fourier features whose frequencies are trained."""
    activation: str = "tanh"

    @abstractmethod
    def _matrices(self) -> list[tuple[int, int]]:
        """Each layer's outputs and inputs. The first reads the features, and the last gives the outputs."""

    @abstractmethod
    def _backward(self, tape: Any, seed: Tensor) -> Sensitivities: ...

    @cached_property
    def shapes(self) -> list[tuple[int, ...]]:
        return [shape for after, before in self._matrices() for shape in ((after, before), (after, 1))]

    @cached_property
    def _counts(self) -> list[int]:
        return [after * before for after, before in self.shapes]

    @cached_property
    def size(self) -> int:
        return sum(self._counts)

    def layers(self, weights: Tensor) -> list[Layer]:
        """Views of [..., size]."""
        parts = weights[..., : self.size].split(self._counts, -1)
        views = [part.unflatten(-1, shape) for part, shape in zip(parts, self.shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))

    def initial(self, first_layer_scale: Array, rng: np.random.Generator) -> Tensor:
        scale, (shape, *others) = first_layer_scale, self._matrices()
        first = rng.uniform(-1, 1, shape) * scale
        if self.fourier:
            # Waves have their wave vectors on an ellipsoid, and products of sines at a box's corners.
            first[0::3] /= np.linalg.norm(first[0::3] / scale, axis=1, keepdims=True)
            first[1::3] = np.sign(first[1::3]) * scale * rng.uniform(0.9, 1.1, first[1::3].shape)
        # Each unit bends somewhere inside the domain.
        centres = rng.uniform(-1, 1, first.shape)
        parts = [first.ravel(), np.pi * centres[:, 0] if self.fourier else -(first * centres).sum(1)]
        for after, before in others:
            spread = (_FOURIER_GAIN if self.fourier else 1.0) * max(1, before) ** -0.5
            parts += [rng.normal(0, spread, after * before), rng.normal(0, 0.1, after) * bool(before)]
        parts[-2:] = [_OUTPUT_GAIN * parts[-2], 0 * parts[-1]]
        return torch.from_numpy(np.concatenate(parts))

    def widened(
        self, weights: Tensor, width: int, first_layer_scale: Array, rng: np.random.Generator
    ) -> tuple[Self, Tensor]:
        wider = replace(self, sizes=(self.sizes[0], *[width] * (len(self.sizes) - 2), self.sizes[-1]))
        grown = wider.initial(first_layer_scale, rng).to(weights)
        # The new units are random, and no old unit listens to them yet.
        for (matrix, bias), (old_matrix, old_bias) in zip(wider.layers(grown), self.layers(weights), strict=True):
            after, before = old_matrix.shape
            matrix[:after] = 0
            matrix[:after, :before], bias[:after] = old_matrix, old_bias
        return wider, torch.cat([grown, weights[self.size :]])

    def add_gradient(self, tape: Any, seed: Tensor, gradient: Tensor) -> None:
        views = self.layers(gradient)
        for index, sensitivity, inputs in self._backward(tape, seed):
            matrix, bias = views[index]
            matrix += inner(sensitivity.flatten(1), inputs.flatten(1))
            bias += sensitivity[:, 0].sum(1, keepdim=True)

    def write_jacobian(self, tape: Any, seed: Tensor, out: Tensor) -> None:
        """Points do not mix, so one way back gives every point's sensitivities.

        Their outer products with the layer's inputs, summed over the channels, are the columns.
        """
        parts = out.split(self._counts)
        for index, sensitivity, inputs in self._backward(tape, seed):
            matrix = parts[2 * index].unflatten(0, self.shapes[2 * index])
            lefts, rights = sensitivity.unsqueeze(1).unbind(2), inputs.unbind(1)
            torch.mul(lefts[0], rights[0], out=matrix)
            for left, right in zip(lefts[1:], rights[1:], strict=True):
                matrix.addcmul_(left, right)
            parts[2 * index + 1].copy_(sensitivity[:, 0])

    def pass_cost(self, channels: int, points: int, calls: int, dtype: torch.dtype) -> float:
        return work.layers_cost(self.sizes, self.size, channels, points, calls, dtype)


def times(matrix: Tensor, jets: Tensor) -> Tensor:
    return inner(matrix, jets.flatten(-2).mT).unflatten(-1, jets.shape[-2:])


def affine(layer: Layer, inputs: Tensor) -> Tensor:
    out = times(layer[0], inputs)
    out.select(-2, 0).add_(layer[1])
    return out
