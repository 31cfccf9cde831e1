import math

import numpy as np
import optuna
import pytest

from benchmarks.known_indices import KNOWN, run_study
from study.importance.analysis import analyse
from study.importance.kernel import Data, Kernel
from study.importance.knobs import ABSENT, space_of
from study.importance.outcomes import outcomes_of
from study.importance.regions import Region
from tests.support.studies import foreign_study


def by_name(study, **options):
    return {each.name: each for each in analyse(study.trials, **options).importances}


def shares(study, **options):
    return {name: each.main.importance for name, each in by_name(study, **options).items()}


def unit(trial, name):
    return trial.suggest_float(name, 0, 1)


def test_ishigami_has_its_known_main_total_and_joint_effects():
    known = KNOWN["ishigami"]
    analysis = analyse(run_study(known, "random", False, seed=0).trials)
    found = {each.name: each for each in analysis.importances}
    for name, share in known.shares.items():
        assert found[name].main.importance == pytest.approx(share, abs=0.03)
    assert [found[f"x{i}"].total.importance for i in range(4)] == pytest.approx([0.558, 0.442, 0.244, 0], abs=0.03)
    pair, share = next(iter(analysis.pairs.items()))
    assert (pair, share.importance) == (("x0", "x2"), pytest.approx(0.244, abs=0.03))
    assert analysis.fit > 0.95
    assert found["x1"].tied_with == []
    assert "x4" in found["x3"].tied_with


@pytest.mark.parametrize(("sampler", "prune"), [("random", True), ("tpe", True)])
def test_mixed_knobs_are_shared_out_with_half_the_error_of_the_forest(sampler, prune):
    known = KNOWN["mixed"]
    found = by_name(run_study(known, sampler, prune, seed=1))
    ours = sum(abs(found[name].main.importance - share) for name, share in known.shares.items())
    theirs = sum(abs((found[name].forest or 0) - share) for name, share in known.shares.items())
    assert ours < min(0.2, theirs / 2)
    assert sum(found[name].main.low <= share <= found[name].main.high for name, share in known.shares.items()) >= 5


@pytest.mark.parametrize("trials", [12, 15, 18])
def test_a_total_effect_is_never_below_its_main_effect(trials):
    for each in by_name(foreign_study(KNOWN["ishigami"].objective, trials)).values():
        assert all(getattr(each.total, part) >= getattr(each.main, part) for part in ("low", "importance", "high"))


def test_log_scales_count_by_decades():
    def objective(trial):
        logs = math.log10(trial.suggest_float("rate", 1e-8, 1, log=True)) / 8
        return logs + unit(trial, "plain") + math.log10(trial.suggest_int("size", 100, 10**6, log=True)) / 4

    assert shares(foreign_study(objective, 50)) == pytest.approx(
        dict.fromkeys(["rate", "plain", "size"], 1 / 3), abs=0.03
    )


def test_a_knob_keeps_its_share_when_its_bad_region_is_pruned():
    def objective(trial):
        value = 10 * (unit(trial, "decisive") > 0.5) + unit(trial, "minor")
        trial.report(value + 1, 0)
        if value > 5:
            raise optuna.TrialPruned
        return value

    found = by_name(foreign_study(objective, 80))
    assert found["decisive"].main.importance > 0.85
    assert found["decisive"].forest < 0.1


def test_a_knob_that_only_slows_the_start_is_not_blamed_for_pruned_trials():
    def objective(trial):
        final = unit(trial, "decisive")
        early = 0.1 * final + 5 * unit(trial, "slow start")
        trial.report(early, 0)
        if trial.number > 20 and early > 2.5:
            raise optuna.TrialPruned
        return final

    found = shares(foreign_study(objective, 100))
    assert found["decisive"] > 0.85
    assert found["slow start"] < 0.05


@pytest.mark.parametrize("ending", ["infinite", "pruned without a value", "marked"])
@pytest.mark.parametrize("sign", [1, -1])
def test_trials_that_blow_up_count_as_the_worst(ending, sign):
    def objective(trial):
        value = unit(trial, "minor") ** 8
        if unit(trial, "step") < 0.5:
            return sign * value
        if ending == "pruned without a value":
            raise optuna.TrialPruned
        return sign * math.inf if ending == "infinite" else 0

    study = foreign_study(objective, 60, direction="minimize" if sign > 0 else "maximize")
    found = shares(study, maximise=sign < 0, diverged=lambda t: ending == "marked" and t.params["step"] >= 0.5)
    assert found["step"] > 0.6


