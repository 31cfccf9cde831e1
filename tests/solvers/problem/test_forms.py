"""Short forms of the notation mean the same as the long ones that they stand for."""

import cmath

import numpy as np
import pytest

from solvers.errors import InputError
from solvers.problem.algebra.probe import evaluate, evaluate_in
from solvers.problem.algebra.symbols import jets_in, switch_symbol
from solvers.problem.describe import in_words
from solvers.problem.geometry.domain import spread
from solvers.problem.load import expression_of
from tests.support.stating import HEAT, HOLED, state

RIM = "u = 0 on boundary"
FLOW = "dot(U, grad(U)) + grad(p) = lap(U); div(U) = 0"
PLANAR = {"axes": "x y", "unknowns": "u v", "define": {"U": "[u, v]"}}
FLUID = PLANAR | {"unknowns": "u v p"}


def assert_same(short, long):
    points = spread(16, len(short.axes))
    for one, other in zip((*short.equations, *short.conditions), (*long.equations, *long.conditions), strict=True):
        assert evaluate(one.residual, points) == pytest.approx(evaluate(other.residual, points))
        assert one.place.fixed == other.place.fixed


@pytest.mark.parametrize("convection", ["dot(U, grad(U))", "(U·∇)U", "U·∇U", "div(outer(U, U)) - U*div(U)"])
def test_flow_in_vector_form(convection):
    short = state(
        f"U_t + {convection} + ∇p = ∇²U; ∇·U = 0",
        "U = 0 at t = 0; U = [y, 0] on boundary; p = 0 at x = 0, y = 0",
        **FLUID | {"axes": "x y t"},
    )
    long = state(
        "u_t + u*u_x + v*u_y + p_x = lap(u); v_t + u*v_x + v*v_y + p_y = lap(v); u_x + v_y = 0",
        "u = 0 at t = 0; v = 0 at t = 0; u = y on boundary; v = 0 on boundary; p = 0 at x = 0, y = 0",
        "x y t",
        "u v p",
    )
    assert_same(short, long)
    assert short.vectors == {"U": (0, 1)}


@pytest.mark.parametrize("stress", ["3*tr(e)*I + 2*e", "[[5*u_x + 3*v_y, u_y + v_x], [u_y + v_x, 3*u_x + 5*v_y]]"])
def test_elasticity_in_matrix_form(stress):
    define = {"U": ["u", "v"], "e": "sym(grad(U))", "sigma": stress}
    short = state("div(sigma) = [0, 1]", "dot(sigma, n) = 0 on boundary; U = 0 at x = 0", **PLANAR | {"define": define})
    long = state(
        "5*u_xx + 4*v_xy + u_yy = 0; 5*v_yy + 4*u_xy + v_xx = 1",
        "5*u_x + 3*v_y = 0 at x = 1; -u_y - v_x = 0 at y = 0; u_y + v_x = 0 at y = 1; u_y + v_x = 0 at x = 1; "
        "-3*u_x - 5*v_y = 0 at y = 0; 3*u_x + 5*v_y = 0 at y = 1; u = 0 at x = 0; v = 0 at x = 0",
        **PLANAR,
    )
    assert_same(short, long)


def test_vector_identities():
    problem = state("lap(u) = 1", RIM, "x y z", define={"A": "[x*y^2, z*sin(x), y*z^3]"})
    for text in (
        "norm(curl(curl(A)) - grad(div(A)) + lap(A))",
        "dot(A, cross(A, [1, 2, 3]))",
        "inner(grad(A), I) - div(A)",
        "det(outer(A, A) + I) - 1 - abs(A)^2",
    ):
        assert evaluate(expression_of(problem, text), spread(8, 3)) == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize("function", ["exp", "log", "sqrt", "sin", "cos", "tan", "sinh", "cosh", "tanh"])
