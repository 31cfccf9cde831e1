"""Adam, fused over the flat vector of weights."""

from collections.abc import Callable

import torch
from torch import Tensor

from solvers.loss.loss import Loss
from solvers.phases.first_order import FirstOrder


class Adam(FirstOrder):
    def start(self, loss: Loss, weights: Tensor) -> tuple[torch.optim.Optimizer, Callable[[], Tensor]]:
        optimiser = torch.optim.Adam([weights], lr=self.learning_rate, eps=1e-12, fused=True)

        def iterate() -> Tensor:
            value, weights.grad = loss.batch.value_and_gradient(weights)
            optimiser.step()
            return value

        return optimiser, iterate