def test_the_condition_of_a_knob_is_learned_also_when_nested():
    def objective(trial):
        if trial.suggest_categorical("method", ["a", "b", "c", None]) == "b" and trial.suggest_int("depth", 1, 4) > 2:
            return unit(trial, "inner")
        return 0

    space = space_of(foreign_study(objective, 80).trials)
    assert [knob.name for knob in space.knobs] == ["method", "depth", "inner"]
    method, depth, inner = space.spread(np.random.default_rng(0).random((500, 3))).T
    assert np.array_equal(depth != ABSENT, method == 1)
    assert np.array_equal(inner != ABSENT, depth >= 2)


def test_a_knob_added_later_and_a_widened_range_are_taken_in():
    study = foreign_study(lambda trial: trial.suggest_float("x", 0, 1), 30)
    study.optimize(lambda trial: trial.suggest_float("x", 0, 2) + 2 * (unit(trial, "late") - 0.5), n_trials=30)
    assert shares(study) == pytest.approx({"x": 0.5, "late": 0.5}, abs=0.05)


def test_noise_is_not_put_down_to_the_knobs():
    random = np.random.default_rng(0)
    analysis = analyse(foreign_study(lambda t: 0 * sum(unit(t, name) for name in "abc") + random.normal(), 100).trials)
    assert analysis.fit < 0.15
    assert analysis.noise > 0.7
    assert all(each.main.low == 0 and len(each.tied_with) == 2 for each in analysis.importances)


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (-1, 1e6)])
def test_the_objectives_unit_and_direction_change_nothing(scale, offset):
    def study(scale, offset):
        return foreign_study(lambda trial: scale * (2 * unit(trial, "a") + unit(trial, "b")) + offset, 30)

    assert shares(study(scale, offset), maximise=scale < 0) == pytest.approx(shares(study(1, 0)), abs=0.002)


@pytest.mark.parametrize(
    ("objective", "trials", "said"),
    [
        (lambda trial: unit(trial, "x"), 0, "Too few trials"),
        (lambda trial: unit(trial, "x"), 9, "Too few trials"),
        (lambda trial: sum(unit(trial, f"x{i}") for i in range(8)), 15, "it takes 16"),
        (lambda trial: 0 * unit(trial, "x") + 0.1, 20, "constant"),
        (lambda trial: math.inf + unit(trial, "x"), 20, "constant"),
        (lambda trial: trial.number + trial.suggest_int("x", 3, 3), 20, "no parameter varies"),
    ],
)
def test_where_nothing_can_be_said_it_says_why(objective, trials, said):
    analysis = analyse(foreign_study(objective, trials).trials)
    assert said in analysis.obstacle
    assert analysis.importances == []


def test_each_knobs_effect_follows_the_function():
    study = foreign_study(lambda t: 5 - 3 * unit(t, "a") ** 2 + unit(t, "b"), 40, direction="maximize")
    effect = analyse(study.trials, maximise=True).effects()[0]
    truth = 5.5 - 3 * np.array(effect.values) ** 2
    assert effect.knob.name == "a"
    assert effect.band[1] == pytest.approx(truth, abs=0.1)
    assert np.mean((effect.band[0] <= truth) & (truth <= effect.band[2])) > 0.8


def test_the_kernels_derivatives_match_finite_differences():
    trials = run_study(KNOWN["mixed"], "random", True, seed=0, trials=25).trials
    space = space_of(trials)
    data = Data(space.knobs, space.levels, outcomes_of(trials, 0, 1, lambda _: False))
    data = data.with_regions([Region({1: (20, 90)})])
    setting = np.random.default_rng(0).normal(-1, 0.3, 3 * len(data.knobs) + 3)
    for index, derivative in Kernel(data, setting).derivatives():
        up, down = (Kernel(data, setting + step * np.eye(len(setting))[index]) for step in (1e-5, -1e-5))
        assert derivative == pytest.approx((up.signal + up.errors - down.signal - down.errors) / 2e-5, abs=1e-6)
