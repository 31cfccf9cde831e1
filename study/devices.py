"""Which of a worker's two devices trains a recipe sooner. Small networks are often faster on one core."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from solvers.progress import Budget
from solvers.recipe import Recipe

if TYPE_CHECKING:
    from solvers.problem.problem import Problem

SHARE_VARIABLE = "PINNSMITH_GPU_SHARE"
"""The part of a card that this worker holds."""
_SHARE, _MOST_WORK = 0.03, 0.3


@dataclass
class DeviceRace:
    """Times a short training on each device, unless an earlier race of the same kind of recipe settles it by size."""

    bounds: dict[tuple[str, ...], tuple[float, float]] = field(default_factory=dict)
    """The largest size at which the CPU has won, and the smallest at which the GPU has."""

    def choose(self, device: str, problem: "Problem", recipe: Recipe, budget: float) -> str:
        from solvers.compute.card import card_obstacle

        if device == "cpu" or (device == "auto" and card_obstacle()):
            return "cpu"
        _keep_to_share()
        if device != "auto":
            return device
        return self.faster(recipe, lambda device: _pace(problem, recipe, min(_SHARE * budget, _MOST_WORK), device))

    def faster(self, recipe: Recipe, pace: Callable[[str], float]) -> str:
        kind = (recipe.network, *(phase.method for phase in recipe.phases))
        size = recipe.depth * recipe.width**2 * recipe.points
        if recipe.may_use_cells:
            kind = ("cells", str(recipe.degree))
        if kind not in self.bounds:
            pace("cuda")  # the first run loads kernels
        cpu_won, gpu_won = self.bounds.get(kind, (0, math.inf))
        if cpu_won < size < gpu_won:
            cpu_won, gpu_won = (cpu_won, size) if pace("cuda") < pace("cpu") else (size, gpu_won)
            self.bounds[kind] = cpu_won, gpu_won
        return "cuda" if size >= gpu_won else "cpu"


def _keep_to_share() -> None:
    """Training plans its memory from this, and cannot take that of the card's other workers."""
    import torch

    if share := os.environ.get(SHARE_VARIABLE):
        torch.cuda.set_per_process_memory_fraction(float(share))


def _pace(problem: "Problem", recipe: Recipe, work: float, device: str) -> float:
    """Seconds for a unit of work."""
    from solvers.training.train import train

    run = train(problem, recipe, Budget(work=work), device=device)
    return run.seconds / run.work
