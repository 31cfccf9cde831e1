"""Sweeps over the windows until the budget ends: a network that has stopped improving gets more units and points."""

import math
from dataclasses import dataclass

import torch

from solvers.compute import work
from solvers.compute.memory import most_rows
from solvers.loss.scaling import DATA_WEIGHT
from solvers.outputs.steering import outputs_meet
from solvers.progress import Status
from solvers.training.trainer import Trainer
from solvers.training.window import Window
from solvers.verdict.estimate import Estimate
from solvers.verdict.verdict import final_estimate, stopping_estimate

_STEPS = 30
_EXPECTED_GAIN = 0.5
_GROWTH = 1.25
_STEPS_TO_PAY_OFF = 25
_ROUNDING = 1e-14
# A window grows only if its score is at least this share of the worst one's.
_LAGGING = 0.1
_WORTH_ESTIMATING = 30


@dataclass(frozen=True)
class Ending:
    status: Status
    estimate: Estimate | None = None
    """The model's final estimate, if that ended the run."""


def refine(trainer: Trainer, windows: list[Window]) -> Ending:
    clock, step_costs = trainer.clock, dict.fromkeys(windows, 0.0)
    trainer.present(windows)
    while True:
        if ending := _cut_short(trainer, windows) or _converged(trainer, windows):
            return ending
        # The last sweep is cut short evenly, so that every window takes up what the one before it hands over.
        sweep_cost = sum(step_costs.values())
        steps = max(2, math.ceil(min(_STEPS, 0.9 * clock.work_left() / sweep_cost))) if sweep_cost else _STEPS
        slow, alive = [], False
        for window in windows:
            if window.before:
                window.rescore()
            score, began = window.score, clock.work
            going = trainer.fit(window, steps)
            if ending := _cut_short(trainer, [window]):
                return ending
            step_costs[window], alive = (clock.work - began) / steps, alive or going
            if not going or window.score > _EXPECTED_GAIN * score:
                slow.append(window)
        worst = max(window.score for window in windows)
        for window in slow:
            if window.discount_data(DATA_WEIGHT):
                alive = True
            elif trainer.recipe.grow and window.score > _LAGGING * worst:
                alive |= _grow(trainer, window, step_costs)
        if not alive:
            return _converged(trainer, windows) or Ending("stalled")


def _cut_short(trainer: Trainer, windows: list[Window]) -> Ending | None:
    if any(window.diverged for window in windows):
        return Ending("diverged")
    return Ending(trainer.ended) if trainer.ended else None


def _converged(trainer: Trainer, windows: list[Window]) -> Ending | None:
    clock = trainer.clock
    worst, goal = max(window.score for window in windows), stopping_estimate(clock.budget.tol or 0)
    if worst < _ROUNDING:
        return Ending("converged")
    if not (worst < _WORTH_ESTIMATING * goal and trainer.estimate(windows).relative < goal):
        return None
    # The quick estimate draws other points, so the one that will be reported has the last word.
    estimate = final_estimate(trainer.model(), clock, clock.work_left() / 2)
    return Ending("converged", estimate) if estimate.relative < goal and outputs_meet(estimate, goal, clock) else None


def _grow(trainer: Trainer, window: Window, step_costs: dict[Window, float]) -> bool:
    """Widen the network, if memory allows and the budget leaves the larger one enough steps to pay off."""
    network, rows = window.best.network, window.loss.batch.size
    width = math.ceil(network.sizes[1] * _GROWTH)
    factor = (width / network.sizes[1]) ** 2
    weights, more_rows = round(network.size * factor), round(rows * factor)
    cost = step_costs[window] * factor**2 + work.gram_cost(weights, more_rows, torch.float64) * (1 - 1 / factor)
    sweep_cost = sum(step_costs.values()) - step_costs[window] + cost
    if (
        more_rows > most_rows(weights, torch.float64, window.loss.device)
        or _STEPS_TO_PAY_OFF * sweep_cost > trainer.clock.work_left()
    ):
        return False
    if not window.widen(width):
        return False
    step_costs[window] = cost
    trainer.note("grow", parameters=window.best.network.size, points=window.loss.points)
    return True
