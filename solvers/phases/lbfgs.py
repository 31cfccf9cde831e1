"""L-BFGS with a strong Wolfe search."""

from collections.abc import Iterator
from dataclasses import dataclass

import torch
from torch import Tensor

from solvers.compute import work
from solvers.loss.loss import Loss
from solvers.phases.protocol import Stage, Step, iterations_a_step

_ITERATIONS_A_STEP = 20
# New points come once the loss has fallen this far, before it is overfitted; on a plateau they would only add noise.
_FALL, _LONGEST_DRAW = 0.4, 600
# torch drops curvature pairs under a fixed size, so the loss is scaled to start here.
_STARTING_LOSS = 1e8


@dataclass
class Lbfgs:
    history: int

    def steps(self, loss: Loss, weights: Tensor, stage: Stage) -> Iterator[Step]:
        weights, history, batch = weights.clone(), self.history, loss.batch
        stride = iterations_a_step(loss, _ITERATIONS_A_STEP)
        gain = _STARTING_LOSS / (batch.residuals(weights).square().sum().item() or 1)
        optimiser = torch.optim.LBFGS(
            [weights],
            max_iter=stride,
            max_eval=stride + _ITERATIONS_A_STEP,
            history_size=history,
            tolerance_grad=0,
            tolerance_change=1e-14,
            line_search_fn="strong_wolfe",
        )

        def closure() -> Tensor:
            value, gradient = batch.value_and_gradient(weights)
            loss.meter.add(history * (work.host_cost(0, 6) + work.stream_cost(4 * len(weights), weights.dtype)))
            weights.grad = gradient * gain
            return (value * gain).nan_to_num(nan=torch.inf)

        values: list[float] = []
        while True:
            if batch is not loss.batch:
                batch, values = loss.batch, []
                # The history stays, but a change of gradient across two draws says nothing of the curvature.
                optimiser.state[weights]["d"] = torch.zeros_like(weights)
            values.append(value := optimiser.step(closure).item() / gain)
            if stuck := len(values) > 1 and not value < values[-2]:
                optimiser.state.clear()
                loss.raise_precision()
            yield Step(
                weights.clone(),
                value,
                redraw=stuck or value < _FALL * values[0] or stride * len(values) >= _LONGEST_DRAW,
            )
