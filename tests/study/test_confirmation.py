import shutil
from dataclasses import replace

import pytest

from study.confirmation import Confirmation
from study.report.formats import render
from study.report.summary import summarise
from study.store import records
from study.store.artifacts import read_artifact
from study.store.storage import find_study, open_storage
from study.trial import run_trial
from study.winner import stored_winners
from tests.support.sleeping import NAME, Sleeper, begin, fill, plan_for
from tests.support.studies import confirm


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("filled")
    plan, _ = begin(folder / "study.db", Sleeper(folder, prunable=False), 30)
    fill(plan)
    with plan.ledger.engine.connect() as connection:
        connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
    return folder / "study.db"


@pytest.fixture
def url(filled, tmp_path):
    return shutil.copy(filled, tmp_path)


def raced(url, *factors, doubts=None):
    """The best trials, after a race in which each rerun's error is a factor times the best trial's own."""
    study = find_study(open_storage(url))
    rivals = records.leading(study)[:3]
    table = {trial.number: row for trial, row in zip(rivals, factors, strict=True)}
    confirm(url, NAME, lambda trial, index: table[trial.number][index] * rivals[0].user_attrs["error"], doubts)
    return study, [trial.number for trial in rivals]


def test_a_steady_rival_beats_the_luckiest_trial_and_the_beaten_stop_early(url):
    study, (lucky, steady, poor) = raced(url, [1e-6, 50, 60, 70, 80], [3, 1, 2, 2, 2], [9, 8], doubts=[])
    assert [(each.number, len(each.errors)) for each in records.standings(study)] == [
        (steady, 5),
        (poor, 2),
        (lucky, 5),
    ]
    storage = open_storage(url)
    winner = stored_winners(storage, study)[""]
    assert winner.model == read_artifact(storage, study.trials[steady], records.MODEL)
    assert winner.facts["study"]["confirmed"] and len(study.trials) == 30
    told = render(summarise(study), "table")
    assert f"trial {steady}, confirmed: median error" in told and "its model  trusted" in told


def test_a_rival_comes_back_when_the_leader_stumbles(url):
    study, (_, second, _) = raced(url, [1, 1, 1, 500, 500], [2, 2, 2, 2, 2], [90, 90, 90, 90, 90])
    assert (records.standings(study)[0].number, len(records.standings(study)[0].errors)) == (second, 5)


@pytest.mark.parametrize(("reruns", "why"), [([9] * 5, "was luck"), ([1, 1, 1, 1, 50], "depends on the seed")])
def test_a_winner_that_its_reruns_do_not_bear_out_is_not_called_confirmed(url, reruns, why):
    study, (best, *_) = raced(url, reruns, [99] * 5, [99] * 5, doubts=["The residual is large."])
    summary, winner = summarise(study), stored_winners(open_storage(url), study)[""]
    for told in render(summary, "table"), winner.description:
        assert why in told and "confirmed" not in told
    assert "NOT trusted\n  The residual is large." in render(summary, "table")
    told = summary.as_json()
    assert (told["best"]["number"], told["best"]["confirmed"]["borne_out"], told["trusted"]) == (best, False, False)


def test_a_race_resumes_where_it_stopped_and_lapses_when_trials_are_added(url, tmp_path):
    storage, runs = open_storage(url), 0
    assert "not yet confirmed" in stored_winners(storage, find_study(storage))[""].description
    while waiting := Confirmation(storage, NAME).next_round():  # each as if in a search of its own
        Confirmation(storage, NAME).add(*waiting[-1], 0.1)
        runs += 1
    Confirmation(storage, NAME).conclude()
    assert runs == 15 and len(records.standings(find_study(storage))) == 3
    run_trial(replace(plan_for(url, Sleeper(tmp_path), 30), trials=31), "one more", "cpu")
    assert records.standings(find_study(storage)) == []
