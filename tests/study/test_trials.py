"""Trials and their bookkeeping on both databases, without Ray."""

import math
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import optuna
import pytest
import sqlalchemy
from optuna.trial import TrialState

from solvers.errors import InputError
from solvers.progress import Event, History, Record
from solvers.recipe import BUILT_IN
from study.built_in_spaces import SPACES
from study.errors import DatabaseAway
from study.identity import ensure_study, existing_study
from study.objective import MOST_RECORDS, Result, _thinned
from study.store import records
from study.store.artifacts import read_artifact
from study.store.ledger import ATTEMPTS, Ledger
from study.store.listing import list_studies
from study.store.storage import find_study, open_storage
from study.trial import run_trial
from study.winner import stored_winners
from tests.support.sleeping import NAME, SETTINGS, Sleeper, begin, fill, plan_for, true_error


def test_racing_workers_create_the_tables_once_and_exactly_the_trials_asked_for(storage_url, tmp_path):
    def work(name):
        fill(begin(storage_url, Sleeper(tmp_path), 14)[0], name)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, "abcd"))
    trials = find_study(open_storage(storage_url)).trials
    assert [trial.number for trial in trials] == list(range(14))
    assert len({str(trial.params) for trial in trials}) == len(list(tmp_path.glob("*.began"))) == 14
    assert len({trial.user_attrs[records.SEED] for trial in trials}) == 14


def test_a_resumed_study_is_the_same_as_an_unbroken_one(tmp_path):
    whole, unbroken = begin(tmp_path / "a.db", Sleeper(tmp_path), 12)
    fill(whole)
    half, resumed = begin(tmp_path / "b.db", Sleeper(tmp_path), 7)
    fill(half)
    fill(replace(half, trials=12), "later")
    assert [(t.params, t.value, t.state) for t in resumed.trials] == [
        (t.params, t.value, t.state) for t in unbroken.trials
    ]


def test_the_value_is_the_log_of_the_error_and_bad_trials_are_pruned_in_the_last_phase(sqlite_url, tmp_path):
    plan, study = begin(sqlite_url, Sleeper(tmp_path), 16)
    fill(plan)
    for trial in study.get_trials(states=[TrialState.COMPLETE]):
        recipe = BUILT_IN["hybrid"].with_knobs({"model": "network"} | trial.params)
        assert trial.value == pytest.approx(math.log10(true_error(recipe, trial.user_attrs[records.SEED])))
        assert sorted(trial.intermediate_values) == list(range(1, records.STEPS + 1))
        assert read_artifact(plan.ledger, trial, records.RECIPE) == recipe.to_toml().encode()
    pruned = study.get_trials(states=[TrialState.PRUNED])
    shares = [phase.share for phase in BUILT_IN["hybrid"].phases]
    assert pruned and all(trial.last_step / records.STEPS > sum(shares[:-1]) / sum(shares) for trial in pruned)
    assert all(read_artifact(plan.ledger, trial, records.MODEL) for trial in pruned)


@pytest.mark.parametrize("error", [math.nan, math.inf, -math.inf])
def test_a_trial_that_diverges_after_a_good_start_counts_as_the_worst(sqlite_url, error):
    def diverge(recipe, seed, device, checkpoint):
        checkpoint(1, 1e-9)
        return Result(error, "diverged", curve=[(1, 1e-9), (2, error)])

    plan, study = begin(sqlite_url, diverge, 1)
    fill(plan)
    assert (study.trials[0].state, study.trials[0].value) == (TrialState.COMPLETE, math.log10(records.WORST_ERROR))
    with pytest.raises(InputError, match="has succeeded"):
        stored_winners(plan.ledger, study)


@pytest.mark.parametrize("successor_has_finished", [False, True])
def test_a_worker_that_wakes_after_it_was_given_up_stores_nothing(storage_url, tmp_path, successor_has_finished):
    def oversleep(recipe, seed, device, checkpoint):
        other.ledger.release(study._study_id, "sleeper", "silent")
        if successor_has_finished:
            run_trial(other, "successor", "cpu")
            checkpoint(records.STEPS + 1, 1e-12)
        else:
            other.ledger.claim(study._study_id, "successor", 1)
        return Result(1e-12, "converged")

    plan, study = begin(storage_url, oversleep, 1)
    other = plan_for(storage_url, Sleeper(tmp_path), 1)
    run_trial(plan, "sleeper", "cpu")
    (trial,) = study.trials
    assert trial.state == (TrialState.COMPLETE if successor_has_finished else TrialState.RUNNING)
    assert trial.user_attrs[records.WORKER] == "successor" and trial.user_attrs.get(records.ERROR, 1) > 1e-4


