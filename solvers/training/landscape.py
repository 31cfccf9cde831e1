"""A slice of the loss where Adam stalls, along the two leading directions of its recent updates."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from solvers.compute.device import choose_device
from solvers.errors import InputError
from solvers.network.mlp import Network
from solvers.phases.cma_rescue import losses_of, principal_directions
from solvers.problem.problem import Array, Problem
from solvers.progress import Budget
from solvers.recipe import Recipe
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


def filter_normalised(direction: Tensor, weights: Tensor, network: Network) -> Tensor:
    """Give each unit's part of a direction the length of that unit's weights (Li et al., 2018)."""
    direction = direction.clone()
    for parts, own in zip(network.layers(direction), network.layers(weights), strict=True):
        factor = torch.hstack(own).norm(dim=1, keepdim=True) / torch.hstack(parts).norm(dim=1, keepdim=True)
        for part in parts:
            part *= factor.nan_to_num(posinf=0)
    return direction


@torch.inference_mode()
def landscape(problem: Problem, recipe: Recipe, budget: Budget, seed: int = 0, device: str = "auto") -> Landscape:
    """Adam runs until its plateau or most of the budget; the rescue then fires in either case."""
    rescued: list[Tensor] = []
    trainer = Trainer(problem, recipe, budget, seed, choose_device(device), lambda *_: rescued.append(window.weights))
    window = trainer.add_window(recipe.width)
    window.context.last = False
    trainer.fit(window, "adam", until=_ADAM_SHARE)
    if trainer.status == "diverged":
        raise InputError("Adam diverged, so there is no stall to draw", key="learning_rate", hint="Lower it.")
    stall, updates = window.weights, torch.stack(list(window.context.updates))
    rescued[:], window.context.plateau = [stall], True
    trainer.fit(window, "rescue")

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
    return Landscape(xs, ys, losses.cpu().numpy(), adam, rescue)
