import contextlib
import math
import pickle

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from solvers.errors import InputError
from solvers.problem.algebra.calculus import finish
from solvers.problem.algebra.functions import FUNCTIONS
from solvers.problem.algebra.naming import jet_named
from solvers.problem.algebra.probe import evaluate
from solvers.problem.algebra.symbols import Jet
from solvers.problem.algebra.tensors import scalar
from solvers.problem.describe import describe
from solvers.problem.geometry.domain import contains, spread
from solvers.problem.load import load_problem, parse_problem
from solvers.problem.problem import Source
from solvers.problem.reading.schema import validate
from solvers.problem.reading.scope import Scope
from tests.support.stating import HEAT, HOLED, state, text_of

X, Y, T = 0.3, 0.7, 0.2
SCOPE = Scope(
    validate(
        {
            "unknowns": ["u"],
            "equations": ["u = 0"],
            "domain": {"x": [0, 1], "y": [0, 1], "t": [0, 1]},
            "constants": {"E": 2, "I": 3, "gamma": 5, "λ": 7, "a": "2*b", "b": 1.5, "x₀": 0.1},
            "define": {"f": "x^3*y^2"},
        }
    )
)
FUZZ = settings(
    max_examples=150, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)


def value(text, x=X):
    return evaluate(scalar(SCOPE.expression(text)), np.array([[x, Y, T]]))[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a*x^2+1", 3 * X**2 + 1),
        ("-x^2", -(X**2)),
        ("2*|x - y|^3", 2 * (Y - X) ** 3),
        ("||x - 1| - 1| + |-y|", X + Y),
        ("‖grad(x*y)‖", math.hypot(X, Y)),
        ("2^3^2", 512),
        ("2**-x", 2**-X),
        ("1/2*x", X / 2),
        ("x/y/t - x - y", X / Y / T - X - Y),
        ("E*I*gamma*lambda", 210),
        ("γ·x² − π×x⁻¹ + x₀", 5 * X**2 - math.pi / X + 0.1),
        ("x^½ + 1/¼ + fₓₓ", X**0.5 + 4 + 6 * X * Y**2),
        ("1.5e-3 + .5 + 2.", 2.5015),
        ("exp((x - 0.299)/0.0001)", math.exp(10)),
        ("(x - 1)^3", (X - 1) ** 3),
        ("sqrt((x - 1)^2)", 1 - X),
        ("where(0.2 < x <= 0.3 and not y < 0.5, 1, 2)", 1),
        ("where(x < 0.3 or y > 0.9, 1, 2)", 2),
        ("where(max(abs(x - 1), y/2) < 0.6, 1, 2)", 2),
        ("(x < y)*4 + sign(x - 0.3) + step(x - 0.3) + min(x, y, t)", 5 + T),
        ("mod(x, 0.25) + ceil(x) + log10(100*x)", 0.05 + 1 + math.log10(30)),
        ("(y*f_y)_x + (f/2)_xy", 6 * X**2 * Y**2 + 3 * X**2 * Y),
        ("-(x²)ₓ^2 + [t*f]_{t} + sin(x)_x", -4 * X**2 + X**3 * Y**2 + math.cos(X)),
        ("2^((x^2)_x) + 2^f_y", 2 ** (2 * X) + 2 ** (2 * X**3 * Y)),
        ("f_xxy", 12 * X * Y),
        ("∂²f/∂x∂y + f_{x}", 6 * X**2 * Y + 3 * X**2 * Y**2),
        ("df/dx + d²f/dy² - d^3f/dx^3", 3 * X**2 * Y**2 + 2 * X**3 - 6 * Y**2),
        ("d/dx(y*df/dy)/2 + ∂/∂y(f)", 3 * X**2 * Y**2 + 2 * X**3 * Y),
        ("1/E∇²f*t", (3 * X * Y**2 + X**3) * T),
        ("∇·(y∇f) − y·∇·∇f + [1, 0]·∇f", 2 * X**3 * Y + 3 * X**2 * Y**2),
        ("x³⁄₂ + ³⁄₄ + 2³ᐟ² + (x + 1)¹⁄₂", X**1.5 + 0.75 + 2**1.5 + (X + 1) ** 0.5),
        ("d2f/dx2 + ∂2f/∂y2", 6 * X * Y**2 + 2 * X**3),
        ("d²f/dxdy + d3f/dx2 dy + d^2/dx^2(y*f)", 6 * X**2 * Y + 12 * X * Y + 6 * X * Y**3),
        ("∇⁴f", 24 * X),
        ("lap(f*t^2)", (6 * X * Y**2 + 2 * X**3) * T**2),
        ("div(y*grad(f)) - y*lap(f)", 2 * X**3 * Y),
        ("[1, 2]·grad(f) - dot(grad(x), grad(f))", 4 * X**3 * Y),
    ],
)
def test_text_means_what_a_mathematician_reads(text, expected):
    assert value(text) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("name", sorted(FUNCTIONS.keys() - {"where"}))
