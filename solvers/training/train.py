"""Train one PINN by a recipe."""

from dataclasses import dataclass, replace

import torch

from solvers.compute.device import choose_device
from solvers.model.model import Model
from solvers.problem.problem import Problem
from solvers.progress import Budget, History, Status
from solvers.recipe import Recipe
from solvers.training.growth import refine
from solvers.training.marching import can_march, march
from solvers.training.rescuing import METHOD, rescue_constants
from solvers.training.restarts import restart_if_lost
from solvers.training.trainer import Trainer, Watch
from solvers.verdict.estimate import Estimate

DEFAULT_SECONDS = 50.0
DEFAULT_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Run:
    model: Model
    history: History
    status: Status
    work: float
    seconds: float
    estimate: Estimate | None
    """The model's final estimate, if that ended the run."""


def train(
    problem: Problem,
    recipe: Recipe,
    budget: Budget,
    *,
    seed: int = 0,
    device: "str | torch.device" = "auto",
    watch: Watch | None = None,
) -> Run:
    """The opening phases run on the whole domain. The last one marches and grows, where the recipe allows that."""
    if budget.work is None and budget.seconds is None:
        budget = replace(budget, seconds=DEFAULT_SECONDS, tol=budget.tol or DEFAULT_TOLERANCE)
    with torch.inference_mode():
        trainer = Trainer(problem, recipe, budget, seed, choose_device(device), watch)
        window, whole = trainer.add_window(recipe.width), sum(phase.share for phase in recipe.phases)
        for index, phase in enumerate(recipe.phases, 1):
            if trainer.status:
                break
            trainer.note("phase", method=phase.method)
            window.context.last = index == len(recipe.phases)
            if not window.context.last:
                trainer.fit(window, phase.method, until=trainer.clock.used() + phase.share / whole)
                continue
            if recipe.march and can_march(problem):
                march(trainer, phase.method)
            elif recipe.grow and problem.inferred and problem.data is not None and phase.method == METHOD:
                rescue_constants(trainer)
            elif recipe.grow and not can_march(problem):
                restart_if_lost(trainer, phase.method)
            refine(trainer, phase.method)
    status, clock = trainer.status or "stalled", trainer.clock
    return Run(trainer.model(), trainer.history, status, clock.work, clock.seconds, trainer.final_estimate)
