"""Train one PINN by a recipe."""

from dataclasses import dataclass, replace
from typing import Any

import torch

from solvers.cells.plan import obstacle
from solvers.compute import work
from solvers.compute.device import choose_device
from solvers.compute.memory import memory_planned
from solvers.errors import InputError
from solvers.loss.outliers import has_wild_readings
from solvers.model.model import Model
from solvers.phases.choice import phase_for
from solvers.problem.operator import Operator
from solvers.problem.problem import Problem
from solvers.progress import Budget, History, Status
from solvers.recipe import Recipe
from solvers.training.eigenmodes import lowest_modes
from solvers.training.growth import Ending, refine
from solvers.training.marching import can_march, march
from solvers.training.multistart import Choice, multistart
from solvers.training.resuming import check_start, resumed
from solvers.training.smoothing import smooth_fit
from solvers.training.splitting import split_cells
from solvers.training.trainer import Trainer, Watch
from solvers.training.window import Window
from solvers.verdict.estimate import Estimate
from solvers.verdict.smoothness import free_fields
from solvers.verdict.stability import has_stability
from solvers.verdict.verdict import final_estimate

DEFAULT_SECONDS = 50.0
DEFAULT_TOLERANCE = 1e-7
_SOME_DIGIT = 0.5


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
    start: Model | None = None,
) -> Run:
    """The opening phases run on the whole domain. The last one marches and grows, where the recipe allows that.

    From a `start`, only the last phase runs.
    """
    if budget.work is None and budget.seconds is None:
        budget = replace(budget, seconds=DEFAULT_SECONDS, tol=budget.tol or DEFAULT_TOLERANCE)
    # A bad option of a late phase must not wait for its turn.
    for phase in recipe.phases:
        phase_for(phase, recipe)
    if start:
        check_start(problem, start)
    if recipe.model == "cells" and (found := obstacle(problem)):
        raise InputError(f"cells cannot solve a problem with {found}", key="model", hint='Use "auto" or "network".')
    with torch.inference_mode(), memory_planned(as_on_cpu=budget.work is not None):
        trainer = Trainer(problem, recipe, budget, seed, choose_device(device), watch)
        model, ending = _the_better(trainer, *_trained(trainer, start))
    return Run(model, trainer.history, ending.status, trainer.clock.work, trainer.clock.seconds, ending.estimate)


def _the_better(trainer: Trainer, model: Model, ending: Ending) -> tuple[Model, Ending]:
    """A network that took over from cells must beat them, or else have found why the problem has no one answer."""
    other = trainer.set_aside
    if other is None or not other.relative < _SOME_DIGIT or ending.status == "converged":
        return model, ending
    own = ending.estimate or final_estimate(model, work.Meter(), trainer.clock.work / 4)
    explained = (own.freedom or own.conflict) and own.residual < other.residual
    if model.coverage == 1 and (own.relative <= other.relative or explained):
        return model, replace(ending, estimate=own)
    return other.model, Ending("stalled", other)


def _trained(trainer: Trainer, start: Model | None) -> tuple[Model, Ending]:
    """Cells where they can, and else the global network, which also goes first where it must choose a solution."""
    problem, recipe = trainer.problem, trainer.recipe
    if any(each.modes for each in problem.inferred):
        return lowest_modes(trainer)
    cells = recipe.may_use_cells and not obstacle(problem)
    ambiguous = bool(problem.inferred) or has_stability(problem)
    chooses = ambiguous and recipe.model != "cells" and len(Operator(problem).axes) == 1
    chooses = chooses and not (problem.data and has_wild_readings(problem.data))  # Only cells leave them out.
    if cells and not chooses and (ending := split_cells(trainer, start)):
        return trainer.model(), ending
    windows, choice = resumed(trainer, start, can_march(problem)) if start else [_opened(trainer)], None
    trainer.present(windows)
    smoothing = free_fields(problem) and windows[0].method == "gauss-newton" and not windows[0].diverged
    if smoothing and (ending := smooth_fit(trainer, windows[0])):
        return trainer.model(), ending
    if not (trainer.ended or windows[0].diverged):
        trainer.note("phase", method=recipe.phases[-1].method)
        windows, choice = _covered(trainer, windows, start is not None)
        trainer.present(windows)
    facts: dict[str, Any] = {"alternatives": choice.alternatives, "stable": choice.stable} if choice else {}
    going_on = cells and ambiguous and not (trainer.ended or windows[0].diverged)
    ending = (split_cells(trainer, replace(trainer.model(), **facts)) if going_on else None) or refine(trainer, windows)
    return replace(trainer.model(), **facts), ending


def _opened(trainer: Trainer) -> Window:
    """One window over the whole domain, after all the phases but the last."""
    *openings, last = phases = trainer.recipe.phases
    window = trainer.window(trainer.start(trainer.first_width), near=bool(trainer.problem.guesses))
    trainer.present([window])
    for phase in openings:
        if trainer.ended or window.diverged:
            break
        trainer.note("phase", method=phase.method)
        until = trainer.clock.used() + phase.share / sum(each.share for each in phases)
        trainer.begin(window, phase, until)
        trainer.fit(window, until=until)
    if openings:
        trainer.begin(window, last)
    return window


def _covered(trainer: Trainer, windows: list[Window], resuming: bool) -> tuple[list[Window], Choice | None]:
    """Windows that cover the domain roughly, and on the right branch."""
    if can_march(trainer.problem):
        marching = trainer.model().coverage < 1 or (trainer.recipe.march and len(windows) == 1)
        return march(trainer, windows) if marching else windows, None
    if not trainer.recipe.may_restart:
        return windows, None
    choice = multistart(trainer, windows[0], resuming)
    return [choice.window], choice
