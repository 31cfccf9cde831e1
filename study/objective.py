"""What a trial runs: one training, scored along the way on a grid of counted work that all trials share."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from importlib import import_module
from statistics import geometric_mean
from typing import TYPE_CHECKING, Protocol

from solvers.errors import InputError
from solvers.progress import Budget, History, Record
from solvers.recipe import Recipe
from solvers.user_code import Code
from study.devices import DeviceRace
from study.pruning import too_early_to_prune
from study.store.records import STEPS, WORST_ERROR, bounded

if TYPE_CHECKING:
    from solvers.model.model import Model
    from solvers.problem.problem import Problem, Source
    from solvers.reference import Reference

MOST_RECORDS = 2000
Checkpoint = Callable[[int, float], bool]
"""Takes a step of the grid and the error there. A true return ends the training."""


@dataclass(frozen=True)
class Result:
    error: float
    status: str
    work: float = 0.0
    seconds: float = 0.0
    curve: list[tuple[float, float]] = field(default_factory=list)
    history: History = field(default_factory=History)
    model: bytes | None = None
    parts: Mapping[str, "Result"] = field(default_factory=dict)
    """Each problem's own result, where there are several."""


class Objective(Protocol):
    """Travels to the workers by pickle."""

    @property
    def budget(self) -> float: ...

    def __call__(self, recipe: Recipe, seed: int, device: str, checkpoint: Checkpoint) -> Result: ...

    def with_budget(self, budget: float) -> "Objective": ...

    def doubts(self, model: bytes, code: Code) -> list[str]:
        """Why a model that it has trained is not trusted; empty if it is."""


def train_whole(recipe: Recipe, seed: int, objective: Objective, worker: str, device: str) -> Result:
    """A job for a worker: one training that nothing prunes."""
    return objective(recipe, seed, device, lambda step, error: False)


def check_models(problem: "Problem", recipes: Iterable[Recipe]) -> None:
    """What would fail in every trial is refused before the first."""
    if any(recipe.model == "cells" for recipe in recipes):
        from solvers.cells.plan import obstacle

        if found := obstacle(problem):
            hint = 'Choose another space or recipe, or set its model to "auto" or "network".'
            raise InputError(f"cells cannot solve a problem with {found}", problem.name, hint=hint)


def objective_for(problem: "Problem", budget: float) -> "PinnObjective":
    from solvers.reference import reference_for

    return PinnObjective(problem.source, reference_for(problem), budget)


@dataclass(frozen=True)
class PinnObjective:
    """Trains a PINN on counted work. The reference only scores; without one, the residual on fresh points does."""

    source: "Source"
    reference: "Reference | None"
    budget: float
    devices: DeviceRace = field(default_factory=DeviceRace, compare=False)

    def __setstate__(self, state: dict[str, object]) -> None:
        """A worker loads torch as it starts, not in the middle of its first trial."""
        import_module("solvers.training.train")
        vars(self).update(state)

    @property
    def scoring(self) -> str:
        return "residual" if self.reference is None else self.reference.kind

    @cached_property
    def problem(self) -> "Problem":
        from solvers.problem.load import parse_problem

        return parse_problem(self.source)

    def __call__(self, recipe: Recipe, seed: int, device: str, checkpoint: Checkpoint) -> Result:
        import torch

        from solvers.training.train import train

        torch.set_num_threads(1)
        device = self.devices.choose(device, self.problem, recipe, self.budget)
        curve: list[tuple[float, float]] = []
        passed, taken = 0, Counter[str]()

        def watch(record: Record, current_model: Callable[[], "Model"]) -> bool:
            nonlocal passed
            taken[record.phase] += 1
            steps = range(passed + 1, min(int(STEPS * record.work / self.budget) + 1, STEPS))
            if not steps:
                return False
            passed, error = steps[-1], self._score(current_model())
            curve.append((float(record.work), error))
            verdicts = [checkpoint(step, error) for step in steps]
            return any(verdicts) and not too_early_to_prune(recipe, taken)

        run = train(self.problem, recipe, Budget(work=self.budget), seed=seed, device=device, watch=watch)
        if run.status != "stopped":
            curve.append((float(run.work), WORST_ERROR if run.status == "diverged" else self._score(run.model)))
        history = _thinned(run.history)
        return Result(curve[-1][1], run.status, float(run.work), run.seconds, curve, history, run.model.to_bytes())

    def with_budget(self, budget: float) -> "PinnObjective":
        changed = replace(self, budget=budget)
        vars(changed)["problem"] = self.problem  # reading it again can take longer than a short trial
        return changed

    def doubts(self, model: bytes, code: Code) -> list[str]:
        from solvers.model.model import Model
        from solvers.solution import Solution

        return Solution.assess(Model.from_bytes(model, code=code), History(), Recipe(), {}).result["reasons"]

    def _score(self, model: "Model") -> float:
        from solvers.verdict.score import residual_score

        if self.reference is None:
            return bounded(residual_score(model))
        return bounded(self.reference.error(model.values(self.reference.samples.points)))


@dataclass(frozen=True)
class SeveralProblems:
    """Trains one recipe on each problem in turn, each with the whole budget. The error is their geometric mean."""

    objectives: tuple[PinnObjective, ...]

    @property
    def budget(self) -> float:
        return self.objectives[0].budget

    @property
    def scoring(self) -> str:
        kinds = {objective.scoring for objective in self.objectives}
        return "residual" if "residual" in kinds else kinds.pop() if len(kinds) == 1 else "references"

    def __call__(self, recipe: Recipe, seed: int, device: str, checkpoint: Checkpoint) -> Result:
        parts: dict[str, Result] = {}
        curve, status, passed = [], "out of budget", 0
        for done, objective in enumerate(self.objectives, 1):
            parts[objective.source.name] = last = train_whole(recipe, seed, objective, "", device)
            error = WORST_ERROR if last.status == "diverged" else geometric_mean(part.error for part in parts.values())
            curve.append((sum(part.work for part in parts.values()), error))
            step = STEPS * done // len(self.objectives)
            if last.status == "diverged" or (passed < step < STEPS and checkpoint(step, error)):
                status = last.status if last.status == "diverged" else "stopped"
                break
            passed = step
        return Result(error, status, curve[-1][0], sum(part.seconds for part in parts.values()), curve, parts=parts)

    def with_budget(self, budget: float) -> "SeveralProblems":
        return SeveralProblems(tuple(objective.with_budget(budget) for objective in self.objectives))

    def doubts(self, model: bytes, code: Code) -> list[str]:
        return self.objectives[0].doubts(model, code)  # a model holds its own problem


def _thinned(history: History) -> History:
    """About MOST_RECORDS records at the most, with both ends of every phase."""
    records, stride = history.records, len(history.records) // MOST_RECORDS + 1
    ends = {index for index in range(1, len(records)) if records[index].phase != records[index - 1].phase}
    kept = ends | {index - 1 for index in ends} | {len(records) - 1}
    return History([r for index, r in enumerate(records) if index % stride == 0 or index in kept], history.events)
