"""Many axes, few axes and logarithmic axes; and a network that has to grow."""

import numpy as np
import pytest

from solvers.model.model import Model
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train
from tests.support.problems import fresh_loss, stated


def relative(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2)) / expected.std()


@pytest.mark.parametrize(("axes", "work", "limit"), [(["x", "y", "z"], 0.6, 1e-3), (10, 2, 1e-2)])
def test_poisson_in_three_and_in_ten_space_axes(axes, work, limit):
    axes = axes if isinstance(axes, list) else [f"x{index + 1}" for index in range(axes)]
    exact = f"sin(({' + '.join(axes)})/2)"
    problem = stated(f"lap(u) = -{len(axes)}/4*{exact}", [f"u = {exact} on boundary"], dict.fromkeys(axes, (0, 1)))
    model = train(problem, Recipe(depth=2, points=400), Budget(work=work)).model
    points = np.random.default_rng(0).random((300, len(axes)))
    assert relative(model.values(points)[:, 0], np.sin(points.sum(1) / 2)) < limit


def test_an_unknown_of_fewer_axes_is_exactly_constant_along_the_others():
    problem = stated(
        ["u_t = u_xx + a + 1", "a_t = -a"],
        ["u = x at t = 0", "u_x = 1 at x = 0", "u_x = 1 at x = 1", "a = 1 at t = 0"],
        {"x": [0, 1], "t": [0, 1]},
        "u a(t)",
    )
    model = Model.from_bytes(train(problem, Recipe(depth=2, points=200), Budget(work=0.5)).model.to_bytes())
    x, t = (points := np.random.default_rng(0).random((100, 2))).T
    assert relative(model.values(points), np.c_[x + t + 1 - np.exp(-t), np.exp(-t)]) < 1e-3
    assert not model.values(points, (1, 0))[:, 1].any()
    np.testing.assert_array_equal(model.values(points)[:, 1], model.values(points * [0, 1])[:, 1])


def decades():
    return stated("u_t = log(k) - u", ["u = 0 at t = 0"], {"t": [0, 1], "k": [1e-6, 1]})


def test_a_parameter_over_decades_is_as_right_at_its_low_end():
    model = Model.from_bytes(train(decades(), Recipe(depth=2, points=200), Budget(work=0.4)).model.to_bytes())
    k = np.geomspace(1e-6, 0.1, 6)
    np.testing.assert_allclose(model.values(np.c_[np.ones(6), k])[:, 0], np.log(k) * (1 - np.exp(-1)), rtol=1e-3)


def test_derivatives_along_a_logarithmic_axis_are_in_the_parameter_itself():
    model, points = Model((fresh_loss(decades())[1],)), np.array([[0.5, 1e-5], [0.9, 0.3]])
    for order in range(3):
        ahead, behind = (model.values(points * [1, 1 + step], (0, order)) for step in (1e-5, -1e-5))
        np.testing.assert_allclose(model.values(points, (0, order + 1)), (ahead - behind) / 2e-5 / points[:, 1:], 1e-5)


def test_growth_fires_where_a_network_is_too_small_and_helps():
    problem = stated("u'' = -36*sin(6*x)", ["u = sin(6*x) on boundary"], {"x": [0, 1]})
    recipes = [Recipe(width=2, depth=1, points=40, features="plain", grow=grow) for grow in (True, False)]
    grown, fixed = (train(problem, recipe, Budget(work=1)) for recipe in recipes)
    x = np.linspace(0, 1, 100)[:, None]
    assert [any(event.kind == "grow" for event in run.history.events) for run in (grown, fixed)] == [True, False]
    assert relative(grown.model.values(x), np.sin(6 * x)) < 0.1 * relative(fixed.model.values(x), np.sin(6 * x))
