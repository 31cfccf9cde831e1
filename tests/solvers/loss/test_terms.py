"""What every kind of term promises, and what `Loss` promises of `score` and `redraw`."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from solvers.loss.sampling import Sampler
from solvers.loss.scaling import Balance
from solvers.loss.terms import Equation, Handover, Interface, Measurements, Term, terms_of
from solvers.model.frame import Frame
from solvers.problem.problem import Samples
from tests.support.problems import fresh_loss
from tests.support.stating import state

KINDS = [Equation, Term, Interface, Handover, Measurements]
MEASURED = Samples(np.linspace([0.1, 0.6], [0.9, 0.7], 4), np.arange(4.0)[:, None])


@pytest.fixture(scope="module")
def frame():
    problem = state("u_t = dx(where(x < 0.4, 1, 5)*u_x)", "u = 0 on boundary; u = sin(pi*x) at t = 0")
    return Frame(replace(problem, data=MEASURED), ((0, 1), (0.5, 0.75)), (0.0,), (1.0,))


def drawn(frame, kind):
    term = next(term for term in terms_of(frame) if type(term) is kind)
    return term.draw(Sampler(2, np.random.default_rng(0)), 50, lambda points, _: points[:, 0])


@pytest.mark.parametrize("kind", KINDS)
def test_rows_lie_on_the_place_in_the_window_and_share_out_one_mean(frame, kind):
    rows = drawn(frame, kind)
    assert len(rows) == (4 if rows.term.measured else 50)
    assert np.all((rows.points >= [0, 0.5]) & (rows.points <= [1, 0.75]))
    for axis, value in rows.term.place.fixed.items():
        assert rows.points[:, axis] == pytest.approx(value)
    assert rows.shares.sum() == pytest.approx(1)
    assert np.all(rows.term.masses(rows, np.arange(len(rows))) > 0)
    assert rows.term.count(1000, 1, 4) > 1


@pytest.mark.parametrize("kind", KINDS)
def test_weights_undo_the_unit_of_the_field(frame, kind):
    rows = drawn(frame, kind)
    _, weights = Balance(frame, ())(rows)
    assert Balance(replace(frame, scales=(1e3,)), ())(rows)[1] == pytest.approx(weights / 1e3)
    ratio = Balance(frame, (), ratio=4, data_weight=3)(rows)[1] / weights
    assert ratio == pytest.approx({Equation: 2, Measurements: 3}.get(kind, 1))


@pytest.mark.parametrize("kind", KINDS)
def test_only_an_interface_adds_up_two_sides(frame, kind):
    rows = drawn(frame, kind)
    factors, sides = zip(*rows.term.sides(rows), strict=True)
    assert factors == ((1,) if rows.term.one_sided else (1, -1))
    if kind is Interface:
        assert sides[0].all() and not sides[1].any()


def test_a_handover_meets_the_window_before_at_its_start(frame):
    rows = drawn(frame, Handover)
    assert np.all(rows.points[:, 1] == 0.5) and np.array_equal(rows.targets, rows.points[:, 0])


def test_measurements_weigh_the_inverse_of_their_stated_noise(frame):
    sigmas = np.array([[1.0], [2], [4], [1]])
    frame = replace(frame, problem=replace(frame.problem, data=replace(MEASURED, sigmas=sigmas)))
    rows, weights = Balance(frame, ())(drawn(frame, Measurements))
    assert rows.shares.sum() == pytest.approx(1)
    assert weights * sigmas[:, 0] == pytest.approx(weights[0])


def test_both_points_of_a_band_on_a_line_get_rows():
    loss, _ = fresh_loss(state("dx(where(abs(x - 0.5) < 0.1, 2, 1)*u_x) = 1", "u = 0 on boundary", "x"))
    for rows in (rows for rows in loss.batch.rows if not rows.term.one_sided):
        assert set(rows.points.round(9).ravel()) == {0.4, 0.6}


@pytest.mark.parametrize("name", ["burgers", "two-layers", "ageing"])
def test_scoring_keeps_the_points_and_redrawing_replaces_them(name):
    loss, piece = fresh_loss(name)
    batch, start = loss.batch, loss.meter.work
    first, second = loss.score(piece.weights), loss.score(piece.weights)
    assert loss.batch is batch and first != second and first == pytest.approx(second, rel=0.5)
    scoring = (loss.meter.work - start) / 2
    loss.redraw(piece.weights)
    reusing = loss.meter.work - start - 2 * scoring
    assert loss.batch is not batch and loss.batch.size == pytest.approx(batch.size, rel=0.1)
    loss.redraw(torch.zeros_like(piece.weights))
    assert loss.meter.work - start - 2 * scoring - reusing == pytest.approx(scoring + reusing, rel=0.1)
