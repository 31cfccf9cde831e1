"""A whole search: fill the study, then let its leading trials race on fresh seeds."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any, cast

import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from study.code.subject import OwnCode, check_code
from study.confirmation import Confirmation
from study.errors import ServiceError
from study.identity import Wanted, ensure_study, existing_study
from study.plan import Plan
from study.sampling import derived_seed
from study.store import records
from study.store.ledger import Ledger
from study.store.location import is_sqlite
from study.store.storage import open_storage
from study.tuning import Tuning
from study.winner import stored_models
from worker.messages import Progress, Show
from worker.pool import Pool
from worker.retries import run_batch, run_one
from worker.supervisor import Supervisor, missing_trials

_log = logging.getLogger("pinnsmith")


def run_search(plan: Plan, settings: Wanted, pool: Pool, show: Show, confirm: bool = True) -> optuna.Study:
    """Create or resume the study. Nothing in it changes until both it and the workers have been found in order."""
    storage = open_storage(plan.url, create=True)
    ledger = Ledger(plan.url, plan.timing.grace, plan.timing.outage)
    confirm = confirm and isinstance(plan.subject, Tuning)  # a user's function takes no seed
    try:
        study = existing_study(storage, plan.name, settings)
        full = study is not None and not missing_trials(study.get_trials(deepcopy=False), plan.trials)
        if study is None or not full or (confirm and not records.standings(study)):
            pool.start(plan, this_machine_only=is_sqlite(plan.url))
            if isinstance(plan.subject, OwnCode):
                run_one(pool, check_code)
            ledger.retry(ensure_study)(storage, plan.name, settings)
            storage.engine.dispose()
            _fill(Supervisor(plan, pool, ledger), show)
            if confirm:
                _confirm(plan, pool, ledger, show)
        return ledger.retry(optuna.load_study)(study_name=plan.name, storage=storage)
    finally:
        pool.close()
        # The last connection to close folds SQLite's log into the one file.
        ledger.engine.dispose()
        storage.engine.dispose()


def _fill(supervisor: Supervisor, show: Show) -> None:
    plan, ours = supervisor.plan, isinstance(supervisor.plan.subject, Tuning)
    progress = partial(_progress, plan.trials, ours, supervisor.study.directions[0])
    try:
        show(progress(supervisor.trials))
        supervisor.run(lambda trials: show(progress(trials)))
    except BaseException:
        supervisor.pool.close()
        supervisor.hand_back()
        raise
    if not (records.leading(supervisor.study) if ours else any(t.state != TrialState.FAIL for t in supervisor.trials)):
        last = supervisor.trials[-1].user_attrs
        cause = last[records.SETBACKS][-1] if records.SETBACKS in last else last[records.STATUS]
        raise ServiceError(f"No trial succeeded. The last: {cause}. Raise --trials, or begin another --study")


def _confirm(plan: Plan, pool: Pool, ledger: Ledger, show: Show) -> None:
    race, done, detail = Confirmation(ledger, plan.name), 0, "the leading trials on fresh seeds"
    while runs := race.next_round():
        jobs = [partial(_rerun, trial.params, derived_seed(plan.seed, "rerun", index)) for trial, index in runs]
        total, failures = done + len(runs), []
        show(Progress("reruns", done, total, detail))
        for position, outcome in run_batch(pool, jobs):
            if outcome.failure is None:
                race.add(*runs[position], outcome.value)
                show(Progress("reruns", done := done + 1, total, detail))
            else:
                failures.append(outcome.failure)
        if failures:
            raise ServiceError(f"The trials are done, but {len(failures)} reruns failed. The last: {failures[-1]}")
    winner = next(trial for trial in race.rivals if trial.number == race.standings()[0].number)
    try:
        race.conclude(run_one(pool, partial(_doubts, ledger.retry(stored_models)(ledger, winner))))
    except ServiceError as error:
        _log.warning("The winner's model could not be judged: %s", error)
        race.conclude()


def _rerun(params: Mapping[str, Any], seed: int, plan: Plan, worker: str, device: str) -> float:
    return cast(Tuning, plan.subject).rerun(params, seed, device)


def _doubts(models: Mapping[str, bytes], plan: Plan, worker: str, device: str) -> list[str]:
    tuning = cast(Tuning, plan.subject)
    doubts = {name: tuning.objective.doubts(model, tuning.space.base.code) for name, model in models.items()}
    return [f"{name}: {why}" if name else why for name, reasons in doubts.items() for why in reasons]


def _progress(wanted: int, logarithms: bool, direction: StudyDirection, trials: list[FrozenTrial]) -> Progress:
    states = [trial.state for trial in trials]
    values = [trial.values[0] for trial in trials if trial.state == TrialState.COMPLETE]
    parts = [f"{states.count(TrialState.PRUNED)} pruned"]
    if TrialState.FAIL in states:
        parts.append(f"{states.count(TrialState.FAIL)} failed")
    if values:
        best = max(values) if direction == StudyDirection.MAXIMIZE else min(values)
        parts.append(f"best {10**best:.2e}" if logarithms else f"best {best:.4g}")
    total = max(wanted, len(trials))
    return Progress("trials", total - missing_trials(trials, wanted), total, ", ".join(parts))
