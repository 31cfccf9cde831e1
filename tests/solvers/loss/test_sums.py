"""What rows promise, however many points each combines."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
import torch
from scipy.integrate import solve_ivp

from solvers.compute.work import Meter
from solvers.loss.batch import Batch
from solvers.loss.sampling import Sampler
from solvers.loss.terms import terms_of
from solvers.model.model import Model
from solvers.problem.integrals.history import reads_the_future
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.train import train
from solvers.verdict.verdict import judge
from tests.support.problems import fresh_loss
from tests.support.stating import HEAT, HOLED, state

PROBLEMS = {
    "one point": ("u_t = u_xx + u^2", HEAT, {}),
    "interface": ("u_t = dx(where(x < 0.4, 1, 3)*u_x)", HEAT, {}),
    "delay": ("u_t = u*(1 - u(t - 0.3))", "u = 0.1 at t = 0", {"axes": "t"}),
    "boundary value": ("u_t = u_xx + u_x(0, t)*u", HEAT, {}),
    "history": (
        "u_t = integral(exp(k*(s - t))*u(s)^2, s, 0, t)",
        "u = 1 at t = 0; u = 2 at t = 1",
        {"axes": "t", "infer": {"k": {"guess": 2}}},
    ),
    "mean in time": ("u_t = u_xx*(1 + mean(u^2))", HEAT, {}),
    "over a region": ("lap(u) = exp(u)/integral(exp(u))", "u = 0 on boundary", {"axes": "x y"} | HOLED),
    "in a condition": ("u_xx = u", "u = 0 at x = 0; integral(u) = 1", {"axes": "x"}),
}


def stated(name):
    equation, conditions, fields = PROBLEMS[name]
    return state(equation, conditions, **fields)


@pytest.mark.parametrize("name", PROBLEMS)
def test_residuals_gradient_and_jacobian_agree(name):
    loss, piece = fresh_loss(stated(name))
    weights, batch = piece.weights, loss.batch
    direction = 1e-6 * torch.tensor(np.random.default_rng(0).normal(size=len(weights)))
    residuals, jacobian = batch.linearise(weights, torch.full((len(weights), batch.size), torch.nan).double())
    ahead, here, behind = batch.residuals(torch.stack([weights + direction, weights, weights - direction]))
    value, gradient = batch.value_and_gradient(weights)
    torch.testing.assert_close(here, residuals)
    assert ((ahead - behind) / 2 - direction @ jacobian).norm() < 1e-6 * (direction @ jacobian).norm()
    torch.testing.assert_close(value, residuals @ residuals)
    torch.testing.assert_close(gradient, 2 * jacobian @ residuals)
    rows, row_weights = loss.balance(batch.rows[0])
    plain = Model((piece,)).residuals(rows.points)[:, 0]
    assert batch.by_term(residuals)[0] == pytest.approx(row_weights * plain, rel=1e-6, abs=1e-9)


SOLVED = {
    "Volterra": (
        "u_t + u = integral(exp(s - t)*u(s), s, 0, t)",
        "u = 1 at t = 0",
        "t",
        lambda t: np.exp(-t) * np.cosh(t),
    ),
    "Abel": ("u + integral(u(s)/sqrt(t - s), s, 0, t) = t + 4/3*t^1.5", "", "t", lambda t: t),
    "Fredholm with a kink": ("u + integral(abs(x - s)*u(s), s, 0, 1) = 1/3 + x/2 + x^3/3", "", "x", lambda x: x),
    "a total": ("u_xx = 2", "u = 0 at x = 0; integral(u) = 1/3", "x", lambda x: x**2),
}


@pytest.mark.parametrize("name", SOLVED)
def test_integral_equations_are_solved_and_judged(name):
    equation, conditions, axis, right = SOLVED[name]
    model = train(state(equation, conditions, axis), Recipe(width=8), Budget(work=0.5)).model
    points, verdict = np.linspace(0, 1, 50), judge(model)
    error = np.std(model.values(points[:, None])[:, 0] - right(points)) / np.std(right(points))
    assert verdict.trusted and error < min(1e-4, 10 * verdict.error_estimate + 1e-7)


def test_a_window_reads_the_windows_before_and_inherits_their_errors():
    problem = state("u_t = 3*u(t - 0.2) + integral(u(s), s, 0, t)", "u = 1 at t = 0", "t")
    _, first = fresh_loss(problem)
    first = replace(first, frame=replace(first.frame, box=((0, 0.5),)))
    second = replace(first, frame=replace(first.frame, box=((0.5, 1),), built_in=()))
    rows = terms_of(second.frame)[0].draw(Sampler(1, np.random.default_rng(0)), 40, first.field)
    batch = Batch(second.frame, second.network, [(rows, np.ones(40))], torch.float64, torch.device("cpu"), Meter())
    whole = Model((first, second)).residuals(rows.points)[:, 0]
    assert batch.residuals(second.weights).numpy() == pytest.approx(whole, abs=1e-4)
    inherited = rows.term.inherited(rows, second, lambda points, _: np.full((len(points), 1), 1e-3))
    # The rule suits the fields, so it finds only roughly where the error of the first window ends.
    assert inherited[:, 0] == pytest.approx(-1e-3 * (3 * (rows.points[:, 0] < 0.7) + 0.5), rel=0.03)


def test_a_delay_equation_is_marched_and_judged():
    problem = state("u_t = 1.8*u*(1 - u(t - 1))", "u = 0.1 at t = 0", "t", domain={"t": [0, 9]})
    model = train(problem, Recipe(width=10), Budget(work=2)).model
    steps = [lambda _: [0.1]]
    for start in range(9):
        growth = partial(lambda past, t, u: 1.8 * u * (1 - past(t - 1)[0]), steps[-1])
        steps.append(solve_ivp(growth, (start, start + 1), steps[-1](start), dense_output=True, rtol=1e-9).sol)
    times = np.arange(0.05, 9, 0.1)
    right = np.array([steps[int(t) + 1](t)[0] for t in times])
    error = np.sqrt(np.mean((model.values(times[:, None])[:, 0] - right) ** 2)) / right.std()
    assert model.windows > 1 and error < 1e-2
    assert error < 3 * judge(model).error_estimate + 1e-5


@pytest.mark.parametrize(("read", "future"), [("u(t/2)", False), ("u(1 - t)", True), ("mean(u)", True)])
def test_only_what_reads_the_past_alone_may_march(read, future):
    assert reads_the_future(state(f"u_t = -{read}", "u = 1 at t = 0", "t")) == future
