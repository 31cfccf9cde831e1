"""The points on faces and outlines, against geometry."""

import meshio
import numpy as np
import pytest

from solvers.cells.mesh.layout import first_layout
from solvers.cells.mesh.mesh import Mesh
from solvers.cells.mesh.outlines import Outlines
from solvers.cells.mesh.quadrature import stretches
from solvers.problem.load import load_problem
from solvers.problem.operator import patch_of
from tests.support.problems import stated

SQUARE = {"x": [0, 1], "y": [0, 1]}
ARROW = [[0, 0], [1, 0], [0.5, 0.25], [0.75, 1], [0, 0.5]]


def refined(problem, rounds):
    rng, axes = np.random.default_rng(0), len(problem.axes)
    layout = first_layout(problem, tuple(range(axes)), False)
    for _ in range(rounds):
        leaves = layout.tree.leaves[rng.random(len(layout.tree.leaves)) < 0.4]
        layout = layout.refined(leaves, rng.random((len(leaves), axes)) < 0.7)
    return layout


def volume_by_gauss(problem, rounds):
    """The flux of x^3 through the slanted walls, which gives the integral of 3x^2 where the others add nothing."""
    layout = refined(problem, rounds)
    mesh = Mesh(Outlines(problem), layout.tree, layout.tree.leaves, 9, list(layout.coupled))
    cloud = mesh.on(patch_of(problem.conditions[0]))
    cloud = cloud.take(np.abs(cloud.normals).max(axis=1) < 1 - 1e-12)
    size = layout.tree.size[layout.tree.locate(cloud.points)]
    areas = cloud.shares * size.prod(axis=1) * np.linalg.norm(cloud.normals / size, axis=1)
    return areas @ (cloud.normals[:, 0] * cloud.points[:, 0] ** 3)


@pytest.mark.parametrize("rounds", [0, 4])
@pytest.mark.parametrize(
    ("shape", "right"),
    [
        ({"centre": [0.5, 0.5], "radius": 0.4}, 3 * np.pi * 0.16 * (0.25 + 0.04)),
        (
            {"polygon": ARROW},
            sum(
                (b[1] - a[1]) * (a[0] + b[0]) * (a[0] ** 2 + b[0] ** 2) / 4
                for a, b in zip(ARROW, np.roll(ARROW, -1, 0), strict=True)
            ),
        ),
    ],
)
def test_an_outline_is_integrated_exactly_however_the_cells_cut_it(shape, right, rounds):
    problem = stated("lap(u) = 1", ["u = 0 on boundary"], SQUARE, region="s", shapes={"s": shape})
    assert volume_by_gauss(problem, rounds) == pytest.approx(right, rel=1e-4)


def test_so_is_a_surface_of_triangles(tmp_path):
    corners, faces = np.r_[np.zeros((1, 3)), np.eye(3)], [[0, 2, 1], [0, 1, 3], [0, 3, 2], [1, 2, 3]]
    meshio.write(tmp_path / "tip.stl", meshio.Mesh(corners, [("triangle", faces)]))
    problem = {"unknowns": "u", "equations": "lap(u) = 1", "conditions": "u = 0 on boundary", "region": "tip"}
    problem |= {"domain": SQUARE | {"z": [0, 1]}, "shapes": {"tip": {"mesh": str(tmp_path / "tip.stl")}}}
    assert volume_by_gauss(load_problem(problem), 2) == pytest.approx(3 / 60, rel=1e-4)


def test_a_face_that_a_wall_crosses_in_its_middle_is_no_boundary_there():
    shapes = {"s": {"polygon": [[0, 0], [1, 0], [0.5, 1], [0, 1]]}}
    problem = stated("lap(u) = 1", ["u = 0 on boundary"], SQUARE, region="s", shapes=shapes)
    for rounds in range(4):
        layout = refined(problem, rounds)
        cloud = Mesh(Outlines(problem), layout.tree, layout.tree.leaves, 11, [0, 1]).on(patch_of(problem.conditions[0]))
        level = np.abs(cloud.normals[:, 1]) == 1
        assert set(cloud.points[level, 1]) == {0, 1}


def test_stretches_end_where_the_label_changes():
    ends = np.array([0.3, 0.5, 2.0])
    lines, start, stop = stretches(lambda rows, at: np.where(at < 0.1, -1, at > ends[rows]), 3, 16)
    expected = [[0, 0.1, 0.3], [0, 0.3, 1], [1, 0.1, 0.5], [1, 0.5, 1], [2, 0.1, 1]]
    np.testing.assert_allclose(np.c_[lines, start, stop], expected, atol=1e-5)


def test_cells_fill_the_domain_and_follow_a_small_source_but_not_a_fast_wave():
    spot = stated("lap(u) = exp(-((x - 0.3)^2 + (y - 0.6)^2)/1e-6)", ["u = 0 on boundary"], SQUARE)
    tree = refined(spot, 2).tree
    assert tree.size[tree.leaves].prod(axis=1).sum() == pytest.approx(1)
    assert tree.size[tree.locate(np.array([[0.3, 0.6]]))].max() < 0.01
    driven = ["u = sinh(9*x)*sin(5*y)*cos(3*t) on boundary", "u = sinh(9*x)*sin(5*y) at t = 0"]
    wave = stated("u_t = lap(u)", driven, SQUARE | {"t": [0, 100]})
    assert len(first_layout(wave, (0, 1, 2), True).tree.leaves) < 300