def test_derivatives_of_every_function_match_differences(name):
    inner = "x^2 + 1.1" if name.endswith("cosh") else "x^2 + 0.2"
    text = f"{name}({inner})" if FUNCTIONS[name][0] == 1 else f"{name}({inner}, 2*x)"
    for lower, higher in ((text, f"dx({text})"), (f"dx({text})", f"dx(dx({text}))")):
        difference = (value(lower, X + 1e-6) - value(lower, X - 1e-6)) / 2e-6
        assert value(higher) == pytest.approx(difference, rel=1e-6, abs=1e-8)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("2x", r"2\*x"),
        ("(x + 1)(x - 1)", "product with a star"),
        ("2½", "product with a star"),
        ("2³⁄₂", "product with a star"),
        ("d2u/dx", "d2u is not declared"),
        ("πx", r"pi\*x"),
        ("gama", "Did you mean gamma"),
        ("e^x", r"exp\(x\)"),
        ("∇²u^3", "how far"),
        ("∇·y∇u", "how far"),
        ("∇³u", "2 and 4"),
        ("∇" * 5000 + "u", "nested"),
        ("d²u/dx", "d is not declared"),
        ("cos(40°)", "radians"),
        ("u_z", "along the axes"),
        ("u^2_x", "in brackets"),
        ("(u^2)_z", "names no axis"),
        ("u²ₓ", r"\(u\^2\)_x or \(u_x\)\^2"),
        ("u^(x^2)_x", "what _x acts on"),
        ("grad(u)_x", "component or a derivative"),
        ("(u_xx)_xxx", "order 4"),
        ("u'", "which axis"),
        ("0,5*x", "with a point"),
        ("9^9^9^9", "not a finite"),
        ("x^1e9", "powers go up"),
        ("((x^100)^100)^100", "powers go up"),
        ("1/(x - x)", "divides by zero"),
        ("sqrt(-1)", "not a finite real"),
        ("sqrt(-x^2)", "nowhere a finite"),
        ("1/dx(step(t))", "nowhere a finite"),
        ("1e999", "infinite"),
        ("(" * 50 + "x" + ")" * 50, "nested"),
        ("-" * 5000 + "x", "nested"),
        ("x+" * 6000 + "x", "characters"),
        ("u_xxxxx", "order 4"),
        ("__import__('os')", "not a function"),
        ("x.real", "no meaning"),
        ("grad(u) + 1", "vector"),
        ("where(x, 1, 2)", "comparison"),
    ],
)
def test_bad_text_is_refused_with_a_hint(text, message):
    with pytest.raises(InputError, match=message):
        value(text)


def test_expressions_that_double_are_refused():
    doubling = {"a0": "x"} | {f"a{n + 1}": f"sin(a{n}) + cos(a{n})" for n in range(60)}
    with pytest.raises(InputError, match="20,000"):
        state("u_t = u_xx + a60", HEAT, define=doubling)
    with pytest.raises(InputError, match="20,000"):
        finish(SCOPE.expression("dx(" * 12 + "tanh(exp(sin(x*y)/x))" + ")" * 12))


def test_a_file_as_windows_saves_it_with_greek_keys(tmp_path):
    text = "Unknowns = 'θ'\nEQUATIONS = 'θ_t = ν·θ_xx'\nconditions = ['θ = 0 on boundary', 'θ = 0 at t = 0']\n"
    text += "[Domain]\nx =\u00a0[−1, “π”]\nt = [0, 1]\n[constants]\nν = 0.25\n"
    (tmp_path / "p.toml").write_text(f"```toml\n{text}```", encoding="utf-8-sig", newline="\r\n")
    problem = load_problem(tmp_path / "p.toml")
    assert problem.equations[0].residual == state("u_t = 0.25*u_xx", HEAT).equations[0].residual
    assert jet_named(problem, "θ_xxt") == jet_named(problem, "theta_txx") == Jet(0, (2, 1))


