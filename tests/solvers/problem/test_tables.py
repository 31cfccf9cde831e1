import pickle
from itertools import product

import numpy as np
import pytest
import sympy
import torch

from solvers.errors import InputError
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.intervals import bounds
from solvers.problem.algebra.laws import Law
from solvers.problem.algebra.probe import evaluate
from solvers.problem.algebra.symbols import axis_symbol, jet_symbol
from solvers.problem.algebra.tables import tabulated
from solvers.problem.geometry.domain import spread
from solvers.problem.load import expression_of
from tests.support.stating import HEAT, state

RAMP = "x,k\n0,1\n0.5,2\n1,0\n"


def with_table(text, equation="u_t = u_xx + k(x)", between="linear", **fields):
    return state(equation, HEAT, tables={"k": {"file": "k.csv", "between": between}}, files={"k.csv": text}, **fields)


def values(problem, text, *xs):
    return evaluate(expression_of(problem, text), np.array([[x, 0.5] for x in xs])).tolist()


@pytest.mark.parametrize(
    "text",
    [
        RAMP,
        "0,1\n0.5,2\n1,0",
        "Silicon, from a handbook\n\nposition;conductivity\n1;0\n0,5;2\n0;1\n0,7;\n0;1\n",
        "# x k\n0 1\n0.5 2\n1 0\n",
        "x (m)\tk (W/(m K))\n0\t1\n0,5\t2\n1\t0\n",
        "x,k,source\nm,W,\n0,1,a\n0.5,2,b\n1,0,c\n",
        "x, k\n0, 1\n0.5, 2\n1, 0\n",
    ],
)
def test_a_table_is_linear_between_its_rows_however_it_was_saved(text):
    assert values(with_table(text), "k(x) + 10*dx(k(x))", 0.25, 0.75) == pytest.approx([21.5, -39])


def test_units_in_a_table_are_converted_or_refused():
    assert values(with_table("x (mm),k (kW)\n0,1\n1000,3\n", units={"x": "m", "k": "W"}), "k(x)", 0.5) == [2000]
    assert values(with_table("x/mm,load/kW\n0,1\n1000,3\n", units={"x": "m", "k": "W"}), "k(x)", 0.5) == [2000]
    for header in ("x (mm),k", "x,k [kW]", "T (°C),k", "x/mm,k", "x,load/kW", "time_min,k"):
        with pytest.raises(InputError, match="does not say which unit"):
            with_table(f"{header}\n0,1\n1000,3\n")


def test_two_arguments_as_columns_or_as_a_grid():
    for text in ("a,b,k\n0,0,1\n1,0,3\n0,2,5\n1,2,11\n", "a\\b,0,2\n0,1,5\n1,3,11\n", ";0;2\n0;1;5\n1;3;11\n"):
        assert values(with_table(text, "u_t = u_xx + k(x, t)"), "k(x, 1)", 0.5) == [5]


@pytest.mark.parametrize(
    ("between", "scattered", "tolerance"),
    [("linear", 0, 1e-9), ("linear", 1, 1e-9), ("smooth", 0, 1e-9), ("smooth", 1, 1e-6)],
)
@pytest.mark.parametrize("count", [2, 3])
def test_a_plane_is_reproduced_with_its_slopes(between, scattered, tolerance, count):
    corners = np.array(list(product((0, 0.3, 0.7, 1), repeat=count)))
    points, slopes = np.vstack([corners, spread(20, count)]) if scattered else corners, np.arange(1.0, count + 1)
    law, at = Law("k", points * 100, points @ slopes, between), spread(50, count) * 0.99
    assert law(at * 100, (0,) * count) == pytest.approx(at @ slopes, abs=tolerance)
    assert law(at * 100, (0,) * (count - 1) + (1,)) == pytest.approx(count / 100, abs=tolerance)


def test_a_smooth_table_converges_at_fourth_order():
    def error(rows):
        x, at = np.linspace(0, 3, rows)[:, None], spread(200, 1) * 3
        return np.abs(Law("k", x, np.sin(x[:, 0]), "smooth")(at, (0,)) - np.sin(at[:, 0])).max()

    assert error(11) / error(21) > 14


