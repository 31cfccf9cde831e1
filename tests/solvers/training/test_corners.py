"""Fields with an infinite gradient or a thin layer, for which nothing looks beforehand."""

import numpy as np
import pytest

import pinnsmith
from solvers.model.singular.wedges import Jump, Wedge
from solvers.network.jets import jets_for
from solvers.problem.geometry.domain import spread
from tests.support.problems import stated

SQUARE = {"x": [-1, 1], "y": [-1, 1]}
SHAPES = {
    "plate": {"box": [[-1, 1], [-1, 1]]},
    "notch": {"box": [[0, 1], [0, 1]]},
    "left": {"box": [[-1, 0], [-1, -1]]},
    "right": {"box": [[0, 1], [-1, -1]]},
}
HALF_HELD = ["u = 0 on right", "dn(u) = 0 on left", "u = g at x = -1", "u = g at x = 1", "u = g at y = 1"]


def plane(conditions, exact, **more):
    shapes = {name: shape for name, shape in SHAPES.items() if name in f"{more} {conditions}"}
    return stated("lap(u) = 0", conditions, SQUARE, shapes=shapes, define={"g": exact}, exact={"u": "g"}, **more)


CASES = {
    "inward corner": lambda: plane(
        ["u = g on boundary"], "(x^2 + y^2)^(1/3)*cos(2/3*atan2(x - y, -x - y))", region="plate - notch"
    ),
    "a held edge ends": lambda: plane(HALF_HELD, "(x^2 + (y + 1)^2)^0.25*sin(atan2(y + 1, x)/2)"),
    "a held value jumps": lambda: plane(["u = g on boundary", "u = 0 on right", "u = 1 on left"], "atan2(y + 1, x)/pi"),
    "boundary layer": lambda: stated(
        "1e-4*u'' = u'", ["u = x on boundary"], {"x": [0, 1]}, exact={"u": "exp(1e4*(x - 1))"}
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_field_is_solved_and_its_error_is_known(name):
    result = pinnsmith.solve(CASES[name](), budget=2, tol=2e-4, threads=1).result
    assert result["trusted"] and result["error"] < min(1e-3, 10 * result["error_estimate"])


@pytest.mark.parametrize("stored", [Wedge(0, -1.1, 0, -2, 2 / 3, 0.4), Jump(0, -1.1, 0, -2, 0, 1.5)])
def test_an_older_models_singular_function_has_the_derivatives_that_it_states(stored):
    problem, jets, step = plane(["u = g on boundary"], "x"), jets_for([(4, 0), (2, 2), (0, 4)]), 1e-6
    points = 2 * spread(500, 2) - 1
    for lower, axis in [((0, 0), 0), ((1, 0), 1), ((1, 2), 0), ((0, 3), 1)]:
        shift, higher = step * np.eye(2)[axis], tuple(np.add(lower, np.eye(2, dtype=int)[axis]))
        change = stored.jets(problem, points + shift, jets) - stored.jets(problem, points - shift, jets)
        slope = stored.jets(problem, points, jets)[jets.channel[higher]]
        np.testing.assert_allclose(slope, change[jets.channel[lower]] / (2 * step), rtol=1e-5, atol=1e-6)
