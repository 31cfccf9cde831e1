"""The loop of every gradient method: a schedule for its rate, new points now and then, and an end on a plateau."""

import math
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import torch
from torch import Tensor

from solvers.loss.loss import Loss
from solvers.phases.protocol import Stage, Step, iterations_a_step
from solvers.recipe import Schedule

_REDRAW_EVERY = 500
_ITERATIONS_A_STEP = 10
_IMPROVEMENT = 0.95
_UPDATES_KEPT = 200
_LAST_RATE, _RAMP = 1e-2, 0.05


def rate_factor(schedule: Schedule, progress: float) -> float:
    """What multiplies the learning rate, once this share of the phase's budget is used."""
    progress = min(max(progress, 0.0), 1.0)
    cosine = _LAST_RATE + (1 - _LAST_RATE) * (1 + math.cos(math.pi * progress)) / 2
    return {
        "constant": 1.0,
        "cosine": cosine,
        "exponential": _LAST_RATE**progress,
        "warmup-cosine": cosine * min(1.0, _LAST_RATE + progress / _RAMP),
    }[schedule]


@dataclass
class FirstOrder(ABC):
    learning_rate: float
    schedule: Schedule
    warmup: int
    patience: int

    @abstractmethod
    def start(self, loss: Loss, weights: Tensor) -> tuple[torch.optim.Optimizer, Callable[[], Tensor]]:
        """An optimiser that changes `weights` in place, and one iteration of it, which returns the loss before."""

    def steps(self, loss: Loss, weights: Tensor, stage: Stage) -> Iterator[Step]:
        weights = weights.clone()
        optimiser, iterate = self.start(loss, weights)
        rates = [(group, group["lr"]) for group in optimiser.param_groups if group.get("lr")]
        updates: deque[Tensor] = deque(maxlen=_UPDATES_KEPT)
        best, best_at = math.inf, 0
        stride = iterations_a_step(loss, _ITERATIONS_A_STEP)
        for steps in count(stride, stride):
            for group, rate in rates if self.schedule != "constant" else ():
                group["lr"] = rate * rate_factor(self.schedule, stage.progress())
            # Looking at the loss makes a GPU wait, so a step of the loop is several iterations.
            values = []
            for _ in range(stride):
                before = weights.clone()
                values.append(iterate())
                updates.append(weights - before)
            lowest = torch.stack(values).min().item()
            if lowest < _IMPROVEMENT * best:
                best, best_at = lowest, steps
            plateau = steps >= self.warmup and steps - best_at >= self.patience
            # New points change the loss, which would hide a plateau or fake one.
            redraw = steps % _REDRAW_EVERY < stride and (stage.last or steps + self.patience <= self.warmup)
            yield Step(weights.clone(), lowest, redraw, updates, plateau)
            if plateau and not stage.last:
                return
            if redraw:
                best = math.inf
