"""Bands, cliffs and two-level outcomes, and the trials that are spent on the intervals."""

from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import pytest
from optuna.distributions import FloatDistribution
from scipy.stats import multivariate_normal

from benchmarks.known_indices import KNOWN, SHARP, run_study
from study.importance.analysis import analyse
from study.importance.design import informative_params
from study.importance.regions import STEP_VARIANCE, Step
from study.importance.two_levels import Groups, upper_group
from tests.support.studies import foreign_study

RANGES = {
    "history": (5, 200),
    "patience": (10, 500),
    "population": (8, 64),
    "sigma": (1e-4, 0.1),
    "warmup": (50, 2000),
    "weight_ratio": (0.01, 100),
}


def test_a_band_is_seen_in_eighteen_real_trials():
    distributions = {name: FloatDistribution(*ends, log=True) for name, ends in RANGES.items()}
    trials = [
        optuna.trial.create_trial(value=row["value"], params=row[list(RANGES)].to_dict(), distributions=distributions)
        for _, row in pd.read_csv(Path(__file__).with_name("eighteen-trials.csv")).iterrows()
    ]
    leader, second, *_ = analyse(trials).importances
    assert leader.name == "weight_ratio" and leader.main.importance > 0.35 and second.main.importance < 0.05
    assert leader.main.low < 2 / 3 < leader.main.high


@pytest.mark.parametrize(("name", "trials"), [("band", 20), ("cliff", 20), ("two-level", 80)])
def test_a_jump_gets_its_known_share(name, trials):
    known = SHARP[name]
    leader = analyse(run_study(known, "random", False, 0, trials).trials).importances[0]
    assert leader.name == "x0" and leader.main.importance == pytest.approx(known.shares["x0"], abs=0.15)
    assert leader.main.low <= known.shares["x0"] <= leader.main.high


def test_two_levels_that_luck_decides_are_noise():
    analysis = analyse(run_study(SHARP["luck"], "random", False, 0, 60).trials)
    assert analysis.noise > 0.6 and all(each.main.low < 0.01 for each in analysis.importances)


def test_one_run_that_diverged_by_chance_lends_nothing_a_sure_share():
    study = foreign_study(lambda t: 0.01 * sum(t.suggest_float(x, 0, 1) for x in "abcd") + (t.number == 7), 24)
    assert all(each.main.low < 0.02 and each.main.importance < 0.15 for each in analyse(study.trials).importances)


def test_a_steps_gain_is_its_bayes_factor_at_the_best_scale():
    random = np.random.default_rng(0)
    values, root, inside = random.normal(size=9), random.normal(size=(9, 12)), np.arange(9) < 4

    def evidence(covariance):
        return multivariate_normal(cov=covariance * (values @ np.linalg.solve(covariance, values)) / 9).logpdf(values)

    plain = root @ root.T
    gain = Step(values, np.linalg.inv(plain)).gains(np.arange(9), np.c_[np.zeros(9), inside], [0], [1])
    assert gain[0] == pytest.approx(evidence(plain + STEP_VARIANCE * np.outer(inside, inside)) - evidence(plain))


def test_groups_are_weighed_by_their_counts():
    upper = upper_group(np.array([0, 0.1, 5, 5.1]))
    assert upper.tolist() == [False, False, True, True] and upper_group(np.arange(20.0)) is None
    gain = Groups(upper, np.empty((4, 0), int)).gains(np.arange(4), np.c_[np.zeros(4), upper], [0], [1])
    assert np.exp(gain[0]) == pytest.approx((3 / 8) ** 2 / (3 / 128))


def test_an_informative_trial_goes_where_the_crowd_has_not_been():
    distributions, random = dict.fromkeys("ab", FloatDistribution(0, 1)), np.random.default_rng(0)
    trials = [
        optuna.trial.create_trial(value=np.sin(9 * a) + b, params={"a": a, "b": b}, distributions=distributions)
        for a, b in random.random((25, 2)) * [0.35, 1]
    ]
    proposed = [informative_params(trials, distributions, seed)["a"] for seed in range(3)]
    assert min(proposed) > 0.5 and len(set(proposed)) > 1
    assert informative_params(trials[:5], distributions, 0) == {}


def test_no_trial_is_spent_on_intervals_that_are_narrow():
    trials = foreign_study(lambda t: 2 * t.suggest_float("a", 0, 1) + t.suggest_float("b", 0, 1), 40).trials
    assert informative_params(trials, trials[0].distributions, 0) == {}


def test_an_informative_trial_keeps_to_types_and_conditions():
    trials = run_study(KNOWN["mixed"], "random", False, 0, 16).trials
    distributions = {name: each for trial in trials for name, each in trial.distributions.items()}
    for seed in range(2):
        params = informative_params(trials, distributions, seed)
        optuna.trial.create_trial(value=0, params=params, distributions={name: distributions[name] for name in params})
        assert type(params["depth"]) is int and ("momentum" in params) == (params["method"] == "b")
