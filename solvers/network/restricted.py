"""A network some of whose outputs do not depend on some of its inputs: for unknowns of fewer axes."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from solvers.network.jets import Jets
from solvers.network.protocol import Network
from solvers.problem.problem import Array


@cache
def _resident(values: tuple, device: torch.device) -> Tensor:
    """Uploaded once, so that a CUDA graph can hold the pass."""
    return torch.tensor(values, device=device)


@dataclass(frozen=True)
class Restricted:
    """The whole network runs once for each view, with the inputs that the view does not see held at zero."""

    whole: Network
    views: tuple[tuple[bool, ...], ...]
    sources: tuple[int, ...]
    """For each output, its place among the outputs of all the views."""

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.whole.sizes

    @property
    def size(self) -> int:
        return self.whole.size

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        return self.whole.shapes

    def initial(self, first_layer_scale: Array, rng: np.random.Generator) -> Tensor:
        return self.whole.initial(first_layer_scale, rng)

    def widened(
        self, weights: Tensor, width: int, first_layer_scale: Array, rng: np.random.Generator
    ) -> tuple[Network, Tensor] | None:
        wider = self.whole.widened(weights, width, first_layer_scale, rng)
        return wider and (replace(self, whole=wider[0]), wider[1])

    def forward(self, weights: Tensor, features: Tensor, jets: Jets) -> tuple[Tensor, Any]:
        masks = _resident(self.views, features.device)[..., None, None]
        outputs, tapes = zip(*(self.whole.forward(weights, features * mask, jets) for mask in masks), strict=True)
        return torch.cat(outputs, -3).index_select(-3, _resident(self.sources, features.device)), tapes

    def plain(self, weights: Tensor, inputs: Tensor) -> Tensor:
        outputs = [self.whole.plain(weights, inputs * inputs.new_tensor(view)) for view in self.views]
        return torch.cat(outputs, 1)[:, self.sources]

    def add_gradient(self, tape: Any, seed: Tensor, gradient: Tensor) -> None:
        for each, own in zip(tape, self._seeds(seed), strict=True):
            self.whole.add_gradient(each, own, gradient)

    def write_jacobian(self, tape: Any, seed: Tensor, out: Tensor) -> None:
        part = torch.empty_like(out.zero_())
        for each, own in zip(tape, self._seeds(seed), strict=True):
            self.whole.write_jacobian(each, own, part)
            out += part

    def pass_cost(self, channels: int, points: int, calls: int, dtype: torch.dtype) -> float:
        return len(self.views) * self.whole.pass_cost(channels, points, calls, dtype)

    def _seeds(self, seed: Tensor) -> tuple[Tensor, ...]:
        seeds = seed.new_zeros(len(self.views) * len(seed), *seed.shape[1:])
        return seeds.index_add_(0, _resident(self.sources, seed.device), seed).chunk(len(self.views))
