"""What a seed stands for: a problem, a recipe and a small budget; and the outcome of solving and judging it."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.generated import inverse, misleading, ordinary
from benchmarks.generated.case import Case, between
from solvers.errors import InputError
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import Run, train
from solvers.verdict.advice import Circumstances
from solvers.verdict.verdict import judge

SUITES = {"mixed": [*ordinary.KINDS * 2, *misleading.KINDS, *inverse.KINDS[::2]], "inverse": inverse.KINDS}
# `auto` passes from 10% to 0.3% in a few steps, so errors near the limit of trust need weaker recipes.
_RECIPES: dict[str, dict[str, Any]] = {
    "auto": {},
    "small": {"width": 3, "depth": 2, "grow": False, "march": False},
    "lbfgs": {"phases": ["lbfgs"], "depth": 3, "points": 256, "grow": False, "march": False},
    "adam": {"phases": ["adam"], "depth": 3, "points": 256, "grow": False, "march": False, "warmup": 50},
}
_CHANCES = {"mixed": [0.5, 0.15, 0.15, 0.2], "inverse": [0.8, 0.1, 0.1, 0.0]}


@dataclass(frozen=True)
class Draw:
    seed: int
    kind: str
    case: Case
    recipe_name: str
    work: float

    @classmethod
    def of(cls, suite: str, seed: int) -> "Draw":
        rng, kind = np.random.default_rng([seed, *suite.encode()]), SUITES[suite][seed % len(SUITES[suite])]
        recipe = str(rng.choice(list(_RECIPES), p=_CHANCES[suite]))
        return cls(seed, kind.__name__, kind(rng), recipe, between(rng, 0.3, 2.5))

    @property
    def recipe(self) -> Recipe:
        return Recipe().with_knobs(_RECIPES[self.recipe_name])

    def trained(self) -> Run:
        return train(self.case.stated(), self.recipe, Budget(work=self.work, tol=1e-6), seed=self.seed, device="cpu")

    def judged(self, run: Run) -> dict[str, Any]:
        started = time.process_time()
        circumstances = Circumstances(run.status, self.recipe, run.history, run.work)
        verdict = judge(run.model, self.work / 4, run.estimate, circumstances)
        row = {"judging": round(time.process_time() - started, 3), "status": run.status, "trusted": verdict.trusted}
        row |= {"estimate": verdict.error_estimate, "error": self.case.error(run.model) if self.case.answer else None}
        misses = {name: run.model.inferred[name] - true for name, true in self.case.inferred.items()}
        deviations = {name: (error := verdict.standard_errors[name]) and miss / error for name, miss in misses.items()}
        return row | {"deviations": deviations, "reason": next(iter(verdict.reasons), "")[:80]}

    def outcome(self) -> dict[str, Any]:
        """`error` is None without a single answer. `deviations` are the constants' misses in standard errors."""
        row, started = {"kind": self.kind, "recipe": self.recipe_name, "work": self.work}, time.process_time()
        try:
            run = self.trained()
        except InputError as error:
            return row | {"refused": str(error)}
        return row | {"training": round(time.process_time() - started, 3)} | self.judged(run)
