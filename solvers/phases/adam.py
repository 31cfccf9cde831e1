"""Adam, until the loss has not improved for a patience window."""

import math
from collections.abc import Iterator
from itertools import count

import torch
from torch import Tensor

from solvers.loss.loss import Loss
from solvers.phases.protocol import Context, Step, iterations_a_step

_REDRAW_EVERY = 500
_ITERATIONS_A_STEP = 10
_IMPROVEMENT = 0.95


def adam(loss: Loss, weights: Tensor, context: Context) -> Iterator[Step]:
    recipe, weights = context.recipe, weights.clone()
    optimiser = torch.optim.Adam([weights], lr=recipe.learning_rate, eps=1e-12, fused=True)
    best, best_at = math.inf, 0
    stride = iterations_a_step(loss, _ITERATIONS_A_STEP)
    for steps in count(stride, stride):
        # Looking at the loss makes a GPU wait, so a step of the loop is several of Adam's.
        values = []
        for _ in range(stride):
            before = weights.clone()
            value, weights.grad = loss.batch.value_and_gradient(weights)
            optimiser.step()
            context.updates.append(weights - before)
            values.append(value)
        lowest = torch.stack(values).min().item()
        if lowest < _IMPROVEMENT * best:
            best, best_at = lowest, steps
        context.plateau = steps >= recipe.warmup and steps - best_at >= recipe.patience
        # New points change the loss, which would hide a plateau or fake one.
        redraw = steps % _REDRAW_EVERY < stride and (context.last or steps + recipe.patience <= recipe.warmup)
        yield Step(weights.clone(), lowest, redraw)
        if context.plateau and not context.last:
            return
        if redraw:
            best = math.inf
