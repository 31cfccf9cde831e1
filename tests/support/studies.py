"""Studies to report on: ours, written by the real trial code without Ray, and other programs'."""

import math
import random
from dataclasses import dataclass
from functools import cache

import optuna

from solvers.problem.load import load_problem, parse_problem
from solvers.problem.problem import Source
from solvers.progress import Budget, History, Record
from solvers.recipe import load_recipe
from study.built_in_spaces import SPACES
from study.confirmation import Confirmation
from study.identity import ensure_study
from study.objective import Result
from study.plan import Plan, Timing
from study.store.location import resolve_url
from study.store.records import STEPS, Settings
from study.store.storage import find_study, open_storage
from study.trial import run_trial
from study.tuning import Tuning

optuna.logging.set_verbosity(optuna.logging.WARNING)


@dataclass(frozen=True)
class Formula:
    """A objective whose error depends on the weight ratio and the seed. One trial in ten diverges."""

    model: bytes | None = None

    def __call__(self, recipe, seed, device, checkpoint):
        luck = random.Random(seed)
        if luck.random() < 0.1:
            return Result(math.nan, "diverged")
        final = 1e-3 * math.exp(abs(math.log(recipe.weight_ratio / 10))) ** 0.5 * luck.uniform(1, 1.2)
        curve, records = [], []
        for step in range(1, STEPS + 1):
            curve.append((step, final * STEPS / step))
            records.append(Record(step, step, {1: "adam", 2: "adam", 3: "rescue"}.get(step, "lbfgs"), 1 / step**4))
            if step < STEPS and checkpoint(step, curve[-1][1]):
                break
        status = "out of budget" if step == STEPS else "stopped"
        return Result(curve[-1][1], status, step, step, curve, History(records), self.model)


def our_study(url, trials, name="ours", scoring="classical", model=None):
    space = SPACES["hybrid"]
    ensure_study(open_storage(url, create=True), name, Settings("burgers", "", space.as_json(), 10.0, 0, scoring))
    plan = Plan(resolve_url(url), name, Tuning(space, Formula(model)), trials, seed=0, timing=Timing(grace=20))
    for _ in range(trials):
        run_trial(plan, "worker", "cpu")
    return find_study(open_storage(url), name)


def confirm(url, name, error_of, doubts=None):
    race = Confirmation(open_storage(url), name)
    while runs := race.next_round():
        for trial, index in runs:
            race.add(trial, index, error_of(trial, index))
    race.conclude(doubts)


def foreign_study(objective, trials, seed=0, **options):
    study = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed), **options)
    study.optimize(objective, n_trials=trials)
    return study


@cache
def trained(problem, recipe="auto"):
    """A short run on a built-in problem, or on the text of one."""
    from solvers.training.train import train

    loaded = parse_problem(Source("mine", problem, {})) if "=" in problem else load_problem(problem)
    return train(loaded, load_recipe(recipe), Budget(work=0.15), device="cpu")
