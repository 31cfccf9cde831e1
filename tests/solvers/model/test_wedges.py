"""Inward corners, and places where a prescribed value ends or jumps, get the singular function of the field."""

import numpy as np
import pytest

import pinnsmith
from solvers.model.singular.wedges import jumps_of, wedges_of
from solvers.network.jets import jets_for
from solvers.problem.geometry.domain import domain_of, spread
from tests.support.problems import stated

SQUARE = {"x": [-1, 1], "y": [-1, 1]}
SHAPES = {
    "plate": {"box": [[-1, 1], [-1, 1]]},
    "notch": {"box": [[0, 1], [0, 1]]},
    "flue": {"box": [[-0.2, 0.2], [-0.3, 0.3]]},
    "bar": {"box": [[-1, 1], [-1, 0]]},
    "stem": {"box": [[-0.5, 0.5], [-0.5, 1]]},
    "arrow": {"polygon": [[-1, -1], [0, 0], [1, -1], [0, 1]]},
    "pipe": {"centre": [0, 0], "radius": 0.3},
    "left": {"box": [[-1, 0], [-1, -1]]},
    "right": {"box": [[0, 1], [-1, -1]]},
}
HELD = ["u = 0 on boundary"]
HALF_HELD = ["u = 0 on right", "dn(u) = 0 on left", "u = g at x = -1", "u = g at x = 1", "u = g at y = 1"]
ROOT = "(x^2 + (y + 1)^2)^0.25*sin(atan2(y + 1, x)/2)"


def plane(region=None, conditions=HELD, equation="lap(u) = 1", domain=SQUARE, **more):
    shapes = {name: shape for name, shape in SHAPES.items() if name in f"{region} {conditions}"}
    return stated(equation, conditions, domain, shapes=shapes, **({"region": region} if region else {}), **more)


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (plane(), []),
        (plane("plate - pipe"), []),
        (plane("plate - notch"), [(0, 0, 2 / 3)]),
        (plane("plate - notch", equation="u_xx + 4*u_yy = 1"), []),
        (
            plane("plate - notch", [*HELD, "u = 0 at t = 0"], "u_t = lap(u) + 1", {"t": [0, 1]} | SQUARE),
            [(0, 0, 2 / 3)],
        ),
        (plane("bar + stem"), [(-0.5, 0, 2 / 3), (0.5, 0, 2 / 3)]),
        (plane("arrow"), [(0, 0, 2 / 3)]),
        (plane("plate - flue"), [(x, y, 2 / 3) for x in (-0.2, 0.2) for y in (-0.3, 0.3)]),
        (plane(None, HALF_HELD, define={"g": ROOT}), [(0, -1, 1 / 2)]),
    ],
)
def test_singular_points_are_found_with_their_exponents(problem, expected):
    found = sorted(np.round([w.tip_x, w.tip_y, w.exponent], 9).tolist() for w in wedges_of(problem))
    np.testing.assert_allclose(found, expected, atol=1e-8)


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (plane(None, [*HELD, "u = cos(pi*x/2) at y = 1"]), []),
        (plane(None, ["u = 0.1 + 0.2 on boundary", "u = 0.3 at y = 1"]), []),
        (plane(None, [*HELD, "2*u = 1 + x at y = 1"]), [(1, 1, -2 / np.pi)]),
        (plane(None, [*HELD, "u = 3 on right"]), [(0, -1, -3 / np.pi), (1, -1, 6 / np.pi)]),
        (plane(None, [*HELD, "u = 1 at y = 1"], "div((1 + u)*grad(u)) = 0"), []),
        (plane(None, [*HELD, "u = a at y = 1"], domain=SQUARE | {"a": [1, 2]}), []),
    ],
)
def test_jumps_of_a_prescribed_value_are_found_with_their_sizes(problem, expected):
    found = sorted(np.round([jump.tip_x, jump.tip_y, jump.rise], 9).tolist() for jump in jumps_of(problem))
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_a_feature_has_the_derivatives_that_it_states_and_no_cut_inside_the_domain():
    problem, jets, step = plane("plate - flue", [*HELD, "u = 1 at y = 0.3"]), jets_for([(4, 0), (2, 2), (0, 4)]), 1e-6
    points = 2 * spread(500, 2) - 1
    points = points[domain_of(problem).inside(points / 1.1)]
    turn = np.linspace(0, 2 * np.pi, 2000)
    singular = wedges_of(problem) + jumps_of(problem)
    assert len(singular) == 6
    for wedge in singular:
        for lower, axis in [((0, 0), 0), ((1, 0), 1), ((1, 2), 0), ((0, 3), 1)]:
            shift, higher = step * np.eye(2)[axis], tuple(np.add(lower, np.eye(2, dtype=int)[axis]))
            change = wedge.jets(problem, points + shift, jets) - wedge.jets(problem, points - shift, jets)
            stated_slope = wedge.jets(problem, points, jets)[jets.channel[higher]]
            np.testing.assert_allclose(stated_slope, change[jets.channel[lower]] / (2 * step), rtol=1e-5, atol=1e-6)
        around = wedge.jets(problem, 0.4 * np.c_[np.cos(turn), np.sin(turn)], jets)[0]
        assert np.abs(np.diff(around)).max() < 0.02


@pytest.mark.parametrize(
    ("region", "conditions", "exact"),
    [
        ("plate - notch", ["u = g on boundary"], "(x^2 + y^2)^(1/3)*cos(2/3*atan2(x - y, -x - y))"),
        (None, HALF_HELD, ROOT),
        (None, ["u = g on boundary", "u = 0 on right", "u = 1 on left"], "atan2(y + 1, x)/pi"),
    ],
)
def test_a_field_with_an_infinite_gradient_is_solved_and_its_error_is_known(region, conditions, exact):
    problem = plane(region, conditions, "lap(u) = 0", define={"g": exact}, exact={"u": "g"})
    result = pinnsmith.solve(problem, budget=5, tol=2e-4, threads=1).result
    assert result["trusted"] and result["error"] < min(1e-3, 10 * result["error_estimate"])
