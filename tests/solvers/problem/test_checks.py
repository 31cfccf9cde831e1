from pathlib import Path

import pytest

from solvers.errors import InputError
from solvers.problem.load import load_problem
from tests.support.stating import HEAT, HOLED, state

FLOW = "u*u_x + v*u_y = -p_x + lap(u); u*v_x + v*v_y = -p_y + lap(v); u_x + v_y = 0"
UNSTEADY = "u_t + u*u_x + v*u_y = -p_x + lap(u); v_t + u*v_x + v*v_y = -p_y + lap(v); u_x + v_y = 0"
WALLS = "u = 0 on boundary; v = 0 on boundary; u = 1 at y = 1"
CHANNEL = "u = 1 at x = 0; u = 0 at y = 0; u = 0 at y = 1; v = 0 at x = 0; v = 0 at y = 0; v = 0 at y = 1"
EULER = "r_t + dx(r*u) = 0; u_t + u*u_x + p_x/r = 0; p_t + u*p_x + 1.4*p*u_x = 0"
RIM = "u = 0 on boundary"
PLATE = {"axes": "x y"} | HOLED
CANTILEVER = "u = 0 at x = 0; u_x = 0 at x = 0; u_xx = 0 at x = 1; u_xxx = 0 at x = 1"
GUESS = {"infer": {"k": {"guess": 1}}}
READINGS = {"data": "d.csv", "files": {"d.csv": "x,t,u\n0.5,0.5,1\n0.2,0.1,2\n"}}
PERIODIC = {"periodic": ["x"]}


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("no-conditions", "boundary at x = 0 needs 1 condition on u and has none"),
        ("no-velocity", "Give u_t at t = 0"),
        ("not-maths", "len is not a function"),
        ("off-domain", "x = 2 lies outside"),
        ("typo", "Did you mean sin"),
        ("undeclared", "D is not declared"),
    ],
)
def test_refused_files(name, message):
    with pytest.raises(InputError, match=f"{name}.toml.*{message}"):
        load_problem(Path(__file__).parent / "refused" / f"{name}.toml")


