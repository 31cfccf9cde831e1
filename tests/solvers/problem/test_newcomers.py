"""What people write at their first try."""

import numpy as np
import pytest

import pinnsmith
from pinnsmith.pages.slices import words
from solvers.errors import InputError
from solvers.problem.load import load_problem

SWING = {
    "unknowns": "y",
    "equations": "y' = cos(t) - y/9 + sin(t)/9",
    "conditions": "y(0) = 0",
    "domain": {"t": [0, 9]},
}
SLAB = {
    "unknowns": "u",
    "equations": "u_t = u_xx/pi^2",
    "conditions": ["u = sin(pi*x) at t = 0", "u = 0 on boundary"],
    "domain": {"x": [0, 1], "t": [0, 1]},
}


@pytest.mark.parametrize(
    ("problem", "expected"),
    [
        (
            SWING,
            {
                "max(y, t, 2, 5)": (np.sin(2), {"t": 2}),
                "max(y, t, 4, 5)": (np.sin(4), {"t": 4}),
                "min(y, t, 0, 4)": (np.sin(4), {"t": 4}),
                "max(y, t, 7.85, 7.86)": (1, {"t": 2.5 * np.pi}),
                "mean(y, t, 0, pi)": (2 / np.pi, {}),
            },
        ),
        (
            SLAB,
            {
                "max(u, x, 0, 0.25) at t = 1": (0.5**0.5 / np.e, {"x": 0.25}),
                "max(max(u), t, 0.5, 1)": (np.exp(-0.5), {"t": 0.5}),
                "max(u, 0.1, 0.2, 0.9) at x = 0.5, t = 1": (0.9, {}),
            },
        ),
    ],
)
def test_means_and_extremes_take_a_range_as_integrals_do(problem, expected):
    outputs = {f"out{index}": text for index, text in enumerate(expected)}
    found = pinnsmith.solve(problem | {"outputs": outputs}, tol=1e-5, budget=1).outputs
    for name, text in outputs.items():
        value, place = expected[text]
        assert found[name]["value"] == pytest.approx(value, abs=1e-4) and found[name]["error"] < 1e-3, text
        assert {axis: found[name]["at"][axis] for axis in place} == pytest.approx(place, abs=1e-3), text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("max(u, t, 0, 1)", "does not vary in space"),
        ("min(u(0.5, t), t, 0.5, 2)", "no part of its range"),
        ("min(u(0.5, t), t, 1, 0)", "no part of its range"),
        ("mean(u, t, 1)", r"mean\(f, s, a, b\)"),
    ],
)
def test_a_range_that_cannot_be_taken_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        load_problem(SLAB | {"outputs": {"out": text}})


def test_a_place_on_the_page_is_not_rounded_out_of_the_domain():
    well = {"unknowns": "s", "equations": "(r*s_r)_r = 0", "conditions": ["s(0.15) = 1", "s(2e4) = 0"]}
    assert words(load_problem(well | {"domain": {"r": [0.15, 2e4]}}), {0: 0.15}) == "r = 0.15"


def test_a_reference_file_goes_with_the_constants_that_it_was_made_for():
    assert load_problem("burgers", {"nu": "0.01/pi"}).reference is not None
    assert load_problem("burgers", {"nu": 0.1}).reference is None


def test_a_tables_units_are_remarked_on_once():
    rod = {
        "unknowns": "T",
        "equations": "dx(k(T)*T_x) = 1",
        "conditions": "T = 300 on boundary",
        "domain": {"x": [0, 1]},
    }
    (remark,) = load_problem(rod | {"tables": {"k": {"T (K)": [250, 500], "k (W/m/K)": [2, 1]}}}).remarks
    assert "k in W/m/K against T in K from 250 to 500" in remark and remark.count("taken to be") == 1
