"""Noise levels, outliers, forecasts and unknown fields."""

import numpy as np
import pandas as pd
import pytest

from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train
from solvers.verdict.verdict import judge
from tests.support.problems import stated

TIMES = np.linspace(0.02, 0.6, 40)
NOISE = np.random.default_rng(1).normal(size=len(TIMES))


def judged(equation, conditions, domain, columns, unknowns="u", work=2, **more):
    files = {"data.csv": pd.DataFrame(columns).to_csv(index=False)}
    problem = stated(equation, conditions, domain, unknowns, files, data="data.csv", **more)
    run = train(problem, Recipe(), Budget(work=work, tol=1e-5))
    return run.model, judge(run.model, 1, run.estimate)


def decay(values, **columns):
    infer = {"k": {"guess": 1.0, "positive": True}, "a": {"guess": 2.0}}
    return judged("u' = -k*u", ["u = a at t = 0"], {"t": [0, 1]}, {"t": TIMES, "u": values} | columns, infer=infer)


def test_covariance_and_the_band_of_a_forecast_are_those_of_weighted_least_squares():
    sigmas = np.resize([1e-3, 1e-2], len(TIMES))
    _, verdict = decay(np.exp(-3 * TIMES) + 0.8 * sigmas * NOISE, sigma=sigmas)
    jacobian = np.c_[-TIMES, np.ones(len(TIMES))] * (np.exp(-3 * TIMES) / sigmas)[:, None]
    covariance = np.linalg.inv(jacobian.T @ jacobian)
    np.testing.assert_allclose(pd.DataFrame(verdict.covariance), covariance, rtol=0.05)
    slopes = np.exp(-3) * np.array([-1, 1])
    assert verdict.estimate.band(np.array([[1.0]]))[0, 0] == pytest.approx((slopes @ covariance @ slopes) ** 0.5, 0.05)
    assert verdict.trusted and 0.3 < verdict.misfit["u"]["reduced_chi_square"] < 1


@pytest.mark.parametrize("size", [0.05, 999])
def test_lone_outliers_are_left_out_and_named(size):
    values = np.exp(-3 * TIMES) + 1e-3 * NOISE
    values[[3, 25]] += size
    model, verdict = decay(values)
    assert verdict.trusted and model.inferred["k"] == pytest.approx(3, abs=2 * verdict.standard_errors["k"])
    assert verdict.standard_errors["k"] < 0.005
    assert verdict.misfit["u"]["left_out"] == [3, 25] and "leaves them out" in " ".join(verdict.notes)


def test_a_miss_that_neighbours_share_is_not_left_out():
    values = np.exp(-3 * TIMES) + 1e-3 * NOISE
    values[20:24] += 0.1
    _, verdict = decay(values)
    assert not verdict.trusted and verdict.misfit["u"]["left_out"] == []


@pytest.mark.parametrize(("noise", "most"), [(1e-2, 0.15), (1e-6, 0.004)])
def test_an_unknown_source_is_as_smooth_as_the_noise_demands_and_its_band_covers_it(noise, most):
    x = np.linspace(0, 1, len(NOISE) + 2)[1:-1]
    columns = {"x": x, "u": np.sin(np.pi * x) + np.sin(2 * np.pi * x) / 3 + noise * NOISE}
    model, verdict = judged("-u_xx = f", ["u = 0 on boundary"], {"x": [0, 1]}, columns, "u f", work=3)
    right, points = np.pi**2 * (np.sin(np.pi * x) + 4 / 3 * np.sin(2 * np.pi * x)), x[:, None]
    misses, band = model.values(points)[:, 1] - right, verdict.estimate.band(points)[:, 1]
    assert np.sqrt(np.mean(misses**2)) < most * right.std() and np.median(band) < most * right.std()
    assert np.mean(np.abs(misses) < 2 * band) > 0.85
    assert verdict.trusted == (noise < 1e-3)