VALID = {
    "inflow only": ("u_t + u_x = 0", "u = x at t = 0; u = -t at x = 0", {}),
    "outflow at both ends": ("u_t + (x - 0.5)*u_x = 0", "u = x at t = 0", {}),
    "rarefaction": ("u_t + u*u_x = 0", "u = x - 0.5 at t = 0", {}),
    "before the shock": ("u_t + u*u_x = 0", "u = 0.1*sin(2*pi*x) at t = 0", PERIODIC),
    "rotation": ("u_t - y*u_x + x*u_y = 0", "u = x at t = 0; u = 0 at x = 1; u = 0 at y = 0", {"axes": "x y t"}),
    "steady transport": ("u_x + u_y = 0", "u = y at x = 0; u = -x at y = 0", {"axes": "x y"}),
    "axis of a cylinder": ("u_t = u_rr + u_r/r", "u = 1 - r^2 at t = 0; u = 0 at r = 1", {"axes": "r t"}),
    "the same, with symmetry": (
        "r*u_t = dr(r*u_r)",
        "u = 1 at t = 0; u = 1 at r = 1; u_r = 0 at r = 0",
        {"axes": "r t"},
    ),
    "polar": ("u_rr + u_r/r + u_θθ/r^2 = 0", "u = 1 at r = 1", {"axes": "r θ", "periodic": ["θ"]}),
    "a radius with its term": ("lap(u) + u_r/r = 0", "u = r on boundary", {"axes": "r z"}),
    "a radius with its weight": ("div(r*grad(u)) = 0", "u = r on boundary", {"axes": "r z"}),
    "open channel": (FLOW, CHANNEL + "; u_x = p at x = 1; v_x = 0 at x = 1", {"axes": "x y", "unknowns": "u v p"}),
    "pressure at the outlet": (FLOW, WALLS + "; p = 0 at x = 1", {"axes": "x y", "unknowns": "u v p"}),
    "a driven stream function": (
        "lap(s) = w; lap(w) = 1",
        "s = 0 on boundary; dn(s) = 0 on boundary; s_y = 1 at y = 1",
        {"axes": "x y", "unknowns": "s w"},
    ),
    "pasted": ("∂u/∂t = k∇²u", "u = x at t = 0; ∂u/∂n = 0 on boundary", {"constants": {"k": 1}}),
    "a bare guess": ("u_t = k*u_xx", "", {"infer": {"k": 2}} | READINGS),
    "Lane-Emden": ("u'' + 2/x*u' + u^3 = 0", "u = 1 at x = 0; u' = 0 at x = 0", {"axes": "x"}),
    "Black-Scholes": ("u_t + x^2*u_xx + x*u_x = u", "u = max(x - 0.5, 0) at t = 1; u_x = 1 at x = 1", {}),
    "Blasius": ("u''' + u*u''/2 = 0", "u = 0 at x = 0; u' = 0 at x = 0; u' = 1 at x = 1", {"axes": "x"}),
    "three points": ("u''' = 1", "u = 0 at x = 0; u = 1 at x = 0.5; u = 0 at x = 1", {"axes": "x"}),
    "two ends of time": ("u' = v; v' = -u", "u = 0 at t = 0; u = 1 at t = 1", {"axes": "t", "unknowns": "u v"}),
    "a fast reaction": (
        "u' = 1e14*(v - u); v' = 1e14*(u - v)",
        "u = 1 at t = 0; v = 0 at t = 0",
        {"axes": "t", "unknowns": "u v"},
    ),
    "algebraic part": ("u' = v; v^3 + u = 1", "u = 0 at t = 0", {"axes": "t", "unknowns": "u v"}),
    "no derivative": ("u^3 + u = x", "", {"axes": "x"}),
    "pinned Neumann": ("u'' = cos(pi*x)", "dn(u) = 0 on boundary; u = 0 at x = 0.5", {"axes": "x"}),
    "pinned Neumann in 2D": ("lap(u) = cos(pi*x)", "dn(u) = 0 on boundary; u = 0 at x = 0, y = 0", {"axes": "x y"}),
    "insulated": ("u_t = u_xx", "dn(u) = 0 on boundary; u = x at t = 0", {}),
    "time-periodic": ("u_t = u_xx", "u = sin(2*pi*t) on boundary", {"periodic": ["t"]}),
    "time under another name": (
        "u_yy = u_xx",
        "u = 0 at x = 0; u = 0 at x = 1; u = 0 at y = 0; u_y = x at y = 0",
        {"axes": "x y"},
    ),
    "KdV": ("u_t + u*u_x + u_xxx = 0", HEAT + "; u_x = 0 at x = 1", {}),
    "BBM": ("u_t + u*u_x = u_xxt", HEAT, {}),
    "Kuramoto-Sivashinsky": ("u_t + u*u_x + u_xx + u_xxxx = 0", "u = sin(2*pi*x) at t = 0", PERIODIC),
    "cantilever": (
        "u_xxxx = 1",
        "u = 0 at x = 0; u_x = 0 at x = 0; u_xx = 0 at x = 1; u_xxx = 0 at x = 1",
        {"axes": "x"},
    ),
    "clamped plate": ("lap(lap(u)) = 1", "u = 0 on boundary; dn(u) = 0 on boundary", {"axes": "x y"} | HOLED),
    "cavity": (FLOW, WALLS + "; p = 0 at x = 0, y = 0", {"axes": "x y", "unknowns": "u v p"}),
    "starting cavity": (
        UNSTEADY,
        WALLS + "; p = 0 at x = 0, y = 0; u = 0 at t = 0; v = 0 at t = 0",
        {"axes": "x y t", "unknowns": "u v p"},
    ),
    "vorticity": (
        "lap(s) = w; lap(w) = 1",
        "s = 0 on boundary; dn(s) = 0 on boundary",
        {"axes": "x y", "unknowns": "s w"},
    ),
    "mixed form": ("a = u_x; b = u_y; a_x + b_y = 1", "u = 0 on boundary", {"axes": "x y", "unknowns": "u a b"}),
    "acoustics": ("u_t + p_x = 0; p_t + u_x = 0", HEAT + "; p = 0 at t = 0", {"unknowns": "u p"}),
    "gas between walls": (EULER, HEAT + "; p = 1 at t = 0; r = 1 at t = 0", {"unknowns": "r u p"}),
    "data for conditions": ("u_t = k*u_xx", "", GUESS | READINGS),
    "data for an equation": ("u_t = u_xx + f", HEAT, {"unknowns": "u f"} | READINGS),
    "eigenvalue": ("u'' + k*u = 0", "u = 0 on boundary; u' = 1 at x = 0", {"axes": "x"} | GUESS),
    "removable pole": ("u_t = u_xx + sin(x - 0.5)/(x - 0.5)", HEAT, {}),
    "guarded root": ("u_t = u_xx + where(x > 0.5, sqrt(x - 0.5)*u, 0)", HEAT, {}),
    "a narrow bell": ("u_t = u_xx + exp(-((x - 0.3)/0.002)^2)", HEAT, {}),
    "a lid by position": ("lap(u) = 0", "u = where(y > 0.999999, 1, 0) on boundary", {"axes": "x y"}),
    "a clipped conductivity": ("u_t = dx(max(u, 0.1)*u_x + abs(u_x)*u_x)", HEAT, {}),
    "a parameter beside z": ("u_t = k*lap(u)", "u = z at t = 0; u = 0 at z = 0; u = 1 at z = 1", {"axes": "z t k"}),
    "a parameter": ("u_t = k*lap(u)", HEAT, {"axes": "x t k"}),
}


