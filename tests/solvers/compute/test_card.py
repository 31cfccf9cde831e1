"""Training on a pretend card: what would fail on a real one, and how often it would wait. Counts, not timings."""

import logging
from itertools import islice

import numpy as np
import pytest
import torch

from solvers.compute import device as devices
from solvers.compute import memory
from solvers.compute.graphs import Replay
from solvers.compute.work import Meter
from solvers.errors import InputError
from solvers.model.model import Model
from solvers.phases.choice import phase_for
from solvers.phases.protocol import Stage
from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import BUILT_IN, PhaseSpec, Recipe
from solvers.training.train import train
from solvers.training.trainer import Trainer
from solvers.verdict.verdict import judge
from tests.support.pretend_card import CARD, PretendCard
from tests.support.problems import fresh_loss, heat, stated

POINTS = np.random.default_rng(0).random((50, 2))
FAST, SLOW = (9, 0), (8, 9)
HYBRID = {"width": 6, "depth": 2, "points": 64, "warmup": 0, "patience": 1, "learning_rate": 1e-5}


@pytest.fixture
def card():
    with PretendCard() as card:
        yield card


def test_the_card_refuses_what_a_real_one_would(card):
    ones = torch.ones(3, device=CARD)
    for fault in (ones.numpy, lambda: ones + torch.ones(3)):
        with pytest.raises(RuntimeError, match="mixes"):
            fault()
    assert (2 * ones).cpu().numpy().sum() == 6 and card.waits == 1


@pytest.mark.parametrize(
    ("problem", "recipe", "work"),
    [
        ("ageing", Recipe(network="piratenet", activation="gelu"), 0.4),
        ("two-layers", BUILT_IN["lbfgs"].with_knobs(HYBRID | {"phases": ["adam", "rescue", "lbfgs", "broyden"]}), 1.2),
        *((name, Recipe(model="cells"), 0.15) for name in ("quench", "plate", "cavity", "two-layers", "ageing")),
    ],
)
def test_training_and_the_verdict_keep_every_tensor_in_its_place(card, problem, recipe, work):
    run = train(load_problem(problem), recipe, Budget(work=work), device="cuda")
    phases = {"cells"} if recipe.model == "cells" else {phase.method for phase in recipe.phases}
    assert {record.phase for record in run.history.records} >= phases
    assert run.model.device == "cuda" and judge(run.model, seconds=0.1).error_estimate > 0
    middle = np.mean(run.model.problem.box, axis=1)[None] * 1.01
    np.testing.assert_allclose(Model.from_bytes(run.model.to_bytes()).values(middle), run.model.values(middle))


@pytest.mark.parametrize(
    ("method", "iterations", "waits", "launches"),
    [("adam", 50, 0.2, 20), ("lbfgs", 100, 1, 70), ("gauss-newton", 5, 3, 500)],
)
def test_an_iteration_takes_few_waits_and_launches_and_is_the_cpus(card, method, iterations, waits, launches):
    ends = []
    for device in ("cpu", "cuda"):
        loss, piece = fresh_loss(heat(), device)
        card.waits = card.launches = 0
        *_, last = islice(phase_for(PhaseSpec(method=method), Recipe()).steps(loss, piece.weights, Stage()), 5)
        ends.append((last.loss, loss.meter.work))
    assert 0 < card.waits <= waits * iterations and card.launches <= launches * iterations
    assert ends[1] == pytest.approx(ends[0], rel=1e-3)


def test_a_graph_follows_its_argument_counts_its_work_and_leaves_earlier_results_alone(card):
    meter, ones = Meter(), torch.ones(3, device=CARD)

    def function(x):
        meter.add(1)
        return ((x + 1).square().neg().neg().neg(),)

    replay = Replay(meter)
    results = [replay(function, ones * n)[0] for n in range(4)]
    before = card.launches
    replay(function, ones)
    assert card.launches - before == 3 and meter.work == 5
    assert [each[0].item() for each in results] == [-1, -4, -9, -16]


@pytest.mark.parametrize(
    ("equations", "unknowns"),
    [(["u_t = u_xx + a", "a_t = -a"], "u a(t)"), (["u_t = dx(where(x < 0.5, 1, 3)*u_x) - integral(u^2)"], "u")],
)
def test_graphs_hold_fewer_axes_interfaces_and_integrals(card, equations, unknowns):
    conditions = ["u = x at t = 0", "u = x on boundary", *["a = 1 at t = 0"] * ("a" in unknowns)]
    loss, piece = fresh_loss(stated(equations, conditions, {"x": [0, 1], "t": [0, 1]}, unknowns), "cuda")
    for factor in (1, 0.9, 0.8):
        weights, before = factor * piece.weights, card.launches
        value, gradient = loss.batch.value_and_gradient(weights)
    assert card.launches - before == 4
    residuals, jacobian = loss.batch.linearise(weights)
    np.testing.assert_allclose(gradient.cpu(), (2 * jacobian @ residuals).cpu(), atol=1e-9 * value.item())


