"""L-BFGS in the compact form of Byrd, Nocedal and Schnabel: a few matrix products, however long the history."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from solvers.compute import work
from solvers.loss.loss import Loss
from solvers.phases.line_search import wolfe
from solvers.phases.protocol import Stage, Step, iterations_a_step

_ITERATIONS_A_STEP = 20
# New points come once the loss has fallen this far, before it is overfitted; on a plateau they would only add noise.
_FALL, _LONGEST_DRAW = 0.4, 600


class Pairs:
    """The latest steps and changes of the gradient, each new pair in the place of the oldest."""

    def __init__(self, most: int, like: Tensor) -> None:
        self._steps, self._changes = like.new_zeros(2, most, len(like))
        self._cross, self._gram = like.new_zeros(2, most, most)
        self._count = 0

    def add(self, step: Tensor, change: Tensor) -> None:
        slot = self._count % len(self._steps)
        self._steps[slot], self._changes[slot] = step, change
        # Only the products with older steps enter the inverse.
        self._cross[:, slot] = self._steps @ change
        self._gram[slot] = self._gram[:, slot] = self._changes @ change
        self._count += 1

    def inverse_times(self, gradient: Tensor) -> Tensor:
        if not self._count:
            return gradient / gradient.abs().sum().clamp(min=1)
        most = len(self._steps)
        order = torch.arange(max(0, self._count - most), self._count, device=gradient.device) % most
        upper, gram = self._cross[order][:, order].triu(), self._gram[order][:, order]
        scale = upper[-1, -1] / gram[-1, -1]
        along = torch.linalg.solve_triangular(upper, (self._steps @ gradient)[order, None], upper=True)[:, 0]
        right = upper.diagonal() * along + scale * (gram @ along - (self._changes @ gradient)[order])
        back = torch.linalg.solve_triangular(upper.T, right[:, None], upper=False)[:, 0]
        factors = gradient.new_zeros(2, most).index_copy_(1, order, torch.stack([back, along]))
        return scale * (gradient - factors[1] @ self._changes) + factors[0] @ self._steps


@dataclass
class Lbfgs:
    history: int

    def steps(self, loss: Loss, weights: Tensor, stage: Stage) -> Iterator[Step]:
        stride, pairs, batch = iterations_a_step(loss, _ITERATIONS_A_STEP), Pairs(self.history, weights), None
        cost = work.host_cost(0, 120) + work.stream_cost(6 * self.history * len(weights), weights.dtype)
        while True:
            # The history outlives the points, but no pair is taken across two draws.
            if batch is not loss.batch:
                batch, taken = loss.batch, 0
                start, gradient = batch.value_and_gradient(weights)
                first = value = start.item()
            for _ in range(stride):
                direction = -pairs.inverse_times(gradient)
                loss.meter.add(cost)
                if (found := wolfe(batch, weights, direction, value, gradient)) is None:
                    pairs = Pairs(self.history, weights)
                    loss.raise_precision()
                    break
                length, value, new_gradient = found
                pairs.add(length * direction, new_gradient - gradient)
                weights, gradient = weights.add(direction, alpha=length), new_gradient
            taken += stride
            yield Step(weights, value, redraw=not found or value < _FALL * first or taken >= _LONGEST_DRAW)