def test_calls_are_safe_to_repeat_and_attempts_are_bounded(storage_url):
    plan, study = begin(storage_url, None, 5)
    ledger, study_id = plan.ledger, study._study_id
    for attempt in range(ATTEMPTS):
        assert ledger.claim(study_id, f"w{attempt}", 5) == ledger.claim(study_id, f"w{attempt}", 5)
        assert [ledger.release(study_id, f"w{attempt}", "lost") for _ in range(2)] == [0, None]
    assert [trial.state for trial in study.trials] == [TrialState.FAIL]


def test_a_result_waits_for_a_database_that_went_down_as_the_trial_ended(postgres, postgres_url):
    def crash_the_server(recipe, seed, device, checkpoint):
        postgres.stop()
        threading.Timer(1, postgres.start).start()
        return Result(1e-3, "converged")

    plan, study = begin(postgres_url, crash_the_server, 1)
    fill(plan)
    time.sleep(0.3)
    assert study.best_value == -3


def test_a_connection_that_is_cut_in_the_middle_of_a_read_is_replaced(postgres, postgres_url, tmp_path):
    plan, study = begin(postgres_url, Sleeper(tmp_path), 1)
    fill(plan)
    cuts = []

    @sqlalchemy.event.listens_for(plan.ledger.engine, "before_cursor_execute")
    def cut_once(connection, cursor, statement, *_):
        if "FROM trials" in statement and not cuts:
            cuts.append(postgres.query(f"SELECT pg_terminate_backend({cursor.connection.get_backend_pid()}, 5000)"))

    assert plan.storage.get_all_trials(study._study_id) == study.trials and cuts


def test_an_outage_is_not_waited_for_without_end(postgres, postgres_url):
    plan, study = begin(postgres_url, None, 1)
    ledger = Ledger(plan.url, grace=5, outage=0.5)
    postgres.stop()
    try:
        with pytest.raises(DatabaseAway, match="out of reach") as caught:
            ledger.claim(study._study_id, "worker", 1)
    finally:
        postgres.start()
    assert postgres.password not in str(caught.value)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"fingerprint": "other"}, "another problem"),
        ({"space": SPACES["full"].as_json()}, "another space"),
        ({"budget": 2.0}, "budget 1.0, not 2.0"),
        ({"seed": 1}, "seed 0, not 1"),
    ],
)
def test_a_resume_with_other_settings_is_refused(sqlite_url, change, told):
    plan, study = begin(sqlite_url, None, 1)
    with pytest.raises(InputError, match=told):
        ensure_study(plan.ledger, NAME, replace(SETTINGS, **change))
    assert records.settings_of(study) == SETTINGS


def test_foreign_and_newer_studies_are_listed_but_not_resumed(sqlite_url):
    plan, study = begin(sqlite_url, None, 1)
    study.set_user_attr(records.SETTINGS, {"format": records.FORMAT + 1})
    optuna.create_study(storage=plan.ledger, study_name="theirs").optimize(lambda trial: 1, n_trials=2)
    with pytest.raises(InputError, match="Upgrade"):
        existing_study(plan.ledger, NAME, SETTINGS)
    with pytest.raises(InputError, match="another program"):
        existing_study(plan.ledger, "theirs", SETTINGS)
    assert [(line["name"], line["complete"]) for line in list_studies(plan.ledger)] == [(NAME, 0), ("theirs", 2)]


def test_a_long_history_is_thinned_but_keeps_the_ends_of_its_phases():
    steps = [Record(i, i, "adam" if i < 7001 else "lbfgs", 1 / (i + 1)) for i in range(20_000)]
    history = _thinned(History(steps, [Event(7001, "phase", {"method": "lbfgs"})]))
    assert len(history.records) <= MOST_RECORDS + 3
    assert {0, 7000, 7001, 19_999} <= {record.work for record in history.records}
    assert len(history.events) == 1
