import math

import numpy as np
import pytest

from solvers.errors import InputError
from solvers.problem.geometry.domain import contains, spread
from solvers.problem.load import load_problem
from tests.support.stating import HOLED, state

ELL = {"polygon": [[0, 0], [0, 1], [0.5, 1], [0.5, 0.5], [1, 0.5], [1, 0]]}
SHAPES = {
    "ell": ELL,
    "square": {"box": [[0, 1], [0, 1]]},
    "corner": {"box": [[0.5, 1], [0.5, 1]]},
    "left": {"box": [[0, 0.5], [0, 1]]},
    "foot": {"box": [[0.5, 1], [0, 0.5]]},
    "disc": {"centre": [0, 0], "radius": 0.8},
}
SOLIDS = {"cube": {"box": [[0, 1]] * 3}, "ball": {"centre": [0.5] * 3, "radius": 0.3}}


def sample(place, axes=2, count=20_000):
    return place.locate(spread(count, axes))


@pytest.mark.parametrize(
    ("region", "volume", "outline"),
    [
        ("ell", 0.75, 4),
        ("square - corner", 0.75, 4),
        ("left + foot", 0.75, 4),
        ("disc & square", 0.16 * math.pi, 1.6 + 0.4 * math.pi),
        ("disc", 0.16 * math.pi, 1.6 + 0.4 * math.pi),
        ("cube - ball", 1 - 0.036 * math.pi, 6 + 0.36 * math.pi),
    ],
)
def test_volume_and_outward_normals_obey_the_divergence_theorem(region, volume, outline):
    axes, shapes = ("x y z", SOLIDS) if "cube" in region else ("x y", SHAPES)
    problem = state("lap(u) = 1", "u = 0 on boundary", axes, shapes=shapes, region=region)
    dimensions = len(problem.axes)
    assert len(sample(problem.interior, dimensions)[0]) / 20_000 == pytest.approx(volume, rel=0.01)
    points, normals = sample(problem.conditions[0].place, dimensions)
    assert np.mean(points * normals, axis=0) * outline == pytest.approx([volume] * dimensions, rel=0.02)
    assert contains(problem, points).all()
    assert not contains(problem, points + 1e-3 * normals).mean() > 0.01


def test_the_domain_is_closed_but_keeps_no_edge_that_was_cut_away():
    problem = state("lap(u) = 1", "u = 0 on boundary", "x y", shapes=SHAPES, region="square - corner")
    points = [[0, 0], [1, 0.5], [0.5, 0.5], [1 + 1e-8, 0], [1, 1], [1, 0.75], [1.001, 0], [np.nan, 0]]
    assert contains(problem, np.array(points)).tolist() == [True] * 4 + [False] * 4
    assert contains(load_problem("allen-cahn"), np.array([[7.0, 0.5], [0, 1.1]])).tolist() == [True, False]


def test_the_narrower_of_two_conditions_on_one_quantity_wins_in_either_order():
    for conditions in ("u = 0 on boundary; u = 1 at y = 1", "u = 1 at y = 1; u = 0 on boundary"):
        faces = {c.face: c.text for c in state("lap(u) = 0", conditions, "x y").conditions}
        assert faces == {(1, 1): "u = 1 at y = 1"} | dict.fromkeys([(0, 0), (0, 1), (1, 0)], "u = 0 on boundary")


@pytest.mark.parametrize("places", ["x = 0 and x = 1", "x = 0, x = 1", "x = 0 or x = 1", "x = 0 and at x = 1"])
def test_one_condition_may_have_several_places(places):
    problem = state("lap(u) = 0", f"u = 1 at {places}; u = 0 at y = 0 or y = 1", "x y")
    assert sorted((c.text[4], c.face) for c in problem.conditions) == [
        ("0", (1, 0)),
        ("0", (1, 1)),
        ("1", (0, 0)),
        ("1", (0, 1)),
    ]