def test_complex_functions(function):
    problem = state("E' = i*E", "E = 1 at x = 0", "x", "E", complex="E", constants={"c": "2 - i/2"})
    text = f"conj({function}(c*x - 1))/c^2 + 2^(i*x)*abs(c)"
    found = [evaluate(expression_of(problem, f"{part}({text})"), np.array([[0.3]]))[0] for part in ("re", "im")]
    c = 2 - 0.5j
    assert complex(*found) == pytest.approx(getattr(cmath, function)(c * 0.3 - 1).conjugate() / c**2 + 2**0.3j * abs(c))


def test_a_complex_unknown_is_two_real_ones():
    fields = {"periodic": ["x"], "unknowns": "h", "complex": ["h"], "exact": {"h": "exp(i*t)"}}
    short = state("i*h_t + h_xx + abs(h)^2*h = 0", "h = 1 + i*x at t = 0", **fields)
    equations = "-b_t + a_xx + (a^2 + b^2)*a = 0; a_t + b_xx + (a^2 + b^2)*b = 0"
    assert_same(short, state(equations, "a = 1 at t = 0; b = x at t = 0", unknowns="a b", periodic=["x"]))
    assert short.unknowns == ("re_h", "im_h")
    assert [in_words(short, form) for form in short.exact] == ["cos(t)", "sin(t)"]


def test_conditions_as_a_textbook_writes_them():
    assert_same(
        state("u_t = u_xx", "u(x, 0) = x; u(0, t) = 0; u_x(1, t) + u(1, t) = t"),
        state("u_t = u_xx", "u = x at t = 0; u = 0 at x = 0; u_x + u = t at x = 1"),
    )
    assert_same(
        state("u'' = -u", "u(0) = 1; u'(0) = 0", "t"), state("u'' = -u", "u = 1 at t = 0; u' = 0 at t = 0", "t")
    )


def held_at(problem, point, normal):
    at = (np.array([point], dtype=float), np.array([normal], dtype=float))
    return sorted(in_words(problem, c.residual) for c in problem.conditions if c.place.covers(*at)[0])


@pytest.mark.parametrize(
    ("equations", "conditions", "fields", "held"),
    [
        ("lap(u) = 1", RIM + "; dn(u) = 0 at x = 1", {"axes": "x y"}, ["u_x"]),
        ("lap(u) = 1", "dn(u) = 0 on boundary; u = 0 at x = 1", {"axes": "x y"} | HOLED, ["u"]),
        (
            "lap(u) = 1",
            RIM + "; u_x = 0 on pad",
            {"axes": "x y", "shapes": {"pad": {"box": [[1, 1], [0.4, 0.6]]}}},
            ["u_x"],
        ),
        (FLOW, "U = 0 on boundary; dn(U) = p*n at x = 1", FLUID, ["u_x - p", "v_x"]),
        (FLOW, "U = 0 on boundary; u_x = p at x = 1", FLUID, ["u_x - p", "v"]),
        (FLOW, "U = 0 on boundary; p = 0 at x = 1", FLUID, ["p", "v"]),
        ("lap(u) = v; lap(v) = 1", RIM + "; dn(u) = 0 on boundary; u_x = 1 at x = 1", PLANAR, ["u", "u_x - 1"]),
        ("lap(u) = k", RIM + "; u_x = 1 at x = 1", {"axes": "x y", "infer": {"k": 1}}, ["u", "u_x - 1"]),
    ],
)
def test_a_narrower_condition_replaces_a_wider_one_where_both_cannot_hold(equations, conditions, fields, held):
    problem = state(equations, conditions, **fields)
    assert held_at(problem, [1, 0.5], [1, 0]) == held
    assert len(held_at(problem, [0.5, 0], [0, -1])) == len(held) - ("infer" in fields)


