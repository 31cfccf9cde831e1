"""L-BFGS in the compact form of Byrd, Nocedal and Schnabel: a few matrix products, however long the history."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.reading_ahead import read_ahead
from solvers.loss.batch import Batch
from solvers.loss.loss import Loss
from solvers.phases.line_search import probe, wolfe
from solvers.phases.protocol import Stage, Step, iterations_a_step

_ITERATIONS_A_STEP = 20
# New points come once the loss has fallen this far, before it is overfitted; on a plateau they would only add noise.
_FALL, _LONGEST_DRAW = 0.4, 600
_READ_AT_ONCE = 2


class Pairs:
    """The latest steps and changes of the gradient, each new pair in the place of the oldest."""

    def __init__(self, most: int, like: Tensor) -> None:
        # Spare places let the newest pairs be taken back.
        self._most, places = most, most + _READ_AT_ONCE
        self._steps, self._changes = like.new_zeros(2, places, len(like))
        self._cross, self._gram = like.new_zeros(2, places, places)
        self._places = torch.arange(2 * places, device=like.device) % places
        self.count = 0

    def add(self, step: Tensor, change: Tensor) -> None:
        slot = self.count % len(self._steps)
        self._steps[slot], self._changes[slot] = step, change
        # Only the products with older steps enter the inverse.
        self._cross[:, slot] = self._steps @ change
        self._gram[slot] = self._gram[:, slot] = self._changes @ change
        self.count += 1

    def take_back(self, count: int) -> None:
        """Leave the history as it was after this many pairs."""
        while self.count > count:
            self.count -= 1
            self._steps[self.count % len(self._steps)] = self._changes[self.count % len(self._steps)] = 0

    def inverse_times(self, gradient: Tensor) -> Tensor:
        if not self.count:
            return gradient / gradient.abs().sum().clamp(min=1)
        kept = min(self.count, self._most)
        order = self._places[(self.count - kept) % len(self._steps) :][:kept]
        upper, gram = self._cross[order[:, None], order].triu(), self._gram[order[:, None], order]
        scale = upper[-1, -1] / gram[-1, -1]
        along = torch.linalg.solve_triangular(upper, (self._steps @ gradient)[order, None], upper=True)[:, 0]
        right = upper.diagonal() * along + scale * (gram @ along - (self._changes @ gradient)[order])
        back = torch.linalg.solve_triangular(upper.T, right[:, None], upper=False)[:, 0]
        factors = gradient.new_zeros(2, len(self._steps)).index_copy_(1, order, torch.stack([back, along]))
        return scale * (gradient - factors[1] @ self._changes) + factors[0] @ self._steps


@dataclass
class Lbfgs:
    history: int

    def steps(self, loss: Loss, weights: Tensor, stage: Stage) -> Iterator[Step]:
        stride, pairs, batch = iterations_a_step(loss, _ITERATIONS_A_STEP), Pairs(self.history, weights), None
        while True:
            # The history outlives the points, but no pair is taken across two draws.
            if batch is not loss.batch:
                batch, taken = loss.batch, 0
                start, gradient = batch.value_and_gradient(weights)
                first = value = start.item()
            left, stuck = stride, False
            while left and not stuck:
                trials = islice(self._full_steps(batch, pairs, weights, gradient), left)
                for (direction, slopes, count), numbers in read_ahead(trials, _READ_AT_ONCE, loss.meter):
                    left -= 1
                    if (found := wolfe(batch, weights, direction, value, gradient, (slopes, numbers))) is None:
                        pairs, stuck = Pairs(self.history, weights), True
                        loss.raise_precision()
                        break
                    (length, value, slopes), before = found, gradient
                    weights, gradient = weights.add(direction, alpha=length), slopes
                    if length != 1:
                        pairs.take_back(count)
                        pairs.add(length * direction, gradient - before)
                        break
            taken += stride
            yield Step(weights, value, redraw=stuck or value < _FALL * first or taken >= _LONGEST_DRAW)

    def _full_steps(
        self, batch: Batch, pairs: Pairs, weights: Tensor, gradient: Tensor
    ) -> Iterator[tuple[tuple[Tensor, Tensor, int], Tensor]]:
        """Iterations that assume, as is usually right, that the line search will accept a length of 1."""
        cost = work.host_cost(0, 120) + work.stream_cost(6 * self.history * len(weights), weights.dtype)
        while True:
            direction, count = -pairs.inverse_times(gradient), pairs.count
            batch.meter.add(cost)
            slopes, numbers = probe(batch, weights, direction, gradient, 1.0)
            pairs.add(direction, slopes - gradient)
            yield (direction, slopes, count), numbers
            weights, gradient = weights + direction, slopes
