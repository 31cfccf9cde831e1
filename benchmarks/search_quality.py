"""Does the search find better settings sooner? Every part resumes from --storage.

python -m benchmarks.search_quality pruning allen-cahn --space hybrid    the pruner, replayed on unpruned curves
python -m benchmarks.search_quality random allen-cahn                    the default search against random search
python -m benchmarks.search_quality winner plane-wave                    the winner against auto, on fresh seeds
"""

import argparse
import math
from collections import Counter
from dataclasses import dataclass
from statistics import median

import numpy as np
import optuna
from optuna.samplers import BaseSampler, RandomSampler
from optuna.trial import TrialState

from pinnsmith import defaults
from pinnsmith.terminal.search import progress_display
from solvers.problem.load import load_problem
from solvers.progress import History
from solvers.recipe import BUILT_IN, Recipe
from study.identity import fingerprint
from study.objective import Checkpoint, Objective, Result, objective_for
from study.plan import Plan, Timing
from study.pruning import pruner_for, too_early_to_prune
from study.sampling import derived_seed, sampler_for
from study.space import Space
from study.space_file import load_space
from study.store import records
from study.store.artifacts import read_artifact
from study.store.location import resolve_url
from study.store.storage import open_storage
from study.tuning import Tuning
from worker.compare import compare_recipes
from worker.messages import Placement
from worker.pool import Pool
from worker.search import run_search


@dataclass(frozen=True)
class Unpruned:
    objective: Objective

    def __call__(self, recipe: Recipe, seed: int, device: str, checkpoint: Checkpoint) -> Result:
        return self.objective(recipe, seed, device, lambda step, error: checkpoint(step, error) and False)


def random_sampler(space: Space, study_seed: int, number: int) -> BaseSampler:
    return RandomSampler(derived_seed(study_seed, "sampler", number))


def searched(options: argparse.Namespace, kind: str, seed: int, confirm: bool = False) -> optuna.Study:
    """`kind` is default, unpruned (the default's sampler) or random (unpruned too)."""
    problem, space = load_problem(options.problem), load_space(options.space)
    objective = objective_for(problem, options.budget)
    sampler = random_sampler if kind == "random" else sampler_for
    plan = Plan(
        resolve_url(options.storage),
        f"{problem.name} {space.name} {kind} budget {options.budget:g} seed {seed}",
        Tuning(space, objective if kind == "default" else Unpruned(objective), sampler_for=sampler),
        options.trials,
        seed,
        Timing(defaults.GRACE),
    )
    settings = records.Settings(
        problem.name, fingerprint(problem.source), space.as_json(), options.budget, seed, objective.scoring
    )
    with Pool(Placement(options.ray, options.workers), defaults.GRACE) as pool, progress_display() as show:
        return run_search(plan, settings, pool, show, confirm)


def replay(recorded_study: optuna.Study, storage: str, space: Space, budget: float) -> tuple[float, int]:
    """The share of the work that pruning saves, and how many of the ten best trials it keeps."""
    trials, database = recorded_study.get_trials(states=[TrialState.COMPLETE]), open_storage(storage)
    study, spent, kept = optuna.create_study(), 0.0, set()
    for recorded in trials:
        recipe = space.base.with_knobs(recorded.params)
        study.pruner = pruner_for(recipe)
        history = History.from_bytes(read_artifact(database, recorded, records.HISTORY))
        trial, work = study.ask(), recorded.user_attrs[records.WORK]
        for step, value in sorted(recorded.intermediate_values.items()):
            trial.report(value, step)
            now = step * budget / records.STEPS
            taken = Counter(record.phase for record in history.records if record.work <= now)
            if now <= work and trial.should_prune() and not too_early_to_prune(recipe, taken):
                study.tell(trial, state=TrialState.PRUNED)
                spent += now
                break
        else:
            study.tell(trial, recorded.value)
            spent += work
            kept.add(recorded.number)
    best = {trial.number for trial in sorted(trials, key=lambda trial: trial.values)[:10]}
    return 1 - spent / sum(trial.user_attrs[records.WORK] for trial in trials), len(best & kept)


def pruning(options: argparse.Namespace) -> None:
    for seed in range(options.seeds or 1):
        study = searched(options, options.sampler, seed)
        optuna.logging.set_verbosity(optuna.logging.WARNING)
        saved, kept = replay(study, options.storage, load_space(options.space), options.budget)
        print(f"seed {seed}: pruning saves {saved:.0%} of the work and keeps {kept} of the best 10")


def random(options: argparse.Namespace) -> None:
    shares = []
    for seed in range(options.seeds or 5):
        baseline, ours = (searched(options, kind, seed) for kind in ("random", "default"))
        total = sum(trial.user_attrs.get(records.WORK, 0) for trial in baseline.trials)
        spent = np.cumsum([trial.user_attrs.get(records.WORK, 0) for trial in ours.trials])
        reached = (t.number for t in ours.get_trials(states=[TrialState.COMPLETE]) if t.values <= [baseline.best_value])
        shares.append(next((spent[number] / total for number in reached), math.inf))
        print(
            f"seed {seed}: random ends at {10**baseline.best_value:.2e} and the default at {10**ours.best_value:.2e}; "
            f"the default reaches random's result with {shares[-1]:.0%} of its work"
        )
    print(f"median: {median(shares):.0%}")


def winner(options: argparse.Namespace) -> None:
    """The seeds here are neither the trials' nor those that chose the winner."""
    study = searched(options, "default", 0, confirm=True)
    params = study.trials[records.standings(study)[0].number].params
    recipes = {"auto": BUILT_IN["auto"], "winner": load_space(options.space).base.with_knobs(params)}
    objective = objective_for(load_problem(options.problem), options.budget)
    with Pool(Placement(options.ray, options.workers), defaults.GRACE) as pool, progress_display() as show:
        auto, found = compare_recipes(pool, objective, recipes, options.seeds or 3, show)["recipes"]
    print(f"auto {auto['median']:.2e}, winner {found['median']:.2e}: {auto['median'] / found['median']:.1f} times")


def main() -> None:
    parts = {part.__name__: part for part in (pruning, random, winner)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("problem")
    parser.add_argument("--space", default=defaults.SPACE)
    parser.add_argument("--trials", type=int, default=defaults.TRIALS)
    parser.add_argument("--budget", type=float, default=defaults.BUDGET)
    parser.add_argument("--seeds", type=int, help="by default 1 for pruning, 5 for random and 3 for winner")
    parser.add_argument("--sampler", choices=("unpruned", "random"), default="unpruned", help="whose curves to replay")
    parser.add_argument("--storage", default="pinnsmith.db")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--ray")
    options = parser.parse_args()
    parts[options.part](options)


if __name__ == "__main__":
    # Workers must find the sampler and the objective under this module's name, not as __main__.
    from benchmarks import search_quality

    search_quality.main()
