"""What training asks of a network.

Its weights are one flat vector, which may be followed by entries that are not its own. Its inputs and outputs are
jets, [units, channels, points], and points never mix.
"""

from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor

from solvers.network.jets import Jets
from solvers.problem.problem import Array


class Network(Protocol):
    @property
    def sizes(self) -> tuple[int, ...]:
        """Inputs, each hidden layer's width, outputs."""

    @property
    def size(self) -> int:
        """How many weights it has."""

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of the matrices and vectors that they make up, in order."""

    def initial(self, first_layer_scale: Array, rng: np.random.Generator) -> Tensor:
        """Random float64 weights. `first_layer_scale` suggests the largest first-layer weight for each input."""

    def widened(
        self, weights: Tensor, width: int, first_layer_scale: Array, rng: np.random.Generator
    ) -> "tuple[Network, Tensor] | None":
        """The same function on wider layers, with the entries that follow its weights; None if it cannot grow."""

    def forward(self, weights: Tensor, features: Tensor, jets: Jets) -> tuple[Tensor, Any]:
        """The outputs' jets, and a tape for one way back. Leading axes of the weights make a batch of networks."""

    def plain(self, weights: Tensor, inputs: Tensor) -> Tensor:
        """[points, outputs] for [points, inputs], in ordinary torch operations that autograd and export can follow."""

    def add_gradient(self, tape: Any, seed: Tensor, gradient: Tensor) -> None:
        """Add the gradient of sum(seed * outputs) to the first `size` entries of `gradient`."""

    def write_jacobian(self, tape: Any, seed: Tensor, out: Tensor) -> None:
        """Write each point's own part of that gradient into its column of `out`, [size, points]."""

    def pass_cost(self, channels: int, points: int, calls: int, dtype: torch.dtype) -> float:
        """The counted work of one pass, forward or back, in `calls` chunks."""
