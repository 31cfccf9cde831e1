"""A wrong answer is never trusted, and a right one is."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import pinnsmith
from solvers.model.frame import Frame
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.network.mlp import Network
from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.reference import reference_for
from solvers.training.train import train
from solvers.verdict.fronts import unresolved_front
from solvers.verdict.verdict import judge
from tests.support.problems import heat, stated


@pytest.mark.parametrize("size", [1e-5, 1e-3, 0.1])
def test_the_estimate_finds_a_planted_error(size):
    problem = heat(exact={"u": "sin(pi*x)*exp(-0.1*pi^2*t)"})
    (piece,) = train(problem, Recipe(model="network"), Budget(work=1, tol=1e-6)).model.pieces
    weights = piece.weights.clone()
    weights[-1] += size
    model, reference = Model((replace(piece, weights=weights),)), reference_for(problem)
    error, verdict = reference.error(model.values(reference.samples.points)), judge(model)
    assert error / 1.5 < verdict.error_estimate < 3 * error
    assert verdict.trusted == (error < 0.01)


@pytest.mark.parametrize(
    "problem",
    [
        load_problem("epidemic"),
        stated("u_t + u*u_x = 0", ["u = 0.3 - sin(pi*x) at t = 0"], {"x": [-1, 1], "t": [0, 1]}, periodic=["x"]),
        stated("u_t + u*u_x = 0", ["u = -sin(pi*x) at t = 0", "u = 0 on boundary"], {"x": [-1, 1], "t": [0, 1]}),
        stated("u'' + pi^2*u = sin(2*pi*x)", ["u = 0 on boundary"], {"x": [0, 1]}),
        stated("u' = u^2", ["u = 1 at t = 0"], {"t": [0, 2]}),
    ],
    ids=[
        "growing mode in one window",
        "moving shock",
        "standing shock",
        "resonance",
        "blow-up",
    ],
)
def test_what_has_no_right_answer_within_reach_is_not_trusted(problem):
    assert not judge(train(problem, Recipe(march=False), Budget(work=1)).model).trusted


@pytest.mark.parametrize("model", ["cells", "network"])
@pytest.mark.parametrize("band", ["where(abs(x - 0.4) < 1e-4, 1e3, 0)", "4e3/sqrt(pi)*exp(-((x - 0.4)/5e-5)^2)"])
def test_a_thin_band_in_the_start_is_followed_or_the_answer_is_not_trusted(model, band):
    model = train(heat(f"sin(pi*x) + {band}"), Recipe(model=model), Budget(work=0.7, tol=1e-3)).model
    x, waves = np.linspace(0, 1, 50), np.pi * np.arange(1, 30)[:, None]
    right = ((0.4 * np.sin(0.4 * waves) + (waves == np.pi)) * np.sin(waves * x) * np.exp(-0.05 * waves**2)).sum(0)
    error = np.abs(model.values(np.c_[x, 0 * x + 0.5])[:, 0] - right).max()
    assert error < 3e-3 or not judge(model).trusted


@pytest.mark.parametrize("seed", range(2))
def test_a_failed_run_that_is_flat_against_its_scales_is_not_taken_for_a_constant(seed):
    problem = load_problem("epidemic")
    (piece,) = train(problem, Recipe(march=False), Budget(work=0.3), seed=seed).model.pieces
    # The same fields, in a frame whose scales are a thousand times too large.
    weights = piece.weights.clone()
    for part in piece.network.layers(weights)[-1]:
        part /= 1e3
    frame = replace(piece.frame, scales=tuple(1e3 * scale for scale in piece.frame.scales))
    assert judge(Model((Piece(frame, piece.network, weights),))).error_estimate > 0.1


def test_a_switch_that_flips_exactly_at_the_start_or_at_a_window_edge_is_solved_rightly():
    problem = stated("u' + u = sign(sin(pi*t))", ["u = 0 at t = 0"], {"t": [0, 2]})
    solution = pinnsmith.solve(problem, budget=3, tol=1e-4)
    top = 1 - np.exp(-1)
    np.testing.assert_allclose(solution(t=[0, 1, 2]), [0, top, (top + 1) / np.e - 1], atol=2e-4)
    assert solution.trusted


def test_a_spare_condition_identifies_an_eigenvalue():
    conditions = ["u = 0 on boundary", "u' = 1 at x = 0"]
    problem = stated("u'' + P*u = 0", conditions, {"x": [0, 1]}, infer={"P": {"guess": 8, "positive": True}})
    result = pinnsmith.solve(problem, budget=2, tol=1e-6).result
    assert result["trusted"] and result["inferred"]["P"] == pytest.approx(np.pi**2, rel=1e-5)


def test_a_front_too_thin_for_any_sample_is_found():
    problem = stated(
        "u_t + u*u_x = 0", ["u = where(x < 0.3, 1, 0) at t = 0", "u = 1 at x = -1"], {"x": [-1, 1], "t": [0, 1]}
    )
    # A step that stands still, where the shock should move.
    weights = torch.tensor([1e6, 0, -0.3e6, -0.5, 0.5], dtype=torch.float64)
    model = Model((Piece(Frame(problem, ((-1, 1), (0, 1)), (0.0,), (1.0,)), Network((2, 1, 1)), weights),))
    assert unresolved_front(model, np.array([0.5]))[0] == pytest.approx(0.3, abs=1e-4)


def decay(equation, infer, curve=lambda t: np.exp(-3 * t), seed=0):
    t = np.linspace(0.02, 1, 60)
    noisy = curve(t) + 0.003 * np.random.default_rng(seed).normal(size=len(t))
    files = {"data.csv": "t,u\n" + "\n".join(f"{a},{b}" for a, b in zip(t, noisy, strict=True))}
    infer = {name: {"guess": 1.0, "positive": True} for name in infer}
    problem = stated(equation, ["u = 1 at t = 0"], {"t": [0, 1]}, files=files, data="data.csv", infer=infer)
    return pinnsmith.solve(problem, budget=0.8).result


def test_an_inferred_constant_comes_with_the_standard_error_of_least_squares():
    result, t = decay("u' = -k*u", ["k"]), np.linspace(0.02, 1, 60)
    expected = 0.003 / np.linalg.norm(t * np.exp(-3 * t))
    assert result["trusted"] and result["inferred"]["k"] == pytest.approx(3, abs=3 * expected)
    assert result["standard_errors"]["k"] == pytest.approx(expected, rel=0.35)


def test_constants_that_the_data_cannot_tell_apart_are_named():
    result = decay("u' = -a*b*u", ["a", "b"])
    assert result["standard_errors"] == {"a": None, "b": None}
    assert "cannot identify a" in " ".join(result["reasons"])


def test_data_that_the_equation_cannot_follow_withdraw_trust():
    result = decay("u' = -k*u", ["k"], curve=lambda t: np.exp(-3 * t) + 0.02 * np.sin(12 * t))
    assert "noise does not explain" in " ".join(result["reasons"])


def test_a_known_error_withdraws_trust_and_leaves_the_estimate_alone():
    result = pinnsmith.solve(heat(exact={"u": "sin(pi*x)"}), budget=0.3).result
    assert result["error_estimate"] < 1e-3 and result["error"] > 0.1 and not result["trusted"]
