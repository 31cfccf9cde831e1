"""Training on a pretend card: what would fail on a real one, and how often it would wait. Counts, not timings."""

from itertools import islice

import pytest
import torch

from solvers.phases.choice import phase_for
from solvers.phases.protocol import Stage
from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import BUILT_IN, PhaseSpec, Recipe
from solvers.training.train import train
from solvers.verdict.verdict import judge
from tests.support.pretend_card import CARD, PretendCard
from tests.support.problems import fresh_loss, heat

HYBRID = {"width": 6, "depth": 2, "points": 64, "warmup": 0, "patience": 1, "learning_rate": 1e-5}


@pytest.fixture
def card(monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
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
    ],
)
def test_training_and_the_verdict_keep_every_tensor_in_its_place(card, problem, recipe, work):
    run = train(load_problem(problem), recipe, Budget(work=work), device="cuda")
    assert {record.phase for record in run.history.records} >= {phase.method for phase in recipe.phases}
    assert run.model.device == "cuda" and judge(run.model, seconds=0.1).error_estimate > 0


@pytest.mark.parametrize(("method", "iterations", "most"), [("lbfgs", 100, 1.2), ("gauss-newton", 5, 8)])
def test_an_iteration_waits_for_the_card_only_so_often(card, method, iterations, most):
    loss, piece = fresh_loss(heat(), "cuda")
    before = card.waits
    list(islice(phase_for(PhaseSpec(method=method), Recipe()).steps(loss, piece.weights, Stage()), 5))
    assert 1 <= (card.waits - before) / iterations <= most