@pytest.mark.parametrize(
    ("equation", "fields", "space"),
    [
        ("lap(u) = exp(-depth)", {"axes": "x depth"}, (0, 1)),
        ("lap(u) = height", {"axes": "x y height", "shapes": {"s": {"box": [[0, 1]] * 3}}, "region": "s"}, (0, 1, 2)),
        ("lap(u) = sin(s)", {"axes": "x s", "periodic": "s"}, (0, 1)),
        ("lap(u) = sin(s)", {"axes": "x s", "space": ["x", "s"]}, (0, 1)),
        ("lap(u) = sin(s)", {"axes": "x s", "space": ["x"]}, (0,)),
        ("lap(u) = q", {"axes": "x q"}, (0,)),
        ("lap(u) = exp(-(x - x0)^2/width)", {"axes": "x y x0", "domain": {"width": [1, 2]}}, (0, 1)),
        ("lap(u) = 1", {"axes": " ".join(f"x{n}" for n in range(1, 11))}, tuple(range(10))),
    ],
)
def test_the_roles_of_axes(equation, fields, space):
    assert state(equation, RIM, **fields).space == space


def test_only_a_parameter_over_decades_is_logarithmic():
    domain = {"x": [1e-3, 1], "t": [1e-3, 1], "a": [1e-6, 0.1], "b": [1, 50], "c": [0, 1e4]}
    problem = state("u_t = (a + b + c)*u_xx", RIM + "; u = 0 at t = 1e-3", domain=domain)
    assert [axis.name for axis in problem.axes if axis.logarithmic] == ["a"]


SHAPES = {
    "box": {"box": [[0.2, 0.6], [0, 0.3]]},
    "disc": {"centre": [0.5, 0.5], "radius": 0.01},
    "ell": {"polygon": [[0.1, 0.1], [0.9, 0.2], [0.9, 0.5], [0.5, 0.5], [0.5, 0.9], [0.1, 0.9]]},
}


@pytest.mark.parametrize(("name", "switches"), [("box", 3), ("disc", 1), ("ell", 6)])
def test_a_shapes_name_is_a_test(name, switches):
    problem = state("div(k*grad(u)) = 1", RIM, "x y", shapes=SHAPES, define={"k": f"where({name}, 5, 1)"})
    points = np.vstack([spread(3000, 2), 0.48 + 0.04 * spread(300, 2)])
    entry = next(iter(SHAPES[name].values()))
    if name == "ell":
        from matplotlib.path import Path

        inside = Path(entry).contains_points(points)
    else:
        inside = (
            np.hypot(*(points - 0.5).T) < 0.01
            if name == "disc"
            else (abs(points[:, 0] - 0.4) < 0.2) & (points[:, 1] < 0.3)
        )
    residual = problem.equations[0].residual
    assert np.array_equal(
        evaluate_in(problem, residual, points, given=dict.fromkeys(jets_in(residual), 1.0)), np.where(inside, 9, 1)
    )
    assert len(problem.switches) == switches


def test_stacked_materials_share_their_interfaces():
    shapes = {name: {"box": [[0, 1], [low, low + 0.3]]} for name, low in (("a", 0), ("b", 0.3))}
    problem = state("div(k*grad(u)) = 1", RIM, "x y", shapes=shapes, define={"k": "where(a, 1, where(b, 2, 3))"})
    assert [switch.place.fixed[1] for switch in problem.switches] == pytest.approx([0.3, 0.6])


@pytest.mark.parametrize(
    "law",
    [
        "where(u < 300, 1 + u/300, 2)",
        "where(1 < u < 2, u^2, where(u < 1.5, 1, 4))",
        "(u > 0)*u^2",
        "where(u^2 < 2, 1.4142, abs(u))",
    ],
)
def test_a_continuous_where_is_no_jump(law):
    assert state(f"u_t = dx({law}*u_x)", HEAT).switches == ()


