"""A slice of the loss where Adam stalls, along the two leading directions of its recent updates."""

from dataclasses import dataclass
from math import prod

import numpy as np
import torch
from torch import Tensor

from solvers.compute.device import choose_device
from solvers.compute.memory import freed_memory_kept
from solvers.errors import InputError
from solvers.network.protocol import Network
from solvers.phases.choice import phase_for
from solvers.phases.cma_rescue import losses_of, principal_directions
from solvers.phases.protocol import Stage
from solvers.problem.problem import Array, Problem
from solvers.progress import Budget
from solvers.recipe import PhaseSpec, Recipe
from solvers.training.trainer import Trainer

_ADAM_SHARE = 0.8
_GRID = 31
_MARGIN = 2.0


@dataclass(frozen=True)
class Landscape:
    xs: Array
    ys: Array
    loss: Array
    """[ys, xs]; the stall is at the origin."""
    adam_path: Array
    rescue_path: Array
    stalled_loss: float
    rescued_loss: float
    """Before and after the rescue, on the same points."""


def filter_normalised(direction: Tensor, weights: Tensor, network: Network) -> Tensor:
    """Give each unit's part of a direction the length of that unit's weights (Li et al., 2018)."""
    direction, start = direction.clone(), 0
    units: list[Tensor] = []
    for shape in network.shapes:
        entries = torch.arange(start, start := start + prod(shape), device=weights.device)
        entries = entries.reshape(shape[0] if shape else 1, prod(shape[1:]))
        # A bias joins the matrix before it.
        if units and entries.shape == (len(units[-1]), 1):
            entries = torch.hstack([units.pop(), entries])
        units.append(entries)
    for unit in units:
        factor = weights[unit].norm(dim=1, keepdim=True) / direction[unit].norm(dim=1, keepdim=True)
        direction[unit] *= factor.nan_to_num(posinf=0)
    return direction


@torch.inference_mode()
@freed_memory_kept()
def landscape(problem: Problem, recipe: Recipe, budget: Budget, seed: int = 0, device: str = "auto") -> Landscape:
    """Adam runs until its plateau or most of the budget; the rescue then fires in either case."""
    rescued: list[Tensor] = []
    trainer = Trainer(problem, recipe, budget, seed, choose_device(device), lambda *_: rescued.append(window.weights))
    window = trainer.window(trainer.start(recipe.width))
    trainer.begin(
        window, next((each for each in recipe.phases if each.first_order), PhaseSpec(method="adam")), _ADAM_SHARE
    )
    trainer.fit(window, until=_ADAM_SHARE)
    if window.diverged:
        raise InputError("Adam diverged, so there is no stall to draw", key="learning_rate", hint="Lower it.")
    stall, updates = window.weights, torch.stack(list(window.updates))
    rescued[:] = [stall]
    window.begin("rescue", phase_for(PhaseSpec(method="rescue"), recipe), Stage(plateau=window.updates))
    trainer.fit(window)

    plane = torch.stack(
        [filter_normalised(each, stall, window.best.network) for each in principal_directions(updates, 2)]
    )
    adam, rescue = (
        (moves @ torch.linalg.pinv(plane)).cpu().numpy()
        for moves in (updates.cumsum(0) - updates.sum(0), torch.stack(rescued) - stall)
    )
    xs, ys = (np.linspace(-reach, reach, _GRID) for reach in _MARGIN * np.abs(np.vstack([adam, rescue])).max(0))
    grid = stall.new_tensor(np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2))
    losses = losses_of(window.loss, stall + grid @ plane).reshape(_GRID, _GRID)
    before, after = losses_of(window.loss, torch.stack([stall, rescued[-1]])).tolist()
    return Landscape(xs, ys, losses.cpu().numpy(), adam, rescue, before, after)
