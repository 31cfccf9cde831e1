"""L-BFGS with a strong Wolfe search."""

from collections.abc import Iterator

import torch
from torch import Tensor

from solvers import work
from solvers.loss import Loss
from solvers.phases.protocol import Context, Step

_ITERATIONS_A_STEP = 20
_STEPS_A_DRAW = 40
# torch drops curvature pairs under a fixed size, so each draw's loss is scaled to start here.
_STARTING_LOSS = 1e4


def lbfgs(loss: Loss, weights: Tensor, context: Context) -> Iterator[Step]:
    weights, history = weights.clone(), context.recipe.history

    def closure() -> Tensor:
        value, gradient = loss.batch.value_and_gradient(weights)
        loss.meter.add(history * (work.host_cost(0, 6) + work.stream_cost(4 * len(weights), weights.dtype)))
        weights.grad = gradient * gain
        return (value * gain).nan_to_num(nan=torch.inf)

    while True:
        gain = _STARTING_LOSS / (loss.batch.residuals(weights).square().sum().item() or 1)
        optimiser = torch.optim.LBFGS(
            [weights],
            max_iter=_ITERATIONS_A_STEP,
            max_eval=2 * _ITERATIONS_A_STEP,
            history_size=history,
            tolerance_grad=0,
            tolerance_change=1e-14,
            line_search_fn="strong_wolfe",
        )
        previous = torch.inf
        for step in range(1, _STEPS_A_DRAW + 1):
            value = optimiser.step(closure).item() / gain
            stuck = not value < previous
            if stuck:
                loss.raise_precision()
            yield Step(weights.clone(), value, redraw=stuck or step == _STEPS_A_DRAW)
            if stuck:
                break
            previous = value