@pytest.mark.parametrize(
    ("equation", "conditions", "axes", "jump"),
    [
        ("-2*u_xx = 3*delta(x - 0.5)", RIM, "x", -1.5),
        ("u_t = u_xx + (1 + x)*delta(1 - 2*x)", HEAT, "x t", -0.75),
        ("u' = -u + 4*delta(t - 0.5)", "u = 0 at t = 0", "t", 4),
        ("lap(u) = delta(x - 0.5)", RIM, "x y", 1),
    ],
)
def test_one_delta_is_a_jump_of_the_flux(equation, conditions, axes, jump):
    (switch,) = state(equation, conditions, axes).switches
    points, normals = switch.place.probe
    flux, left = switch.continuous[-1], int(normals[0, 0] < 0)
    (symbol,) = jets_in(flux)
    before, after = (
        evaluate(flux, points, normals, {switch_symbol(0): s, symbol: v}) for s, v in ((left, 1), (1 - left, 1 + jump))
    )
    assert after == pytest.approx(before)


def test_a_product_of_deltas_is_a_bell_with_the_same_strength():
    problem = state("lap(u) = 3*(delta(x - 0.3) + delta(x - 0.9))*delta(2*y - 1)", RIM, "x y")
    residual, line = problem.equations[0].residual, np.linspace(-0.02, 0.02, 81)
    points = np.stack(np.meshgrid(0.3 + line, 0.5 + line), axis=-1).reshape(-1, 2)
    source = -evaluate(residual, points, given=dict.fromkeys(jets_in(residual), 0.0))
    assert source.sum() * (line[1] - line[0]) ** 2 == pytest.approx(1.5)
    assert "bell" in problem.remarks[0]


@pytest.mark.parametrize(
    ("text", "read_as", "axes"),
    [
        ("u(0.5, 1) - u_x(0, t)", "u(0.5, 1) - u_x(0, t)", (1,)),
        ("-dn(u) at x = 0", "u_x(0, t)", (1,)),
        ("mean(u^2) at t = 1", "mean(u^2 over x at t = 1)", ()),
        ("max(max(u))", "max(max(u over x) over t)", ()),
        ("integral(u(1, t), t, 0, 1)", "integral((u(1, t))(x, s0), s0, 0, 1)", ()),
        ("integral(u) in part", "integral(u over x in its shape)", (1,)),
        ("flow/2 on boundary", "0.5*integral(u_x*nx over x on 2 pieces of the boundary)", (1,)),
    ],
)
def test_outputs(text, read_as, axes):
    fields = {"shapes": {"part": {"box": [[0, 0.5]]}}} if "part" in text else {}
    problem = state(
        "u_t = u_xx", HEAT, outputs={"q": text}, define={"flow": "integral(dn(u))"} if "flow" in text else {}, **fields
    )
    (output,) = problem.outputs
    assert (in_words(problem, output.expression), output.axes) == (read_as, axes)


@pytest.mark.parametrize(
    ("equations", "conditions", "fields"),
    [
        ("u = x + integral(x*s*u(s), s, 0, 1)", "", {"axes": "x"}),
        ("u' = -u(t - 0.2) + u'(t/2)/2", "u = 1 at t = 0", {"axes": "t"}),
        ("lap(u) = cos(pi*x)", "dn(u) = 0 on boundary; mean(u) = 0", {"axes": "x y"}),
        ("u'' = cos(pi*x)", "dn(u) = 0 on boundary; mean(u) = 0", {"axes": "x"}),
        ("u'' = 1", "u = 0 at x = 0; integral(u) = 1", {"axes": "x"}),
        ("u'' = k", RIM + "; integral(u) = 1", {"axes": "x", "infer": {"k": 1}}),
        ("u'' = u + x", "u(0) = u(1); u'(0) = u'(1)", {"axes": "x"}),
        (FLOW, "U = [y, 0] on boundary; mean(p) = 0", FLUID),
        (
            "u_t = u_xx; w_t = -u_x(1, t)",
            "u = 0 at t = 0; w = 1 at t = 0; u = 0 at x = 0; u = w at x = 1",
            {"unknowns": "u w(t)"},
        ),
        ("u_t = u_xx + q; mean(u) = t", HEAT, {"unknowns": "u q(t)"}),
        (
            "u_t = u_xx",
            "u = 0 at t = 0; u = 0 at x = 1; u_x = q at x = 0",
            {"unknowns": "u q(t)", "data": "d", "files": {"d": "x,t,u\n0.5,1,1"}},
        ),
        ("-u'' = E*u", RIM, {"axes": "x", "infer": {"E": {"eigenvalue": True, "modes": 3}}}),
        ("-lap(u) = E*u", "dn(u) = 0 on boundary", {"axes": "x y", "infer": {"E": {"eigenvalue": True}}}),
        ("lap(u) = 0", RIM + "; dn(u) = delta(x - 0.5) at y = 1", {"axes": "x y"}),
    ],
)
def test_nonlocal_problems_pass_without_doubt(equations, conditions, fields):
    assert state(equations, conditions, **fields).doubts == ()