def test_what_needs_the_host_or_changes_by_itself_is_not_recorded(card):
    ones, factors = torch.ones(3, device=CARD), iter(range(1, 99))
    reading, changing = Replay(Meter()), Replay(Meter())
    assert [reading(lambda x: (x * x[0].item(),), ones * n)[0][0].item() for n in range(4)] == [0, 1, 4, 9]
    assert len({changing(lambda x: (x * next(factors),), ones)[0][0].item() for _ in range(4)}) == 4


@pytest.mark.parametrize(
    "recipe", [Recipe(model="cells"), Recipe(width=40, depth=3, points=3000, precision="float64", march=False)]
)
def test_a_budget_buys_the_same_training_on_a_card(card, recipe, monkeypatch):
    monkeypatch.setattr(memory, "_DENSE", memory._DENSE._replace(on_cpu=10 << 20))
    on_cpu, on_card = (train(heat(), recipe, Budget(work=0.3), device=device) for device in ("cpu", "cuda"))
    # Rounding differs, and with it the odd choice between two equal cells.
    steps = [[record.work for record in run.history.records] for run in (on_cpu, on_card)]
    assert steps[1][:3] == pytest.approx(steps[0][:3], rel=0.02) and abs(len(steps[1]) - len(steps[0])) < 2
    np.testing.assert_allclose(on_card.model.values(POINTS), on_cpu.model.values(POINTS), atol=1e-6)


@pytest.mark.parametrize(("size", "share"), [(4 << 30, 0.25), (24 << 30, 1.0)])
def test_a_steps_matrices_take_a_good_part_of_the_share_of_the_card(size, share):
    with PretendCard(size, share):
        rows = memory.most_rows(3000, torch.float64, CARD)
    assert 0.3 < 8 * 3000 * (rows + 2 * 3000) / (size * share) < 0.5


def test_a_step_that_runs_out_of_memory_is_taken_again_smaller():
    with PretendCard(memory=64 << 20) as card:
        trainer = Trainer(heat(), Recipe(points=3000), Budget(work=9), 0, CARD, None)
        with memory.memory_planned(as_on_cpu=False):
            window = trainer.window(trainer.start(8))
            card.largest, score, rows = 3 << 20, window.score, window.loss.batch.size
            assert trainer.fit(window, 4) and window.score < score and window.loss.batch.size < rows
            assert "memory" in [event.kind for event in trainer.history.events]
            card.largest = 0
            with pytest.raises(torch.OutOfMemoryError):
                trainer.fit(window, 1)


def test_cells_that_run_out_of_memory_keep_their_answer(card):
    def fill(*_):
        card.largest = 100_000

    run = train(load_problem("burgers"), Recipe(model="cells"), Budget(work=9), device="cuda", watch=fill)
    assert run.status == "stalled" and run.model.coverage == 1


def test_seconds_on_a_card_start_with_a_wider_network_unless_the_recipe_sets_one():
    def width(capability, budget, **knobs):
        with PretendCard(capability=capability):
            return Trainer(heat(), Recipe(**knobs), budget, 0, CARD, None).first_width

    seconds, usual = Budget(seconds=9), Recipe().width
    assert width(FAST, seconds) > width(SLOW, seconds) > usual
    assert width(FAST, Budget(work=9)) == width(FAST, seconds, grow=False) == usual
    assert width(FAST, seconds, width=5) == 5


def test_a_card_that_is_slow_in_float64_changes_to_it_later():
    def steps_in_float32(capability):
        with PretendCard(capability=capability):
            trainer = Trainer(heat(), Recipe(depth=2, points=100), Budget(seconds=999), 0, CARD, None)
            window = trainer.window(trainer.start(6))
            return next(n for n in range(99) if trainer.fit(window, 1) and window.loss.dtype == torch.float64)

    assert steps_in_float32(SLOW) > steps_in_float32(FAST)


def test_a_card_that_torch_cannot_use_gets_the_cpu_and_the_reason(card, monkeypatch, caplog):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available\nCUDA kernel errors might be reported later")

    monkeypatch.setattr(torch, "ones", no_kernel)
    with caplog.at_level(logging.WARNING):
        assert devices.choose_device("auto") == devices.CPU
    assert caplog.messages == [
        "The GPU cannot be used: CUDA error: no kernel image is available. Training uses the CPU."
    ]
    with pytest.raises(InputError, match="cuda was asked for, and cannot be used: CUDA error: no kernel"):
        devices.choose_device("cuda")
