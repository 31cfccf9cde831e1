"""One contract for all phases, and what is particular to each."""

from itertools import islice

import numpy as np
import pytest
import torch

from solvers.compute import memory
from solvers.phases.broyden import update_inverse
from solvers.phases.choice import phase_for
from solvers.phases.gauss_newton import GaussNewton
from solvers.phases.lbfgs import Pairs
from solvers.phases.protocol import Stage
from solvers.progress import Budget
from solvers.recipe import BUILT_IN, PHASES, TORCH_OPTIMISERS, PhaseSpec, Recipe
from solvers.training.landscape import filter_normalised, landscape
from solvers.training.train import train
from tests.support.problems import CODE, fresh_loss, heat

SMALL = {"width": 8, "depth": 2, "points": 128}


METHODS = [*PHASES, "SGD", "torch.optim.LBFGS", "Muon", "own_code.py:SignDescent"]


def phase(method, **knobs):
    return phase_for(PhaseSpec(method=method), Recipe(**knobs).with_code(CODE))


def after_adam():
    loss, piece = fresh_loss(heat())
    *_, last = islice(phase("adam").steps(loss, piece.weights, Stage()), 5)
    return loss, last.weights, Stage(plateau=last.updates)


def value(loss, weights):
    return loss.batch.residuals(weights).square().sum().item()


@pytest.mark.parametrize("method", METHODS)
def test_a_phase_lowers_the_loss_counts_its_work_and_leaves_earlier_weights_alone(method):
    loss, weights, stage = after_adam()
    start, work = weights.clone(), loss.meter.work
    steps = [
        (step.weights, step.weights.clone())
        for step in islice(phase(method, learning_rate=1e-3).steps(loss, weights, stage), 3)
    ]
    assert loss.meter.work > work
    assert value(loss, steps[-1][0]) < value(loss, start)
    assert all(torch.equal(*pair) for pair in [(weights, start), *steps])


@pytest.mark.parametrize("sigma", [1e-4, 1e3, 1e30])
def test_the_rescue_never_returns_a_worse_point_and_leaves_numpys_generator_alone(sigma):
    loss, weights, stage = after_adam()
    before = np.random.get_state()[1].copy()
    losses = [value(loss, step.weights) for step in islice(phase("rescue", sigma=sigma).steps(loss, weights, stage), 5)]
    assert len(losses) == 5
    assert (np.diff([value(loss, weights), *losses]) <= 0).all()
    assert (np.random.get_state()[1] == before).all()


@pytest.mark.parametrize(("patience", "fires"), [(10, True), (10**6, False)])
def test_a_plateau_triggers_the_rescue_and_the_history_says_what_it_gained(patience, fires):
    recipe = BUILT_IN["hybrid"].with_knobs(SMALL | {"warmup": 50, "patience": patience, "learning_rate": 0.05})
    history = train(heat(), recipe, Budget(work=1)).history
    rescues = [event.details for event in history.events if event.kind == "rescue"]
    assert len(rescues) == fires
    assert all(each["loss_after"] <= each["loss_before"] and each["generations"] > 0 for each in rescues)
    assert list(dict.fromkeys(r.phase for r in history.records)) == ["adam", *["rescue"] * fires, "lbfgs"]


def test_broydens_update_keeps_the_secant_equation_symmetry_and_positivity():
    rng = np.random.default_rng(0)
    root = torch.tensor(rng.normal(size=(6, 6)))
    hessian, inverse, point = root @ root.T, torch.eye(6, dtype=torch.float64), torch.tensor(rng.normal(size=6))
    for _ in range(5):
        gradient = hessian @ point
        step = -0.3 * inverse @ gradient
        update_inverse(inverse, step, hessian @ step, gradient, 0.3)
        torch.testing.assert_close(inverse @ (hessian @ step), step)
        torch.testing.assert_close(inverse, inverse.T)
        assert torch.linalg.eigvalsh(inverse).min() > 0
        point = point + step


@pytest.mark.parametrize("count", [1, 3, 7])
def test_compact_lbfgs_equals_bfgs_on_the_pairs_that_it_keeps(count):
    rng = np.random.default_rng(0)
    root, steps, gradient = (torch.tensor(rng.normal(size=shape)) for shape in [(9, 9), (count, 9), 9])
    changes, pairs, identity = steps @ root @ root.T, Pairs(3, gradient), torch.eye(9, dtype=torch.float64)
    inverse = identity * (steps[-1] @ changes[-1]) / (changes[-1] @ changes[-1])
    for step, change in zip(steps, changes, strict=True):
        pairs.add(step, change)
    for step, change in zip(steps[-3:], changes[-3:], strict=True):
        turn = identity - step.outer(change) / (step @ change)
        inverse = turn @ inverse @ turn.T + step.outer(step) / (step @ change)
    torch.testing.assert_close(pairs.inverse_times(gradient), inverse @ gradient)


def test_a_network_too_large_for_a_dense_method_gets_one_that_fits(monkeypatch):
    monkeypatch.setattr(memory, "_DENSE", memory._DENSE._replace(on_cpu=100_000))
    loss, piece = fresh_loss(heat(), points=4000)
    step = next(GaussNewton().steps(loss, piece.weights, Stage()))
    assert 8 * loss.batch.size * len(piece.weights) <= 100_000 and step.redraw

    run = train(heat(), Recipe(grow=False).with_knobs({"polish": "broyden"}), Budget(work=0.2), device="cpu")
    assert any(event.kind == "fallback" for event in run.history.events)


def test_a_landscape_is_centred_on_the_stall_and_its_directions_are_filter_normalised():
    found = landscape(heat(), BUILT_IN["hybrid"].with_knobs(SMALL), Budget(work=0.5))
    np.testing.assert_allclose([found.adam_path[-1], found.rescue_path[0]], 0, atol=1e-12)
    assert found.rescued_loss <= found.stalled_loss == pytest.approx(found.loss[15, 15], rel=1e-3)
    assert len(found.rescue_path) > 1 and found.loss[15, 15] < np.median(found.loss)

    _, piece = fresh_loss(heat())
    direction = filter_normalised(torch.ones_like(piece.weights), piece.weights, piece.network)
    for layers in zip(piece.network.layers(direction), piece.network.layers(piece.weights), strict=True):
        torch.testing.assert_close(*(torch.hstack(layer).norm(dim=1) for layer in layers))


@pytest.mark.parametrize(
    ("schedule", "factors"),
    [
        ("constant", [1, 1, 1]),
        ("cosine", [1, 0.505, 0.01]),
        ("exponential", [1, 0.1, 0.01]),
        ("warmup-cosine", [0.01, 0.505, 0.01]),
    ],
)
def test_a_schedule_scales_the_steps_as_the_budget_passes(schedule, factors):
    loss, piece = fresh_loss(heat())
    spec = PhaseSpec(method="own_code.py:SignDescent", options={"schedule": schedule, "lr": 0.002})
    stage = Stage(progress=iter([0, 0.5, 1]).__next__)
    steps = phase_for(spec, Recipe().with_code(CODE)).steps(loss, piece.weights, stage)
    assert [step.updates[-1].abs().max() / 0.002 for step in islice(steps, 3)] == pytest.approx(factors)


def test_recipes_know_torchs_optimisers():
    own = {name for name, kind in vars(torch.optim).items() if isinstance(kind, type)}
    assert set(TORCH_OPTIMISERS) == own - {"Optimizer", "SparseAdam"}
