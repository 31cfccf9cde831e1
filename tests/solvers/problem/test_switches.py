import tomllib

import numpy as np
import pytest

from solvers.problem.algebra.probe import evaluate, proportional
from solvers.problem.algebra.symbols import switch_symbol
from solvers.problem.describe import in_words
from solvers.problem.geometry.domain import spread
from solvers.problem.reading.schema import validate
from solvers.problem.reading.scope import Scope
from tests.support.stating import HEAT, state, text_of

LAYERS = "where(x < 0.5, 1, 3)"
INCLUSION = "where((x - 0.5)^2 + (y - 0.5)^2 < 0.04, 1, 3)"
RIM = "u = 0 on boundary"
STRESS = {"a": "k*(3*u_x + v_y)", "b": "k*(u_x + 3*v_y)", "s": "k*(u_y + v_x)"}


@pytest.mark.parametrize(
    ("equations", "conditions", "fields", "k", "continuous"),
    [
        ("u_t = dx(k*u_x)", HEAT, {}, LAYERS, ["u", "k*u_x"]),
        ("k*u_t + k*u*u_x + u_x^2 = dx(k*u_x)", HEAT, {}, LAYERS, ["u", "k*u_x"]),
        ("u_t = k*u_xx", HEAT, {}, LAYERS, ["u", "u_x"]),
        ("u_t = u_xx + k", HEAT, {}, LAYERS, ["u", "u_x"]),
        ("u_t = u_xx + dx(k)", HEAT, {}, LAYERS, ["u", "u_x + k"]),
        ("u_t + dx(k*u) = u_xx", HEAT, {}, LAYERS, ["u", "k*u - u_x"]),
        ("u_t + dx(k*u) = 0", "u = 1 at t = 0; u = 1 at x = 0", {}, LAYERS, ["k*u"]),
        ("u_tt = dx(k*u_x)", HEAT + "; u_t = 0 at t = 0", {}, "where(t < 0.5, 1, 3)", ["u", "u_t"]),
        ("dx(dx(k*u_xx)) = 1", RIM + "; u_x = 0 on boundary", {"axes": "x"}, LAYERS, ["u", "u_x", "k*u_xx", "k*u_xxx"]),
        ("div(k*grad(u)) = 1", RIM, {"axes": "x y"}, INCLUSION, ["u", "k*dn(u)"]),
        ("k*lap(u) = 1", RIM, {"axes": "x y"}, INCLUSION, ["u", "dn(u)"]),
        (
            "dx(a) + dy(s) = 0; dx(s) + dy(b) = 1",
            RIM + "; v = 0 on boundary",
            {"axes": "x y", "unknowns": "u v", "define": STRESS},
            INCLUSION,
            ["u", "v", "a*nx + s*ny", "s*nx + b*ny"],
        ),
    ],
)
def test_what_stands_under_a_derivative_is_continuous(equations, conditions, fields, k, continuous):
    define = {"k": k} | fields.get("define", {})
    problem = state(equations, conditions, **fields | {"define": define})
    (switch,) = problem.switches
    points, normals = switch.place.probe

    def on_both_sides(expression):
        return np.concatenate([evaluate(expression, points, normals, {switch_symbol(0): side}) for side in (0, 1)])

    def wanted(text):
        scopes = [
            Scope(validate(tomllib.loads(text_of(equations, **fields | {"define": define | {"k": k}})))) for k in (3, 1)
        ]
        return np.concatenate([evaluate(scope.expression(text), points, normals) for scope in scopes])

    found = [in_words(problem, quantity) for quantity in switch.continuous]
    assert len(found) == len(continuous), found
    for text in continuous:
        assert any(proportional(wanted(text), on_both_sides(quantity)) for quantity in switch.continuous), (text, found)


def test_a_curved_surface_is_sampled_all_round_with_normals_towards_the_positive_side():
    (switch,) = state("div(k*grad(u)) = 1", RIM, "x y", define={"k": INCLUSION}).switches
    points, normals = switch.place.locate(spread(1000, 2))
    assert len(points) > 990
    assert np.allclose(points, 0.5 - 0.2 * normals)
    assert np.histogram(np.arctan2(*normals.T), bins=12)[0].min() > 50


def test_one_surface_in_any_spelling_is_one_switch():
    problem = state("u_t = dx(where(x < 0.5, 1, 3)*u_x) + sign(2*x - 1) + abs(x^2 - 0.25)", HEAT)
    assert [switch.place.fixed for switch in problem.switches] == [{0: pytest.approx(0.5)}]


def test_tests_that_do_not_split_the_equations_are_no_switches():
    problem = state(
        "u_t = u_xx + abs(x) + where(t > 2, 5, 0) + max(u, 0)", "u = 0 on boundary; u = abs(x - 0.5) at t = 0"
    )
    assert problem.switches == ()
    assert in_words(problem, problem.equations[0].residual).count("where") == 1


def test_the_seam_of_a_periodic_axis_is_part_of_the_surface():
    (switch,) = state("u_t = dx(k*u_x)", "u = 0 at t = 0", periodic=["x"], define={"k": LAYERS}).switches
    points, normals = switch.place.locate(spread(100, 2))
    assert {(round(x, 9), n) for x, n in zip(points[:, 0], normals[:, 0], strict=True)} == {(0, 1), (0.5, -1)}
