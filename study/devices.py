"""Which of a worker's two devices trains a recipe sooner. Small networks are often faster on one core."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from solvers.progress import Budget
from solvers.recipe import Recipe

if TYPE_CHECKING:
    from solvers.problem.problem import Problem

_SHARE, _MOST_WORK = 0.03, 0.3


@dataclass
class DeviceRace:
    """Times a short training on each device, unless an earlier race of the same kind of recipe settles it by size."""

    bounds: dict[tuple[str, ...], tuple[float, float]] = field(default_factory=dict)
    """The largest size at which the CPU has won, and the smallest at which the GPU has."""

    def choose(self, device: str, problem: "Problem", recipe: Recipe, budget: float) -> str:
        from solvers.compute.card import card_obstacle

        if device != "auto":
            return device
        if card_obstacle():
            return "cpu"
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


def _pace(problem: "Problem", recipe: Recipe, work: float, device: str) -> float:
    """Seconds for a unit of work."""
    from solvers.training.train import train

    run = train(problem, recipe, Budget(work=work), device=device)
    return run.seconds / run.work
