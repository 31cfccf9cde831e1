"""What release 0.2.0 made of these texts, a stored model must go on making of them."""

import numpy as np
import pytest

from solvers.problem.describe import in_words
from solvers.problem.load import parse_problem
from solvers.problem.migration import migrated
from solvers.problem.problem import Source
from tests.support.stating import HEAT, text_of

RIM = "u = 0 on boundary"


def stored(*arguments, files=None, **fields):
    return parse_problem(migrated(Source("old", "\ufeff# Mine\n" + text_of(*arguments, **fields), files or {})), False)


@pytest.mark.parametrize(
    ("equation", "read_as"),
    [
        ("u' = u²'", "u_x - 1"),
        ("u' = u^-(1 + 1)' + u^x'", "-u + u_x - 1"),
        ("u' = 2³⁄₂", "u_x - 4"),
        ("u' = x³⁄₂", "-0.5*x^3 + u_x"),
    ],
)
def test_old_misreadings_are_kept(equation, read_as):
    problem = stored(equation, "u = 1 at x = 0", "x")
    assert in_words(problem, problem.equations[0].residual) == read_as


def test_axes_keep_their_roles():
    problem = stored("-lap(u) = exp(-depth)*k", RIM, "x depth k", domain={"k": [1e-3, 1]})
    assert problem.space == (0,) and len(problem.conditions) == 2
    assert not problem.axes[2].logarithmic
    assert "# Mine" in problem.source.text
    assert stored("lap(u) = x0", RIM, "x x0").space == (0, 1)


def test_conditions_on_different_quantities_both_still_hold():
    assert len(stored("u_t = u_xx", HEAT + "; u_x = 1 at x = 1").conditions) == 4


@pytest.mark.parametrize(
    "text",
    [
        "t (min),u (°C),sigma,v/mol,Tb\n0.5,71,-1,3,1\n1,1.234,,3,1\n",
        "t;u\n1;1.234\n",
        "Run 3\nT,U,note\nh,K,\n0,71,9\n1,1.234,fine\n",
    ],
)
def test_data_keep_their_values(text):
    fields = {"data": "d.csv", "files": {"d.csv": text}, "constants": {"Tb": 5}}
    data = stored("u' = v; v' = u", "u = 1 at t = 0", "t", "u v", **fields).data
    assert (data.points[-1, 0], data.values[-1, 0], data.sigmas) == (1, 1.234, None)
    assert np.isnan(data.values[:, 1]).all()
