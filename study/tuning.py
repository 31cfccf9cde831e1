"""The subject of a search on problem files: each trial draws a recipe from a space, and an objective trains it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import optuna
from optuna.samplers import BaseSampler
from optuna.trial import TrialState

from solvers.recipe import Recipe
from study.objective import Objective, Result, train_whole
from study.pruning import pruner_for
from study.sampling import sampler_for, suggest
from study.space import Space
from study.store import records
from study.store.ledger import Ending

BUDGET = "budget"
"""The hyperparameter that a study of error against work adds."""
BUDGET_RANGE = 16


@dataclass(frozen=True)
class Tuning:
    space: Space
    objective: Objective
    trades_work: bool = False
    """Whether work is a second objective. Each trial then draws its budget too, and none is pruned."""
    sampler_for: Callable[[Space, int, int], BaseSampler] = sampler_for

    def sampler(self, study_seed: int, number: int) -> BaseSampler:
        return self.sampler_for(self.space, study_seed, number)

    def run(self, trial: optuna.Trial, seed: int, device: str) -> Ending:
        self.space.draw(partial(suggest, trial))
        if self.trades_work:
            trial.suggest_float(BUDGET, self.objective.budget / BUDGET_RANGE, self.objective.budget, log=True)
            recipe, objective = self._chosen(trial.params)
            result = train_whole(recipe, seed, objective, "", device)
            ending = _ending(result, recipe, seed, reported=records.STEPS)
            return replace(ending, values=[*ending.values, math.log10(max(result.work, records.LEAST_WORK))])
        recipe, objective = self._chosen(trial.params)
        trial.study.pruner, reported = pruner_for(recipe), 0

        def checkpoint(step: int, error: float) -> bool:
            nonlocal reported
            trial.report(math.log10(records.bounded(error)), reported := step)
            return trial.should_prune()

        result = objective(recipe, seed, device, checkpoint)
        return _ending(result, recipe, seed, reported)

    def rerun(self, params: Mapping[str, Any], seed: int, device: str) -> float:
        """The error of a whole training that is no trial of the study."""
        recipe, objective = self._chosen(params)
        return records.bounded(train_whole(recipe, seed, objective, "", device).error)

    def _chosen(self, params: Mapping[str, Any]) -> tuple[Recipe, Objective]:
        recipe = self.space.base.with_knobs({name: value for name, value in params.items() if name != BUDGET})
        return recipe, self.objective.with_budget(params[BUDGET]) if self.trades_work else self.objective


def _ending(result: Result, recipe: Recipe, seed: int, reported: int) -> Ending:
    error, pruned = records.bounded(result.error), result.status == "stopped"
    attributes: dict[str, Any] = {
        records.ERROR: error,
        records.STATUS: "pruned" if pruned else result.status,
        records.CURVE: [(float(work), records.bounded(reached)) for work, reached in result.curve],
        records.WORK: float(result.work),
        records.SECONDS: float(result.seconds),
        records.SEED: seed,
    }
    if result.parts:
        attributes[records.PROBLEMS] = {name: _facts(part) for name, part in result.parts.items()}
    files = {records.RECIPE: recipe.to_toml().encode()}
    for problem, part in (result.parts or {"": result}).items():
        files[records.filename(records.HISTORY, problem)] = part.history.to_bytes()
        if part.model is not None:
            files[records.filename(records.MODEL, problem)] = part.model
    # A training that ended early keeps its error for the rest of the grid, where others are compared with it.
    rest = dict.fromkeys(() if pruned else range(reported + 1, records.STEPS + 1), math.log10(error))
    return Ending(TrialState.PRUNED if pruned else TrialState.COMPLETE, [math.log10(error)], rest, attributes, files)


def _facts(part: Result) -> dict[str, Any]:
    measured = {records.ERROR: records.bounded(part.error), records.WORK: part.work, records.SECONDS: part.seconds}
    return measured | {records.STATUS: part.status}
