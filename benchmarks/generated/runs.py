"""What a seed stands for: a problem, a recipe and a small budget; and the outcome of solving and judging it."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmarks.generated import inverse, misleading, notation, ordinary
from benchmarks.generated.case import Case, between
from solvers.errors import InputError
from solvers.outputs.outputs import outputs_of
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import Run, train
from solvers.verdict.advice import Circumstances
from solvers.verdict.verdict import judge

SUITES = {
    "mixed": [*ordinary.KINDS * 2, *misleading.KINDS, *notation.KINDS, *inverse.KINDS[::2]],
    "inverse": inverse.KINDS,
}
# Both models pass from 10% to 0.3% in a few steps, so errors near the limit of trust need weaker recipes.
_FIXED = {"model": "network", "grow": False, "march": False}
_RECIPES: dict[str, dict[str, Any]] = {
    "auto": {},
    "low degree": {"degree": 4},
    "network": {"model": "network"},
    "small": {"width": 3, "depth": 2} | _FIXED,
    "lbfgs": {"phases": ["lbfgs"], "depth": 3, "points": 256} | _FIXED,
    "adam": {"phases": ["adam"], "depth": 3, "points": 256, "warmup": 50} | _FIXED,
}
_CHANCES = {
    ("mixed", "auto"): {"auto": 0.5, "low degree": 0.5},
    ("mixed", "network"): {"network": 0.5, "small": 0.15, "lbfgs": 0.15, "adam": 0.2},
    ("inverse", "auto"): {"auto": 0.7, "low degree": 0.3},
    ("inverse", "network"): {"network": 0.8, "small": 0.1, "lbfgs": 0.1},
}
MODELS = ("auto", "network")


@dataclass(frozen=True)
class Draw:
    seed: int
    kind: str
    case: Case
    recipe_name: str
    budget: Budget

    @classmethod
    def of(cls, suite: str, model: str, seed: int) -> "Draw":
        rng, kind = np.random.default_rng([seed, *suite.encode()]), SUITES[suite][seed % len(SUITES[suite])]
        case, chances = kind(rng), _CHANCES[suite, model]
        recipe = str(rng.choice(list(chances), p=list(chances.values())))
        tolerance = between(rng, 3e-3, 0.5) if recipe == "low degree" else between(rng, 1e-5, 1e-2)
        return cls(seed, kind.__name__, case, recipe, Budget(work=between(rng, 0.3, 2), tol=tolerance))

    @property
    def recipe(self) -> Recipe:
        return Recipe().with_knobs(_RECIPES[self.recipe_name])

    def trained(self) -> Run:
        return train(self.case.stated(), self.recipe, self.budget, seed=self.seed, device="cpu")

    def judged(self, run: Run) -> dict[str, Any]:
        started = time.process_time()
        circumstances = Circumstances(run.status, self.recipe, run.history, run.work)
        verdict = judge(run.model, (self.budget.work or 0) / 4, run.estimate, circumstances)
        row = {"judging": round(time.process_time() - started, 3), "status": run.status, "trusted": verdict.trusted}
        row |= {"estimate": verdict.error_estimate, "error": self.case.error(run.model) if self.case.answer else None}
        misses = {name: run.model.inferred[name] - true for name, true in self.case.inferred.items()}
        deviations = {name: (error := verdict.standard_errors[name]) and miss / error for name, miss in misses.items()}
        outputs = zip(outputs_of(run.model, verdict.estimate).values(), self.case.outputs.values(), strict=True)
        row["outputs"] = [(each["value"] - true) / each["error"] for each, true in outputs if each["error"]]
        return row | {
            "model": run.model.pieces[0].kind,
            "deviations": deviations,
            "reason": next(iter(verdict.reasons), "")[:80],
        }

    def outcome(self) -> dict[str, Any]:
        """`error` is None without a single answer. `deviations` and `outputs` are misses in their stated errors."""
        row, started = {"kind": self.kind, "recipe": self.recipe_name, "work": self.budget.work}, time.process_time()
        try:
            run = self.trained()
        except InputError as error:
            return row | {"refused": str(error)}
        return row | {"training": round(time.process_time() - started, 3)} | self.judged(run)