@pytest.mark.parametrize("name", VALID)
def test_well_posed_problems_pass_without_doubt(name):
    equations, conditions, fields = VALID[name]
    assert state(equations, conditions, **fields).doubts == ()


REFUSED = [
    ("Give u at t = 0", "u_t = u_xx", "u = 0 on boundary", {}),
    ("Add what holds at x = 1", "u'' = 1", "u = 0 at x = 0", {"axes": "x"}),
    ("name it t", "u_time = u_xx", "u = 0 on boundary; u = x at time = 0", {"axes": "x time"}),
    ("no region or condition", "lap(u) = 1", "u = 0 on boundary", {"axes": "x y", "shapes": HOLED["shapes"]}),
    ("boundary at x = 1 needs 1", "u_t = u_xx", "u = 0 at x = 0; u_x = 0 at x = 0; u = 0 at t = 0", {}),
    (
        "boundary at x = 1 needs 1",
        "lap(u) = 0",
        "u = 0 at x = 0; u_x = 0 at x = 0; u = 0 at y = 0; u = 1 at y = 1",
        {"axes": "x y"},
    ),
    ("boundary at x = 0 needs 1", "u_t + u_x = 0", "u = x at t = 0; u = 0 at x = 1", {}),
    ("boundary at x = 0 needs 1", "u_t + u*u_x = 0", "u = 1 + x at t = 0", {}),
    ("boundary at .* needs 1", "lap(u) = 0", "u = 0 on plate", {"axes": "x y"} | HOLED),
    ("x = 0 needs 2 conditions on u and has 1", "u_tt + u_xxxx = 0", HEAT + "; u_t = 0 at t = 0", {}),
    ("order 3 in x", "u_t + u_xxx = 0", HEAT, {}),
    ("Give v at t = 0", "u' = v; v' = -u", "u = 0 at t = 0", {"axes": "t", "unknowns": "u v"}),
    (
        "for v is of order 1.*has none",
        "u' = u; v' = v",
        "u = 0 at t = 0; u = 1 at t = 1",
        {"axes": "t", "unknowns": "u v"},
    ),
    (
        "Give v at t = 0",
        UNSTEADY,
        WALLS + "; p = 0 at x = 0, y = 0; u = 0 at t = 0",
        {"axes": "x y t", "unknowns": "u v p"},
    ),
    ("order 1 in t.*has 2", "u_t = u_xx", HEAT + "; u_t = 0 at t = 0", {}),
    ("order 2 in x.*has 3", "u_t = u_xx", "u = 0 at t = 0; u = 0 at x = 0; u = 0 at x = 1; u_x = 0 at x = 1", {}),
    ("has 2 conditions on u and takes one", "lap(u) = 0", RIM + "; u = 1 on hole; dn(u) = 0 on hole", PLATE),
    ("order 4 in x.*has 5", "u_xxxx = 0", CANTILEVER + "; u_xxx = 1 at x = 0.5", {"axes": "x"}),
    ("order 4 in x.*has 5", "u_xxxx = 0", CANTILEVER + "; u_xx = 1 at x = 0", {"axes": "x"}),
    ("not independent", "u_xx = v; 2*u_xx = 2*v", RIM, {"axes": "x", "unknowns": "u v"}),
    ("not independent", "u_xx = v; exp(x)*(u_xx - v) = 1", RIM, {"axes": "x", "unknowns": "u v"}),
    ("not independent", "u_x = v; u_xx = v_x", RIM, {"axes": "x", "unknowns": "u v"}),
    (
        "not independent",
        "u' = -u*v; v' = u*v - w; u' + v' = -w",
        "u = 1 at t = 0; v = 1 at t = 0",
        {"axes": "t", "unknowns": "u v w"},
    ),
    ("An outlet takes", FLOW, CHANNEL + "; u_x = p at x = 1", {"axes": "x y", "unknowns": "u v p"}),
    ("looks like a radius", "lap(u) = r", "u = r on boundary", {"axes": "r"}),
    ("looks like a radius", "div(where(r < 0.5, 1, 2)*grad(u)) = 0", "u = r on boundary", {"axes": "r z"}),
    ("derivative or a quotient", "u_t = d/dx(u_x)", HEAT, {"constants": {"d": 2}}),
    ("contradicts", "u_t = u_xx", HEAT + "; u = 1 at t = 0", {}),
    ("contradicts", "lap(u) = u", "dn(u) = 0 on boundary; dn(u) = 1 on boundary", {"axes": "x y"} | HOLED),
    ("periodic and also", "u_t = u_xx", "u = 0 at t = 0; u = 0 at x = 0", PERIODIC),
    ("place is empty", "u_t = u_xx", HEAT, PERIODIC),
    ("place is empty", "lap(u) = 0", "u = 0 on boundary; u = 1 at x = 0.5, y = 0.5", {"axes": "x y"} | HOLED),
    ("level of u", "lap(u) = 0", "dn(u) = 0 on boundary", {"axes": "x y"}),
    ("level of u", "u'' = sin(2*pi*x)", "", {"axes": "x"} | PERIODIC),
    ("level of p", FLOW, WALLS, {"axes": "x y", "unknowns": "u v p"}),
    (
        "level of p",
        UNSTEADY,
        WALLS + "; p = 0 at t = 0; u = 0 at t = 0; v = 0 at t = 0",
        {"axes": "x y t", "unknowns": "u v p"},
    ),
    (
        "level of u and v",
        "u'' = u - v; v'' = v - u",
        "u' = 0 on boundary; v' = 0 on boundary",
        {"axes": "x", "unknowns": "u v"},
    ),
    ("1 equation for 2 unknowns", "u_t = v_xx", HEAT, {"unknowns": "u v"}),
    ("2 equations for 1 unknown", "u_t = u_xx; u_t = 0", HEAT, {}),
    ("v stands in no equation", "u_t = u_xx; u = 1", HEAT, {"unknowns": "u v"}),
    ("no unknown is left", "u_t = u_t", HEAT, {}),
    ("no unknown is left", "u_t = u_xx", HEAT + "; x = 1 at t = 0", {}),
    ("no data to infer", "u_t = k*u_xx", HEAT, GUESS),
    ("nothing can tell", "u_t = u_xx", HEAT, GUESS | READINGS),
    ("not a finite real number", "u_t = u_xx + sqrt(x - 0.5)", HEAT, {}),
    ("not a finite real number", "u_t = u_xx", "u = 1/x on boundary; u = 0 at t = 0", {}),
    ("not a finite real number", "u_t = u_xx", HEAT, {"exact": {"u": "log(x - 2)"}}),
    ("point source", "u_t = k*u_xx + k_x*u_x", HEAT, {"define": {"k": "where(x < 0.5, 1, 2)"}}),
    ("under a derivative", "u_t = dx(where(u > 0, 1, 2)*u_x)", HEAT, {}),
    ("a kink under two", "u_t = lap(max(u, 0.1))", HEAT, {}),
    ("under a derivative", "u_t = dx(max(u, sign(u - 0.5))*u_x)", HEAT, {}),
    ("begins with at or on", "u_t = u_xx", "u = 0 for x = 0", {}),
    ("one condition for each place", "u_t = u_xx", "u = 0 at x = 0, 1", {}),
    ("part of a boundary", "lap(u) = 0", "u = 1 at y = 1, x < 0.5", {"axes": "x y"}),
    ("not clear which places", "u_t = u_xx", "u = 0 at t = 0, x = 0 and x = 1", {}),
    ("at the very start", "u_t = delta(mod(t, 0.3))", "u = 0 at t = 0", {"axes": "t"}),
    ("evenly spaced", "u_t = delta(mod(t^2 + 0.1, 0.3))", "u = 0 at t = 0", {"axes": "t"}),
    ("a train may have", "u_t = delta(mod(t - 1e-5, 1e-4))", "u = 0 at t = 0", {"axes": "t"}),
    ("under a derivative", "u_t = dx((1 + floor(3*x))*u_x)", HEAT, {}),
    ("is a parameter", "u_t = k*u_xx", HEAT + "; u = 0 at k = 0", {"axes": "x t k"}),
    ("no outward normal", "u_t = u_xx", "u = 0 on boundary; dn(u) = 0 at t = 0", {}),
    ("no normal inside", "u_t = dn(u)", HEAT, {}),
    ("has no place", "u_t = u_xx", "u = 0", {}),
    ("Did you mean boundary", "u_t = u_xx", "u = 0 on boundry", {}),
    ("Did you mean conditions", "u_t = u_xx", "", {"condition": ["u = 0 on boundary"]}),
    ("Move it above", "u_t = u_xx", HEAT, {"constants": {"periodic": ["x"]}}),
    ("reads as a derivative", "u_t = u_xx", HEAT, {"constants": {"u_x": 1}}),
    ("already declared", "u_t = u_xx", HEAT, {"constants": {"x": 1}}),
    ("defined by itself", "u_t = u_xx", HEAT, {"constants": {"a": "b", "b": "2*a"}}),
    ("belongs in .define", "u_t = u_xx", HEAT, {"constants": {"a": "2*x"}}),
    ("is empty", "u_t = u_xx", HEAT, {"domain": {"x": [1, 0]}}),
    ("region: it is empty", "lap(u) = 0", "", {"axes": "x y"} | HOLED | {"region": "hole - plate"}),
    (
        "crosses itself",
        "lap(u) = 0",
        "",
        {"axes": "x y", "shapes": {"s": {"polygon": [[0, 0], [1, 1], [1, 0], [0, 1]]}}},
    ),
    (
        "line 3: x = 2, t = 0 lies outside",
        "u_t = u_xx",
        HEAT,
        {"data": "d.csv", "files": {"d.csv": "x,t,u\n0,0,0\n2,0,1"}},
    ),
    ("reads format 1", "u_t = u_xx", HEAT, {"format": 2}),
]