def test_torch_agrees_with_numpy_and_autograd_with_the_derivative():
    x, grid = axis_symbol(0), np.linspace(0, 2, 9)
    expression = pickle.loads(pickle.dumps(x * tabulated(Law("k", grid[:, None], np.cos(grid), "smooth"), (0,))(x**2)))
    at = torch.tensor([0.3, 1.1, 5.0], dtype=torch.float64, requires_grad=True)
    value, slope = Formulas([expression, sympy.diff(expression, x)], torch)({x: at})
    assert value.tolist() == Formulas([expression])({x: at.detach().numpy()})[0].tolist()
    assert torch.autograd.grad(value.sum(), at)[0].tolist() == pytest.approx(slope.tolist())


def test_bounds_see_a_narrow_pulse():
    problem = with_table("x,k\n0,0\n0.5,0\n0.5001,7\n0.5002,0\n1,0\n")
    low, high = np.array([[0.1, 0], [0.6, 0]]), np.array([[0.9, 1], [0.9, 1]])
    assert bounds(expression_of(problem, "k(x)"), low, high)[1].tolist() == pytest.approx([7, 0])


def test_a_few_held_steps_become_switches_and_many_stay_a_table():
    problem = with_table(RAMP, "u_t = dx(k(x)*u_x)", "hold")
    assert [switch.place.fixed for switch in problem.switches] == [{0: pytest.approx(0.5)}]
    many = "".join(f"{row / 50},{row}\n" for row in range(51))
    assert values(with_table(many, between="hold"), "k(x)", 0, 0.039, 0.04, 1) == [0, 1, 2, 50]
    with pytest.raises(InputError, match="differentiated more often"):
        with_table(many, "u_t = dx(k(x)*u_x)", "hold")


def test_leaving_the_range_counts_only_where_the_table_is_used():
    short = "x,k\n0,1\n0.5,2\n"
    assert "table k is read outside its range, 0 to 0.5" in with_table(short).doubts[0]
    assert "outside its range" in with_table(short, between="hold").doubts[0]
    assert with_table(short, "u_t = u_xx + where(x < 0.5, k(x), 0)").doubts == ()
    (limit,) = with_table(short, "u_t = dx(where(x < 0.3, k(u), 1)*u_x)").limits
    excess = evaluate(
        limit.residual, np.array([[0.1, 0], [0.1, 0], [0.9, 0]]), given={jet_symbol(0, (0, 0)): [0.4, 1, 1]}
    )
    assert (excess > 0).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("text", "equation", "message"),
    [
        ("x,k\n0,1\n1,2\n1,3\n", "k(x)", "lines 3 and 4 give two values"),
        ("x,k\n0,1\n", "k(x)", "two rows"),
        ("x,k\n0,1\n1,high\n", "k(x)", "line 3: 'high'"),
        ("x,k\n0,low\n1,2\n2,3\n", "k(x)", "line 2: 'low'"),
        ("x,k\n", "k(x)", "no row"),
        ("0,0,0,0,1\n1,1,1,1,1\n", "k(x)", "5 columns"),
        ("0,0,1\n1,1,2\n2,2,3\n", "k(x, t)", "on one line"),
        ("t,x,k\n0,0,1\n0,1,1\n1,0,1\n1,1,2\n", "k(x, t)", "in the order t, x"),
        ("k,x\n1,0\n2,1\n", "k(x)", "looks like an argument"),
        (RAMP, "k(x, t)", "takes 1 argument"),
        (RAMP, "k", r"write k\(\.\.\.\)"),
        (RAMP, "k(3)", "outside its table"),
        (RAMP, "lap(k(u))", "differentiated more often"),
    ],
)
def test_bad_tables_are_refused_with_the_cause(text, equation, message):
    with pytest.raises(InputError, match=message):
        with_table(text, f"u_t = u_xx + {equation}")
