"""Small things get points, and the points weigh what they stand for."""

from dataclasses import replace

import numpy as np
import pytest

from solvers.loss.partition import Partition
from solvers.loss.sampling import Sampler, evened
from solvers.loss.terms import terms_of
from solvers.model.frame import Frame
from tests.support.stating import state

SQUARE = {"box": [[0, 1], [0, 1]]}


def rows_of(problem, count=1024, box=None):
    frame = Frame(problem, box or problem.box, (0.0,), (1.0,))
    sampler = Sampler(len(problem.axes), np.random.default_rng(0))
    return [term.draw(sampler, count) for term in terms_of(frame)]


@pytest.mark.parametrize("width", [1e-3, 1e-7])
@pytest.mark.parametrize("adapted", [False, True])
def test_the_weights_integrate_a_small_source_and_the_rest(width, adapted):
    problem = state(f"lap(u) = exp(-((x - 0.37)^2 + (y - 0.61)^2)/{width}^2)", "u = 0 on boundary", "x y")
    rows = rows_of(problem, 8192)[0]
    distances = np.hypot(*(rows.points - [0.37, 0.61]).T)
    if adapted:
        partition = Partition.of(evened(rows.term.frame, rows.points), rows.shares / (0.01 + distances))
        rows = rows.term.draw(Sampler(2, np.random.default_rng(1)), 8192, partition=partition)
        distances = np.hypot(*(rows.points - [0.37, 0.61]).T)
    assert rows.shares @ np.exp(-((distances / width) ** 2)) == pytest.approx(np.pi * width**2, rel=0.2)
    assert rows.shares @ (distances < 0.1) == pytest.approx(np.pi * 0.01, rel=0.25)
    assert np.histogram(distances, np.geomspace(width, 0.1, 8))[0].min() > 10


def test_a_flash_gets_points_in_its_own_window_alone():
    problem = state("u_t = u_xx + sech((t - 0.7)/1e-6)^2", "u = 0 at t = 0; u_x = 0 on boundary")
    for rows in rows_of(problem, box=((0, 1), (0.5, 1)))[:3]:
        assert np.sum(np.abs(rows.points[:, 1] - 0.7) < 2e-6) > 10
    assert all(rows.focused is None for rows in rows_of(problem, box=((0, 1), (0, 0.5))))


@pytest.mark.parametrize("radius", [1e-2, 1e-5])
def test_a_narrow_well_has_a_say_and_rings_of_points_round_it(radius):
    shapes = {"plate": SQUARE, "well": {"centre": [0.3, 0.4], "radius": radius}}
    inside, boundary = rows_of(state("lap(u) = 1", "u = 0 on boundary", "x y", shapes=shapes, region="plate - well"))
    on_well = np.hypot(*(boundary.points - [0.3, 0.4]).T) < 2 * radius
    assert on_well.sum() > 100 and boundary.shares[on_well].sum() == pytest.approx(0.1, rel=0.2)
    distances = np.hypot(*(inside.points - [0.3, 0.4]).T)
    assert np.histogram(distances, np.geomspace(radius, 0.1, 6))[0].min() > 3 and distances.min() > radius


TINY = {
    "on a side": ("x y", {"patch": {"box": [[0.4, 0.400005], [0, 0]]}}, None, 5e-6),
    "on a face": ("x y z", {"patch": {"centre": [0.4, 0.3, 0], "radius": 1e-4}}, None, np.pi * 1e-8),
    "on a circle": (
        "x y",
        {"disc": {"centre": [0.5, 0.5], "radius": 0.5}, "patch": {"centre": [0.8, 0.9], "radius": 1e-5}},
        "disc",
        2e-5,
    ),
}


@pytest.mark.parametrize("name", TINY)
def test_a_tiny_patch_is_a_place(name):
    axes, shapes, region, measure = TINY[name]
    fields = {"shapes": shapes} | ({"region": region} if region else {})
    problem = state("lap(u) = 0", "u = 0 on boundary; u = 1 on patch", axes, **fields)
    patch, rows = problem.conditions[-1].place, rows_of(problem, 64)[-1]
    assert patch.measure == pytest.approx(measure, rel=0.2)
    assert len(rows) > 16 and patch.covers(rows.points, rows.normals).all()
    assert np.ptp(rows.points, axis=0).max() < 1e-3


def test_a_tiny_gap_between_two_patches_keeps_the_wider_condition():
    shapes = {"left": {"box": [[0, 0.4], [0, 0]]}, "right": {"box": [[0.40001, 1], [0, 0]]}}
    problem = state("lap(u) = 0", "u = 0 on boundary; u = 1 on left; u = 2 on right", "x y", shapes=shapes)
    (gap,) = (rows for rows in rows_of(problem, 64) if rows.term.place.fixed == {1: 0})
    assert len(gap) > 16 and gap.points[:, 0] == pytest.approx(0.400005, abs=5.1e-6)


def test_an_interface_gets_points_where_a_small_source_touches_it():
    problem = state("lap(u) = where(0.37 < x < 0.3701 and 0.61 < y < 0.6101, 1e8, 0)", "u = 0 on boundary", "x y")
    for rows in (rows for rows in rows_of(problem, 128) if not rows.term.one_sided):
        assert rows.shares @ np.all(np.abs(rows.points - [0.37005, 0.61005]) < 5.1e-5, axis=1) > 1e-3


def test_a_parameter_that_spans_decades_is_sampled_by_its_logarithm():
    problem = state("u_x = -a*u", "u = 1 at x = 0", "x a", domain={"a": [1e-4, 1]})
    problem = replace(problem, axes=(problem.axes[0], replace(problem.axes[1], logarithmic=True)))
    rows = rows_of(problem)[0]
    partition = rows.term.partition(rows, rows.shares)
    for each in (rows, rows.term.draw(Sampler(2, np.random.default_rng(1)), 1024, partition=partition)):
        assert np.histogram(np.log10(each.points[:, 1]), 4, (-4, 0), weights=each.shares)[0] == pytest.approx(
            0.25, abs=0.05
        )


def test_ordinary_problems_have_no_focus():
    problem = state("u_t = u_xx + exp(-30*x^2)", "u = 0 on boundary; u = sin(9*pi*x) at t = 0")
    assert all(rows.focused is None for rows in rows_of(problem))
