"""A function made of local networks, one on each part."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from solvers.cells.basis import Basis
from solvers.cells.mesh.outlines import Outlines
from solvers.cells.mesh.parts import Parts
from solvers.cells.mesh.tree import Indices
from solvers.compute import work
from solvers.problem.algebra.symbols import Orders
from solvers.problem.problem import Array

_CHUNK_ELEMENTS = 1 << 19
FARTHEST = 2.0


@dataclass(frozen=True)
class Patchwork:
    outlines: Outlines
    parts: Parts
    basis: Basis
    weights: Tensor
    """[parts, fields, units]"""

    def at(self, points: Array, orders: list[Orders], owners: Indices | None = None) -> Tensor:
        """[fields, orders, points], by the part that holds each point unless `owners` names another."""
        parts, basis, fields = self.parts, self.basis, self.weights.shape[1]
        owners = parts.at(self.outlines, points) if owners is None else owners
        out = self.weights.new_empty(fields, len(orders), len(points))
        step = max(256, _CHUNK_ELEMENTS // (len(basis) * fields))
        for start in range(0, len(points), step):
            own, chunk = owners[start : start + step], slice(start, start + step)
            local = ((points[chunk] - parts.centre[own]) / parts.half[own]).clip(-FARTHEST, FARTHEST)
            units = basis.at(basis.tensor(local.T)).T.contiguous()[..., None]
            used, which = (torch.as_tensor(each, device=basis.device) for each in np.unique(own, return_inverse=True))
            for index, each in enumerate(orders):
                weights = self.weights[used] @ basis.derivative(each).T if any(each) else self.weights[used]
                stretch = basis.tensor(np.prod(parts.half[own] ** -np.array(each, dtype=float), axis=1))
                out[:, index, chunk] = (weights[which] * units.mT).sum(-1).T * stretch
        return out

    def cost(self, points: int) -> float:
        return work.batched_cost(0, points * len(self.basis) * (3 * self.basis.axes + 3 * self.weights.shape[1]), 150)
