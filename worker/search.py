"""A whole search: fill the study, then confirm its winner."""

from functools import partial

import optuna
from optuna.trial import FrozenTrial, TrialState

from study.confirmation import Confirmation
from study.errors import ServiceError
from study.identity import ensure_study, existing_study
from study.sampling import derived_seed
from study.store import records
from study.store.ledger import Ledger
from study.store.storage import is_sqlite, open_storage
from study.trial import Plan, rerun
from worker.messages import Progress, Show
from worker.pool import Pool
from worker.retries import run_batch
from worker.supervisor import Supervisor, missing_trials


def run_search(plan: Plan, settings: records.Settings, pool: Pool, show: Show, confirm: bool = True) -> optuna.Study:
    """Create or resume the study. Nothing in it changes until both it and the workers have been found in order."""
    storage = open_storage(plan.url, create=True)
    ledger = Ledger(plan.url, plan.timing.grace, plan.timing.outage)
    try:
        study = existing_study(storage, plan.name, settings)
        full = study is not None and not missing_trials(study.get_trials(deepcopy=False), plan.trials)
        if study is None or not full or (confirm and not records.confirmed(study)):
            pool.start(plan, this_machine_only=is_sqlite(plan.url))
            ledger.patience(ensure_study)(storage, plan.name, settings)
            storage.engine.dispose()
            study = optuna.Study(plan.name, ledger)
            _fill(Supervisor(plan, pool, ledger, study), show)
            if confirm:
                _confirm(plan, pool, Confirmation(study), show)
        return ledger.patience(optuna.load_study)(study_name=plan.name, storage=storage)
    finally:
        pool.close()
        # The last connection to close folds SQLite's log into the one file.
        ledger.engine.dispose()
        storage.engine.dispose()


def _fill(supervisor: Supervisor, show: Show) -> None:
    try:
        show(_progress(supervisor.trials, supervisor.plan.trials))
        supervisor.run(lambda trials: show(_progress(trials, supervisor.plan.trials)))
    except BaseException:
        supervisor.pool.close()
        supervisor.hand_back()
        raise
    if not records.leading(supervisor.study):
        last = supervisor.trials[-1].user_attrs
        cause = last[records.SETBACKS][-1] if last[records.STATUS] == "failed" else last[records.STATUS]
        raise ServiceError(f"No trial succeeded. The last: {cause}. Raise --trials, or begin another --study")


def _confirm(plan: Plan, pool: Pool, confirmation: Confirmation, show: Show) -> None:
    missing, total = confirmation.missing(), confirmation.seeds * len(confirmation.leaders)
    jobs = [
        partial(rerun, plan.space.base.with_knobs(trial.params), derived_seed(plan.seed, "rerun", index))
        for trial, index in missing
    ]
    show(Progress("reruns", total - len(missing), total, "the leading trials on fresh seeds"))
    failures = []
    for position, outcome in run_batch(pool, jobs):
        if outcome.failure is None:
            confirmation.add(*missing[position], outcome.value)
        else:
            failures.append(outcome.failure)
        show(Progress("reruns", total - len(confirmation.missing()), total, "the leading trials on fresh seeds"))
    if failures:
        raise ServiceError(f"The trials are done, but {len(failures)} reruns failed. The last: {failures[-1]}")
    confirmation.conclude()


def _progress(trials: list[FrozenTrial], wanted: int) -> Progress:
    states = [trial.state for trial in trials]
    errors = [trial.user_attrs[records.ERROR] for trial in trials if trial.state == TrialState.COMPLETE]
    parts = [f"{states.count(TrialState.PRUNED)} pruned"]
    if TrialState.FAIL in states:
        parts.append(f"{states.count(TrialState.FAIL)} failed")
    if errors:
        parts.append(f"best {min(errors):.2e}")
    total = max(wanted, len(trials))
    return Progress("trials", total - missing_trials(trials, wanted), total, ", ".join(parts))