def test_a_problem_survives_pickling():
    problem = state("u_t = dx(where(x < 0.5, exp(x), 2)*u_x)", HEAT)
    assert describe(pickle.loads(pickle.dumps(problem))) == describe(problem)


_ATOMS = st.sampled_from(["u", "u_x", "u_xx", "x", "t", "0", "1", "2.5", "1e200", "1e-200", "pi", "0.5"])
_GATHERING = ["delta", "mean", "integral", "sym", "curl", "norm", "det", "re"]
_EXPRESSIONS = st.recursive(
    _ATOMS,
    lambda inner: st.one_of(
        st.builds("({} {} {})".format, inner, st.sampled_from([*"+-*/^<", ">=", "and"]), inner),
        st.builds(
            "{}({})".format,
            st.sampled_from([*FUNCTIONS, "dx", "dt", "lap", "grad", "div", "dn", "-", *_GATHERING]),
            inner,
        ),
        st.builds(
            "{}({}, {})".format,
            st.sampled_from(["min", "max", "atan2", "mod", "dot", "u", "outer", "cross"]),
            inner,
            inner,
        ),
        st.builds("integral({}, x, 0, {})".format, inner, inner),
        st.builds("[{}, {}]".format, inner, inner),
        st.builds("where({} < {}, {}, {})".format, inner, inner, inner, inner),
    ),
    max_leaves=8,
)
_SOUP = st.lists(st.sampled_from([*"()[]+-*/^=<,'_²∂∇d.e ", "u", "x", "at", "on", "1", "sin", "boundary"])).map("".join)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@FUZZ
@given(
    _EXPRESSIONS | _SOUP | st.text(max_size=20),
    st.sampled_from(
        [("u_t = u_xx + {}", HEAT), ("u_t = u_xx", "u = 0 on boundary; u = {} at t = 0"), ("u_t = {}", HEAT)]
    ),
)
def test_any_expression_is_understood_or_refused(text, template):
    with contextlib.suppress(InputError):
        assert describe(state(*(part.format(text) for part in template))).startswith("stated")


_PLACES = [
    "on boundary",
    "on plate",
    "on hole",
    "on spot",
    "at x = 0",
    "at x = 0.5",
    "at y = 1",
    "at t = 0",
    "at t = 1",
]
_CONDITIONS = st.builds(
    "{} = {} {}".format,
    st.sampled_from(["u", "dn(u)", "u_x", "u_t", "dn(u) + u"]),
    st.sampled_from(["0", "x*nx", "u^2"]),
    st.lists(st.sampled_from(_PLACES), min_size=1, max_size=2).map(" ".join),
)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(FUZZ, max_examples=FUZZ.max_examples // 3)
@given(st.lists(_CONDITIONS, max_size=2), st.sampled_from([None, "plate - hole", "hole + spot"]), st.booleans())
def test_any_place_is_refused_or_lies_in_the_domain(conditions, region, periodic):
    fields = {"shapes": HOLED["shapes"] | {"spot": {"box": [[-1, 0.4], [0.4, 0.6]]}}, "periodic": ["x"] * periodic}
    fields |= {"region": region} if region else {}
    with contextlib.suppress(InputError):
        problem = state("u_t = lap(u)", "; ".join([HEAT, *conditions]), "x y t", **fields)
        for condition in problem.conditions:
            points, _ = condition.place.locate(spread(256, 3))
            assert len(points) and contains(problem, points).all()


_VALUES = st.recursive(
    st.sampled_from([0, 1, -1.5, math.inf, math.nan, True, "", "x", "u", "s", "1/0", "s - s", "\0"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["x", "u", "s", "box", "polygon", "centre", "radius", "guess", "file", "modes"]),
            inner,
            max_size=3,
        )
    ),
    max_leaves=6,
)
_KEYS = ["periodic", "region", "data", "reference", "constants", "define", "shapes", "infer", "exact", "format"]
_KEYS += ["complex", "space", "logarithmic", "tables", "guess", "outputs", "units"]


@FUZZ
@given(st.dictionaries(st.sampled_from(_KEYS), _VALUES, max_size=2))
def test_any_value_of_any_key_is_understood_or_refused(fields):
    with contextlib.suppress(InputError):
        assert parse_problem(Source("p", text_of("u_t = u_xx", HEAT, **fields), {})).unknowns == ("u",)
