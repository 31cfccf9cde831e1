"""Problems with no solution, an unstable one, or one beyond a table are told from their sound neighbours."""

import pytest

import pinnsmith
from solvers.model.model import Model
from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train
from solvers.verdict.score import residual_score
from solvers.verdict.verdict import judge
from tests.support.problems import heat, stated

SQUARE = {"x": [0, 1], "y": [0, 1]}
SEALED = ["dn(u) = 0 on boundary", "u = 0 at x = 0.5, y = 0.5"]
DISC = {"region": "disc", "shapes": {"disc": {"centre": [0.5, 0.5], "radius": 0.5}}}


def solved(problem, model="auto", work=1.0, tol=1e-4):
    return train(problem, Recipe(model=model), Budget(work=work, tol=tol)).model


def stokes(excess):
    walls = ["v = 0 on boundary", "u = 0 at y = 0", "u = 0 at y = 1", "p = 0 at x = 0, y = 0"]
    flows = ["u = 6*y*(1 - y) at x = 0", f"u = {1 + excess}*pi/2*sin(pi*y) at x = 1"]
    return stated(["lap(u) = p_x", "lap(v) = p_y", "u_x + v_y = 0"], walls + flows, SQUARE, "u v p")


@pytest.mark.parametrize("excess", [0, 1e-4])
@pytest.mark.parametrize(
    "problem",
    [
        lambda excess: stated(f"lap(u) = cos(pi*x) + {excess}", SEALED, SQUARE),
        lambda excess: stated(f"lap(u) = sin(9*(x - 0.5)) + {excess}", SEALED, SQUARE, **DISC),
        lambda excess: stated(f"u_xx = sin(2*pi*x) + {excess}", ["u = 0 at x = 0"], {"x": [0, 1]}, periodic=["x"]),
        stokes,
    ],
    ids=["box", "disc", "ring", "flow"],
)
def test_sources_that_do_not_balance_are_named_as_having_no_solution(problem, excess):
    model = Model.from_bytes(solved(problem(excess), tol=1e-3).to_bytes())
    reasons = [reason.split(":")[0] for reason in judge(model).reasons]
    assert reasons == ["The problem has no solution"] * bool(excess)


def test_a_fast_flow_is_stable_and_a_straight_rod_above_its_load_is_not():
    assert solved(load_problem("channel"), "cells").stable is True
    rod = stated("a_ss + 4*sin(a) = -0.01*cos(a)", ["a = 0 at s = 0", "a_s = 0 at s = 1"], {"s": [0, 1]}, "a")
    assert solved(rod, "cells").stable is False


@pytest.mark.parametrize("model", ["cells", "network"])
@pytest.mark.parametrize(("source", "trusted"), [(1, True), (40, False)])
def test_an_answer_that_leaves_a_table_says_so(model, source, trusted):
    table = {"tables": {"k": "k.csv"}, "files": {"k.csv": "u,k\n0,1\n1,2\n"}}
    problem = stated(f"-k(u)*u_xx = {source}", ["u = 0 on boundary"], {"x": [0, 1]}, **table)
    result = pinnsmith.solve(problem, recipe={"model": model}, budget=1, tol=1e-3).result
    assert result["trusted"] == trusted
    assert ("the table k is read outside its range, 0 to 1" in " ".join(result["reasons"])) != trusted


def test_the_score_ranks_cells_by_their_error():
    problem = heat("sin(5*pi*x)")
    rough, fine = (solved(problem, "cells", tol=tol) for tol in (1e-1, 1e-7))
    assert residual_score(fine) < residual_score(rough) / 10
    layers = residual_score(solved(load_problem("two-layers"), "cells"))
    assert 0 < layers < 1e-3