def test_two_axes_joined_by_and_are_one_point_and_two_shapes_are_two_places():
    *_, pin = state("lap(u) = 0", "dn(u) = 0 on boundary; u = 0 at x = 0 and y = 1", "x y").conditions
    assert pin.place.fixed == {0: 0, 1: 1}
    plate, hole = (
        sample(c.place)[0] for c in state("lap(u) = 1", "u = 0 on plate and hole", "x y", **HOLED).conditions
    )
    assert np.allclose(np.abs(plate - 0.5).max(axis=1), 0.5) and np.allclose(np.hypot(*(hole - 0.5).T), 0.2)


def test_narrower_places_on_a_region():
    problem = state("lap(u) = 0", "u = 0 on boundary; u = 1 on plate; u = 2 at x = 0", "x y", **HOLED)
    rest, plate, edge = (sample(condition.place)[0] for condition in problem.conditions)
    assert np.allclose(np.hypot(*(rest - 0.5).T), 0.2)
    assert np.allclose(np.abs(plate - 0.5).max(axis=1), 0.5)
    assert np.mean(plate[:, 0] == 0) < 1e-3
    assert not edge[:, 0].any()


def test_a_robin_condition_replaces_an_insulated_wall():
    problem = state("lap(u) = 0", "dn(u) = 0 on boundary; -u_x = 2*(u - 1) at x = 1", "x y")
    assert [c.text for c in problem.conditions if c.face == (0, 1)] == ["-u_x = 2*(u - 1) at x = 1"]


@pytest.mark.parametrize(
    ("entry", "told"),
    [
        ({}, "either polygon, or box, or centre and radius"),
        ({"box": [[0, 1], [0, 1]], "radius": 1}, "either polygon"),
        ({"centre": [0, 0]}, "shapes.s.radius.*missing"),
        ({"Center": [0, 0], "radios": 1}, "Did you mean radius"),
        ({"poligon": [[0, 0], [0, 1], [1, 0]]}, "Did you mean polygon"),
    ],
)
def test_a_shape_of_no_kind_is_refused_with_its_cause(entry, told):
    with pytest.raises(InputError, match=told):
        state("lap(u) = 1", "u = 0 on boundary", "x y", shapes={"s": entry}, region="s")


def test_a_shape_outside_the_region_picks_a_part_of_the_boundary():
    shapes = {"inlet": {"box": [[0, 0], [0.2, 0.4]]}}
    problem = state("lap(u) = 0", "u = 0 on boundary; u = 1 on inlet", "x y", shapes=shapes)
    points, normals = sample(problem.conditions[-1].place)
    assert points.min(axis=0) == pytest.approx([0, 0.2], abs=1e-3)
    assert points.max(axis=0) == pytest.approx([0, 0.4], abs=1e-3)
    assert np.all(normals == [-1, 0])
    cut = problem.conditions[0]
    assert cut.face is None
    assert np.abs(sample(cut.place)[0][:, 1] - 0.3).min() >= 0.1


def test_a_coordinate_on_a_region_means_the_boundary_that_lies_there():
    problem = state("lap(u) = u", "dn(u) = 0 on boundary; dn(u) = 1 at x = 0.5", "x y", shapes=SHAPES, region="ell")
    points, normals = sample(problem.conditions[1].place)
    assert points[:, 1].min() >= 0.5
    assert np.all(normals == [1, 0])


def test_time_and_parameters_have_no_boundary_and_map_linearly():
    problem = state("u_t = k*lap(u)", "u = 0 on boundary; u = 0 at t = 0", "t x k y", domain={"k": [1, 3]}, **HOLED)
    assert problem.space == (1, 3)
    unit = spread(100, 4)
    points, normals = problem.conditions[0].place.locate(unit)
    assert np.allclose(points[:, [0, 2]], unit[:, [0, 2]] * [1, 2] + [0, 1])
    assert not normals[:, [0, 2]].any()
