"""Going on from a saved model."""

from dataclasses import replace
from pathlib import Path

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


@pytest.mark.parametrize("first", ["network", "cells"])
@pytest.mark.parametrize("second", ["network", "cells", "auto"])
def test_either_kind_of_model_starts_either_kind_on_its_own_branch(first, second):
    def rod(**more):
        return stated("u'' + 4*sin(u) = 0.01*cos(u)", ["u = 0 at x = 0", "u' = 0 at x = 1"], {"x": [0, 1]}, **more)

    # From rest it bends the other way.
    budget = Budget(work=1, tol=1e-3)
    bent = train(rod(guess={"u": "2*sin(pi*x/2)"}), Recipe(model=first, restarts=False), budget).model
    model = train(rod(), Recipe(model=second), budget, start=Model.from_bytes(bent.to_bytes())).model
    assert bent.pieces[0].kind == first and second in ("auto", model.pieces[0].kind)
    assert model.values(np.array([[1.0]]))[0, 0] == pytest.approx(1.86, abs=0.02)


@pytest.mark.parametrize(("first", "second"), [("network", "cells"), ("cells", "network"), ("cells", "cells")])
def test_a_model_in_time_starts_the_other_kind_with_other_values(first, second):
    start = train(heat(), Recipe(model=first), Budget(work=0.2)).model
    model = train(heat("1.2*sin(pi*x)"), Recipe(model=second), Budget(work=0.4, tol=1e-4), start=start).model
    assert model.values(np.array([[0.5, 1]]))[0, 0] == pytest.approx(1.2 * np.exp(-0.1 * np.pi**2), rel=1e-3)


@pytest.mark.parametrize("name", ["wedge", "layers", "windows", "network", "ring", "table"])
def test_an_earlier_releases_model_is_a_start(name):
    directory = Path(__file__).parents[2] / "fixtures" / name
    start = Model.from_bytes((directory / "model.safetensors").read_bytes())
    model = train(replace(start.problem), Recipe(), Budget(work=1, tol=1e-3), start=start).model
    points = np.loadtxt(directory / "values.csv", delimiter=",", skiprows=1)[:, : len(start.problem.axes)]
    assert np.std(model.values(points) - start.values(points)) < 0.02 * np.std(start.values(points))


def test_a_model_of_another_problem_is_refused(saved):
    with pytest.raises(InputError, match="has the axes x, and this problem has x, t"):
        train(heat(), SMALL, Budget(work=1), start=saved[1])
