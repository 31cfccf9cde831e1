import numpy as np
import pytest

from solvers.problem.algebra.intervals import bounds
from solvers.problem.algebra.probe import evaluate
from solvers.problem.algebra.symbols import jets_in
from tests.support.stating import state

FORMULAS = [
    "sin(7*x)*cos(5*y) - tan(3*x*y)",
    "x^2 - y^3 + 1/(x - y) + (x - 0.1)^-2 + sqrt(x^2 + 1) + (2 + x)^y",
    "sech(9*x) + tanh(y) + sinh(x*y) + asinh(x) + atan(y) + erf(x) - erfc(3*y)",
    "asin(x/2) + acos(y/2) + atanh(x/2) + acosh(3 + y) + log(2 + x)*exp(-y^2)",
    "where(x < y or y > 0.5, abs(x), -3) + max(x, y^2, 0.2) + mod(5*x, 0.7) + sign(y) + where(abs(x) < 0.3, 1, 0)",
    "atan2(y, x)",
]


def given(formula):
    (expression,) = state(
        "u_x + u_y = 0", "u = 0 at x = -1; u = 0 at y = -1", "x y", exact={"u": formula}, domain=BOX
    ).exact
    return expression


BOX = {"x": [-1, 1], "y": [-1, 1]}


@pytest.mark.parametrize("formula", FORMULAS)
def test_bounds_hold_every_value_and_close_in_on_it(formula):
    expression, rng = given(formula), np.random.default_rng(0)
    low, high = np.sort(rng.uniform(-1, 1, (2, 400, 2)), axis=0)
    high = low + (high - low) * 10 ** rng.uniform(-2, 0, (400, 1))
    least, greatest = bounds(expression, low, high)
    for _ in range(20):
        values = evaluate(expression, rng.uniform(low, high))
        assert np.all((least <= values + 1e-9) & (values - 1e-9 <= greatest))
    for bound in bounds(expression, low, low + 1e-12):
        assert bound == pytest.approx(evaluate(expression, low), rel=1e-6, abs=1e-9)


def test_switches_follow_their_levels_and_other_symbols_are_given():
    problem = state("u_xx = where(x < 0.5, 1, 3)", "u = 0 on boundary", "x")
    residual, levels = problem.equations[0].residual, [switch.level for switch in problem.switches]
    low, high = np.array([[0.0], [0.4], [0.6]]), np.array([[0.4], [0.6], [1.0]])
    (curvature,) = jets_in(residual)
    assert np.array_equal(bounds(residual, low, high, {curvature: (0, 10)}, levels), [[-1, -3, -3], [9, 9, 7]])
    assert np.array_equal(bounds(residual, low, high, {curvature: 0.0}), [[-3] * 3, [-1] * 3])
    assert np.isinf(bounds(residual, low, high)).all()
