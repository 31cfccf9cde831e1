"""The search, from Python."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from pinnsmith import defaults
from worker.messages import Placement
from worker.pool import Pool

if TYPE_CHECKING:
    import optuna

    from solvers.problem.problem import Problem


def search(
    problem: "str | Path | Problem",
    *,
    space: str | Path = defaults.SPACE,
    trials: int = defaults.TRIALS,
    budget: float = defaults.BUDGET,
    workers: int | None = None,
    study: str | None = None,
    storage: str | Path | None = None,
    ray: str | None = None,
    seed: int = 0,
    device: str = "auto",
    gpu_share: float | None = None,
    grace: int = defaults.GRACE,
    quiet: bool = False,
) -> "optuna.Study":
    """Run a study until it holds `trials` finished trials, confirm its winner, and return it.

    The arguments are the options of `pinnsmith search`, and the same call again resumes the study. A trial's value is
    log10 of its error. Raises InputError for bad input and ServiceError if the database, Ray or the trials give out.
    """
    defaults.check_limits(trials=trials, budget=budget, seed=seed, grace=grace)
    with Pool(Placement(ray, workers, device, gpu_share), grace) as pool:
        # Ray starts while these load.
        from pinnsmith.terminal.search import progress_display
        from solvers.problem.load import load_problem
        from study.identity import UNKNOWN, existing_study, fingerprint, space_as_begun
        from study.objective import objective_for
        from study.space_file import load_space
        from study.store.records import Settings
        from study.store.storage import open_storage, resolve_url
        from study.trial import Plan, Timing
        from worker.search import run_search

        loaded, knobs, url = load_problem(problem), load_space(space), resolve_url(storage)
        name = loaded.name if study is None else study
        # What is wrong is told before a reference is computed, which can be slow.
        database = open_storage(url, create=True)
        knobs = space_as_begun(database, name, knobs)
        settings = Settings(loaded.name, fingerprint(loaded.source), knobs.as_json(), float(budget), int(seed), UNKNOWN)
        existing_study(database, name, settings)
        database.engine.dispose()
        with progress_display(quiet) as show:
            objective = objective_for(loaded, budget)
            plan = Plan(url, name, knobs, objective, trials, seed, Timing(grace))
            return run_search(plan, replace(settings, scoring=objective.scoring), pool, show)