@pytest.mark.parametrize(
    ("message", "equations", "conditions", "fields"),
    [
        ("direction in space or a parameter", "lap(u) = sin(pi*s)", RIM, {"axes": "x y s"}),
        ("direction in space or a parameter", "lap(u) = depth", RIM, {"axes": "x y depth"}),
        ("different books", "dot(2*grad(U), U) = lap(U)", "U = 0 on boundary", PLANAR),
        ("component or a derivative", "U_x = lap(U)", "U = 0 on boundary", PLANAR),
        ("joins a vector of 2 with a scalar", "lap(U) = 1", "U = 0 on boundary", PLANAR),
        ("complex = ", "u_t = i*u_xx", HEAT, {}),
        ("cannot be compared", "u_t = u_xx + max(u, 0)", HEAT, {"complex": "u"}),
        ("under a derivative", "u_t = dx(where(u < 300, u/300, 1.01)*u_x)", HEAT, {}),
        ("outside the domain, or at its edge", "u_t = u_xx + delta(x)", HEAT, {}),
        ("outside the domain, or at its edge", "lap(u) = delta(x - 0.5)*delta(y)", RIM, {"axes": "x y"}),
        ("different direction", "lap(u) = delta(x - 0.5)*delta(2*x - 1)", RIM, {"axes": "x y"}),
        ("only as a factor", "u_t = u_xx + exp(delta(x - 0.5))", HEAT, {}),
        ("with a star", "u' = u(1 - u)", "u = 1 at t = 0", {"axes": "t"}),
        ("outside the domain", "u' = u(t + 1)", "u = 1 at t = 0", {"axes": "t"}),
        ("outside the domain", "u_t = u_xx + integral(u, x, 0, 2)", HEAT, {}),
        ("under a derivative", "u_t = dx(u(1 - x, t))", HEAT, {}),
        (r"only in \[outputs\]", "u_t = u_xx + max(u)", HEAT, {}),
        ("cannot be inferred", "u' = u(t - k)", "u = 1 at t = 0; u = 2 at t = 1", {"axes": "t", "infer": {"k": 0.1}}),
        ("varies with x", "u_t = u_xx", HEAT, {"outputs": {"q": "u at t = 1"}}),
        ("outside the domain", "u_t = u_xx", HEAT, {"outputs": {"q": "u(2, 1)"}}),
        ("no outward normal", "u_t = u_xx", HEAT, {"outputs": {"q": "integral(dn(u))"}}),
        ("has a source", "-u'' = E*u + 1", RIM, {"axes": "x", "infer": {"E": {"eigenvalue": True}}}),
        ("only an eigenvalue", "-u'' = E*u", RIM, {"axes": "x", "infer": {"E": {"guess": 1, "modes": 2}}}),
        ("w is not an unknown", "u_t = u_xx", HEAT, {"guess": {"w": "x"}}),
        ("order of .domain", "u_t = u_xx", HEAT, {"unknowns": "u(t,x)"}),
    ],
)
def test_what_is_unclear_or_impossible_is_refused(message, equations, conditions, fields):
    with pytest.raises(InputError, match=message):
        state(equations, conditions, **fields)
