"""Conditions are built in only where that is right, and rough initial data get features of their own."""

import numpy as np
import pytest

from solvers.model.lift import built_in_conditions
from solvers.model.singular.fronts import fronts_of
from solvers.problem.load import load_problem
from tests.support.problems import fresh_loss, heat


def built_in(problem):
    problem = load_problem(problem)
    return {problem.conditions[index].text for index in built_in_conditions(problem)}


def test_built_in_conditions_hold_for_random_weights():
    _, piece = fresh_loss(heat("1 + x^2", ["u = 1 + sin(t) at x = 0", "2*u = 4*exp(t) at x = 1"]))
    s = np.linspace(0, 1, 7)
    np.testing.assert_allclose(piece.values(np.c_[s, 0 * s])[0], 1 + s**2)
    np.testing.assert_allclose(piece.values(np.c_[0 * s, s])[0], 1 + np.sin(s))
    np.testing.assert_allclose(piece.values(np.c_[0 * s + 1, s])[0], 2 * np.exp(s))


def test_periodic_fields_are_periodic_for_random_weights():
    _, piece = fresh_loss("allen-cahn")
    left, right = piece.values(np.array([[-1, 0.4], [1, 0.4]]))[0]
    assert left == pytest.approx(right, abs=1e-12)


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (heat(), {"u = sin(pi*x) at t = 0", "u = 0 on boundary"}),
        (heat("abs(x - 0.5) - 0.5"), {"u = 0 on boundary"}),
        (heat("1"), set()),
        (heat("x", ["u_x = 0 on boundary"]), set()),
        (heat("cos(pi*x)", ["u_x = 0 on boundary"]), {"u = cos(pi*x) at t = 0"}),
        (heat("sin(2*pi*x)", [], periodic=["x"]), {"u = sin(2*pi*x) at t = 0"}),
        ("allen-cahn", set()),
        ("plate", set()),
    ],
)
def test_only_smooth_and_compatible_values_are_built_in(problem, expected):
    assert built_in(problem) == expected


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (heat(), set()),
        (heat("x"), {(1, "jump")}),
        (heat("x", ["u = 0 at x = 0", "u_x = 0 at x = 1"]), {(1, "kink")}),
        (heat("abs(x - 0.5) - 0.5"), {(0.5, "kink")}),
        (heat("where(abs(x - 0.5) < 0.25, 1, 0)"), {(0.25, "jump"), (0.75, "jump")}),
        (heat("x", [], periodic=["x"]), {(0, "jump")}),
        ("allen-cahn", {(-1, "kink")}),
    ],
)
def test_jumps_and_kinks_are_foreseen(problem, expected):
    assert {(front.position, front.kind) for front in fronts_of(load_problem(problem))} == expected
