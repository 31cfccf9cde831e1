"""Going on from a saved model."""

import numpy as np
import pytest

from solvers.errors import InputError
from solvers.model.model import Model
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train
from tests.support.problems import heat, stated

SMALL = Recipe(depth=2, width=10, points=200)


def fin(k=1.0, base=100.0, length=1.0, recipe=SMALL, work=0.4, start=None):
    """The error and the run."""
    problem = stated(f"u'' = {k**2}*u", [f"u = {base} at x = 0", f"u' = 0 at x = {length}"], {"x": [0, length]})
    run, x = train(problem, recipe, Budget(work=work), start=start), np.linspace(0, length, 50)[:, None]
    return np.abs(run.model.values(x) / base - np.cosh(k * (length - x)) / np.cosh(k * length)).max(), run


@pytest.fixture(scope="module")
def saved():
    error, run = fin()
    return error, Model.from_bytes(run.model.to_bytes())


@pytest.mark.parametrize("base", [100.0, 3e-5])
def test_the_same_problem_in_any_size_starts_as_good_as_it_ended(saved, base):
    assert fin(base=base, work=1e-3, start=saved[1])[0] < 3 * saved[0] < 1e-5


@pytest.mark.parametrize("change", [{"k": 1.3}, {"length": 1.2}])
def test_a_neighbouring_problem_is_solved_sooner_than_from_nothing(saved, change):
    assert fin(**change, work=0.03, start=saved[1])[0] < 0.1 * fin(**change, work=0.03)[0]


def test_a_network_that_does_not_fit_the_new_frame_is_imitated(saved):
    error, run = fin(recipe=SMALL.with_knobs({"conditions": "soft", "width": 6}), work=1e-3, start=saved[1])
    assert error < 1e-3 and run.model.parameters < saved[1].parameters


def test_marching_goes_on_from_where_it_was_stopped():
    problem = stated("u' = u", ["u = 1 at t = 0"], {"t": [0, 20]})
    first = train(problem, SMALL, Budget(work=6), watch=lambda _, model: model().windows == 2).model
    second = train(problem, SMALL, Budget(work=6, tol=1e-2), start=first).model
    assert first.coverage < 1 == second.coverage and second.pieces[0].box == first.pieces[0].box
    assert second.values(np.array([[20.0]]))[0, 0] == pytest.approx(np.exp(20), rel=1e-2)


def test_a_model_of_another_problem_is_refused(saved):
    with pytest.raises(InputError, match="has the axes x, and this problem has x, t"):
        train(heat(), SMALL, Budget(work=1), start=saved[1])
