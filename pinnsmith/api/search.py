"""The search, from Python."""

import logging
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pinnsmith import defaults
from solvers.errors import InputError
from study.code.naming import is_code
from worker.messages import Placement
from worker.pool import TRAINING, Pool

if TYPE_CHECKING:
    import optuna

    from solvers.problem.load import Statement
    from study.code.options import Directions

_log = logging.getLogger("pinnsmith")


def search(
    problem: "Statement | Sequence[Statement] | Callable[[optuna.Trial], Any]",
    *,
    space: str | Path | None = None,
    trials: int = defaults.TRIALS,
    budget: float | None = None,
    objectives: str | Sequence[str] | None = None,
    constants: Mapping[str, float | str] | None = None,
    direction: "Directions | None" = None,
    directions: "Directions | None" = None,
    pruner: "str | optuna.pruners.BasePruner | None" = None,
    workers: int | None = None,
    study: str | None = None,
    new_if_changed: bool = False,
    storage: str | Path | None = None,
    ray: str | None = None,
    seed: int = 0,
    device: str = "auto",
    gpu_share: float | None = None,
    grace: int = defaults.GRACE,
    quiet: bool = False,
) -> "optuna.Study":
    """Run a study until it holds `trials` finished trials, and return it. The same call again resumes it.

    `problem` is a problem, a list of problems, or your own Optuna objective: a function or "FILE.py:FUNCTION". The
    other arguments are the options of `pinnsmith search`. For problems, a trial's value is log10 of its error.
    Raises InputError for bad input and ServiceError if the database, Ray or the trials give out.
    """
    defaults.check_limits(trials=trials, budget=defaults.BUDGET if budget is None else budget, seed=seed, grace=grace)
    own_code = is_code(problem)
    placement = Placement(ray, workers, device, gpu_share, mixed=not own_code, own_code=own_code)
    with Pool(placement, grace, preload=("study.trial",) if own_code else ("study.trial", TRAINING)) as pool:
        # Ray starts while these load.
        from pinnsmith.terminal.search import progress_display
        from study.identity import existing_study, fitting_name
        from study.plan import Plan, Timing
        from study.request import CodeRequest, ProblemRequest, Request
        from study.store.location import resolve_url
        from study.store.storage import open_storage
        from worker.search import run_search

        direction = directions if direction is None else direction
        with progress_display(quiet) as show:
            if own_code:
                _refuse_given("problem files", objectives=objectives, set=constants or None)
                if space is not None or budget is not None:
                    _log.warning("--space and --budget do not apply: your function draws and trains as it likes.")
                request: Request = CodeRequest(problem, direction, pruner, int(seed), shared=ray is None)
                new_if_changed |= study is None  # code is edited far more often than a problem is
            else:
                _refuse_given("your own function, FILE.py:FUNCTION", direction=direction, pruner=pruner)
                budget = float(budget or defaults.BUDGET)
                request = ProblemRequest(problem, constants, space or defaults.SPACE, budget, objectives, int(seed))
            url, name = resolve_url(storage), request.name if study is None else study
            # What is wrong is told before a reference is computed, which can be slow.
            database = open_storage(url, create=True)
            try:
                if new_if_changed:
                    name = fitting_name(database, name, lambda name: request.settings(database, name))
                settings = request.settings(database, name)
                existing_study(database, name, settings)
            finally:
                database.engine.dispose()
            subject, settings = request.prepared(settings)
            return run_search(Plan(url, name, subject, trials, seed, Timing(grace)), settings, pool, show)


def _refuse_given(applies_to: str, **options: object) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"it applies only to a search of {applies_to}", key=f"--{name}")