@pytest.mark.parametrize(("message", "equations", "conditions", "fields"), REFUSED)
def test_ill_posed_problems_are_refused_with_the_cause(message, equations, conditions, fields):
    with pytest.raises(InputError, match=message):
        state(equations, conditions, **fields)


DOUBTED = [
    ("shock", "u_t + u*u_x = 0", "u = 0.17*sin(2*pi*x) at t = 0", PERIODIC),
    ("shock", "u_t + dx(u^2/2) = 0", "u = where(x < 0.5, -1, 1) at t = 0", {}),
    ("shock", EULER, HEAT + "; p = where(x < 0.5, 1, 0.1) at t = 0; r = 1 at t = 0", {"unknowns": "r u p"}),
    ("backwards", "u_t + u_xx = 0", HEAT, {}),
    ("backwards", "u_t = u_xx", "u = 0 on boundary; u = sin(pi*x) at t = 1", {}),
    ("backwards", "u_tt + u_xx = 0", HEAT + "; u_t = 0 at t = 0", {}),
    ("too thin", "lap(u) = 0", "u = 0 on boundary; u = 1 at x = 0.5, y = 0.5", {"axes": "x y"}),
    ("Cut the shape out", "lap(u) = 0", "u = 0 on boundary; u = 1 on hole", {"axes": "x y", "shapes": HOLED["shapes"]}),
    ("infinite inside", "u_t = u_xx + 1/(x - 0.3)", HEAT, {}),
    ("too thin", "lap(u) = 1e6*exp(-(x - y - 0.1)^2/1e-14)", "u = 0 on boundary", {"axes": "x y"}),
]


@pytest.mark.parametrize(("message", "equations", "conditions", "fields"), DOUBTED)
def test_what_a_network_would_get_silently_wrong_is_doubted(message, equations, conditions, fields):
    (doubt,) = state(equations, conditions, **fields).doubts
    assert message in doubt
