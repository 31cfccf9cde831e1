"""Problems with several solutions: which one is taken, and what is told of the others."""

import numpy as np
import pytest

from solvers.model.model import Model
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train
from tests.support.problems import stated

LINE, MIDDLE, END = {"x": [0, 1]}, np.array([[0.5]]), np.array([[1.0]])
SMALL = Recipe(depth=2, width=10, points=200)


def solved(problem, tol=1e-3):
    return train(problem, SMALL, Budget(work=8, tol=tol)).model


def bratu(**more):
    return stated("u'' + exp(u) = 0", ["u = 0 on boundary"], LINE, **more)


def test_a_rod_past_its_buckling_load_bends_the_way_that_it_is_pushed():
    model = solved(stated("u'' + 4*sin(u) = 0.01*cos(u)", ["u = 0 at x = 0", "u' = 0 at x = 1"], LINE))
    assert model.values(END)[0, 0] == pytest.approx(-1.863, abs=2e-3) and model.stable
    assert sorted(other.stable for other in model.alternatives) == [False, True]
    assert Model.from_bytes(model.to_bytes()).alternatives == model.alternatives


def test_an_unstable_zero_gives_way_to_a_stable_state():
    model = solved(stated("0.06*u'' + u - u^3 = 0", ["u = 0 on boundary"], LINE))
    assert abs(model.values(MIDDLE)[0, 0]) > 0.7 and model.stable


@pytest.mark.parametrize(("more", "middle"), [({}, 0.140539), ({"guess": {"u": "3.5*sin(pi*x)"}}, 4.091467)])
def test_a_guess_chooses_even_an_unstable_branch_and_the_other_is_told(more, middle):
    model = solved(bratu(**more))
    assert model.values(MIDDLE)[0, 0] == pytest.approx(middle, rel=2e-3)
    assert [model.stable, *(other.stable for other in model.alternatives)] == [not more, bool(more)]


def test_a_unique_solution_costs_no_second_training():
    problem = stated("u'' - u^3 = -5", ["u = 0 on boundary"], LINE)
    looked, plain = (
        train(problem, SMALL.with_knobs({"restarts": on}), Budget(work=8, tol=1e-6)) for on in (True, False)
    )
    assert looked.model.alternatives == () and looked.work < plain.work + 0.3


@pytest.mark.parametrize(("volume", "others"), [("V", 1), ("30", 0)])
def test_rates_that_can_be_swapped_are_found_out_unless_the_measurements_decide(volume, others):
    times = np.array([0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8, 12, 16, 24])
    levels = 25 / 1.3 * (np.exp(-0.2 * times) - np.exp(-1.5 * times)) * np.random.default_rng(0).normal(1, 0.02, 12)
    guesses = {"ka": 0.9, "ke": 0.4} | ({"V": 10} if others else {})
    problem = stated(
        ["A' = -ka*A", f"C' = ka*A/{volume} - ke*C"],
        ["A = 500 at t = 0", "C = 0 at t = 0"],
        {"t": [0, 24]},
        "A C",
        data="C.csv",
        files={"C.csv": "t,C\n" + "".join(f"{t},{level}\n" for t, level in zip(times, levels, strict=True))},
        infer={name: {"guess": guess, "positive": True} for name, guess in guesses.items()},
    )
    model = train(problem, Recipe(points=300), Budget(work=3, tol=0.03)).model
    rates = sorted(each["ka"] for each in (model.inferred, *(other.constants for other in model.alternatives)))
    assert rates == pytest.approx([0.2, 1.5][1 - others :], rel=0.06)
