"""Least squares for a Jacobian whose rows each touch one or two blocks of weights."""

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from solvers.cells.mesh.tree import Indices
from solvers.cells.system.frontal import Dissection, Factor
from solvers.compute import work
from solvers.compute.device import uploaded
from solvers.compute.least_squares import LeastSquares

_ITERATIONS, _MOST_KEPT = (40, 400), 1 << 25
"""A slender body has a soft mode for each cell along it, so more are allowed where their numbers fit in memory."""


class Blocks(NamedTuple):
    owners: Indices
    """[groups, sides]"""
    jacobian: Tensor
    """[groups, rows, sides * width]"""


class BlockLeastSquares:
    """The residuals are those of all the groups in turn, and the weights those of all the blocks."""

    def __init__(self, blocks: Sequence[Blocks], dissection: Dissection, meter: work.Meter) -> None:
        self._dissection, self._meter = dissection, meter
        self._width = width = blocks[0].jacobian.shape[-1] // blocks[0].owners.shape[1]
        self._jacobians = [each.jacobian for each in blocks]
        self._owners = [uploaded(each.owners.ravel(), each.jacobian.device) for each in blocks]
        self._gram = self._jacobians[0].new_zeros(len(dissection.keys), width, width)
        for owners, jacobian in blocks:
            gram = (jacobian.mT @ jacobian).unflatten(1, (-1, width)).unflatten(-1, (-1, width))
            for left, right in product(range(owners.shape[1]), repeat=2):
                rows, columns = dissection.rank[owners[:, left]], dissection.rank[owners[:, right]]
                lower = np.flatnonzero(rows >= columns)
                places = np.searchsorted(dissection.keys, columns[lower] * dissection.count + rows[lower])
                chosen = gram[:, left, :, right].index_select(0, uploaded(lower, jacobian.device))
                self._gram.index_add_(0, uploaded(places, jacobian.device), chosen)
        self._trace = float(torch.stack([jacobian.norm() for jacobian in self._jacobians]).square().sum())
        self._entries = sum(jacobian.numel() for jacobian in self._jacobians)
        meter.add(work.batched_cost(4 * width * self._entries, 10 * self._gram.numel(), 30 * len(blocks)))

    def factorise(self, damping: float) -> bool:
        operations, self._factor_entries, entries = self._dissection.size(self._width)
        self._meter.add(work.batched_cost(operations / 2, 3 * entries, 80 * len(self._dissection.fronts)))
        self._factor = Factor(self._dissection, self._gram, damping * self._trace)
        return not self._factor.failed

    def step(self, residuals: Tensor) -> Tensor:
        columns = residuals.to(self._gram.dtype).reshape(len(residuals), -1)
        pull = columns.new_zeros(self._dissection.count, self._width, columns.shape[1])
        groups = columns.split([jacobian.shape[0] * jacobian.shape[1] for jacobian in self._jacobians])
        for owners, jacobian, group in zip(self._owners, self._jacobians, groups, strict=True):
            part = group.reshape(*jacobian.shape[:2], -1).mT @ jacobian
            pull.index_add_(0, owners, part.mT.reshape(-1, *pull.shape[1:]))
        self._meter.add(work.batched_cost(0, self._entries, 6 * len(self._jacobians)))
        return -self.solve(pull.reshape(-1, *residuals.shape[1:])).to(residuals.dtype)

    def solve(self, right: Tensor) -> Tensor:
        self._meter.add(work.batched_cost(0, 2 * self._factor_entries, 20 * len(self._dissection.fronts)))
        return self._factor.solve(self._blocks(right)).reshape(right.shape).to(right.dtype)

    def apply(self, step: Tensor) -> Tensor:
        blocks = self._blocks(step)
        parts = [
            (jacobian @ blocks.index_select(0, owners).view(len(jacobian), -1, blocks.shape[-1])).flatten(0, 1)
            for owners, jacobian in zip(self._owners, self._jacobians, strict=True)
        ]
        self._meter.add(work.batched_cost(0, self._entries, 5 * len(parts)))
        return torch.cat(parts).reshape(-1, *step.shape[1:]).to(step.dtype)

    def _blocks(self, weights: Tensor) -> Tensor:
        return weights.to(self._gram.dtype).reshape(self._dissection.count, self._width, -1)


def undamped_step(system: LeastSquares, residuals: Tensor, tolerance: float, floor: float = 0.0) -> Tensor:
    """The minimiser without damping, by conjugate directions that the damped factor proposes.

    The normal equations lose the softest modes, such as the bending of a slender beam. This works on the Jacobian
    itself, and wins them back. It ends once a move is under `tolerance` of the whole step, or under `floor`.
    """
    moves, images, small = list[Tensor](), list[Tensor](), 0
    total = torch.zeros_like(move := system.step(residuals))
    for _ in range(np.clip(_MOST_KEPT // len(residuals), *_ITERATIONS)):
        image = system.apply(move)
        if images:
            overlaps = (earlier := torch.stack(images)) @ image
            move, image = move - overlaps @ torch.stack(moves), image - overlaps @ earlier
        length = image.norm().clamp(min=1e-300)
        moves.append(move / length)
        images.append(image / length)
        reach = -(images[-1] @ residuals)
        total, residuals = total + reach * moves[-1], residuals + reach * images[-1]
        moved, whole = torch.stack([reach.abs() * moves[-1].norm(), total.norm()]).tolist()
        small = 0 if moved > max(tolerance * whole, floor) else small + 1
        # A soft mode shows only once the stiff ones are out of the way, so one small move proves little.
        if small == 2 or not moved > 1e-13 * whole:
            break
        move = system.step(residuals)
    return total
