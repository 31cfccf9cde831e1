"""The notation's short forms, trained and compared with closed forms."""

import numpy as np
import pytest

import pinnsmith

X = np.linspace(0, 1, 41)


@pytest.mark.parametrize(
    ("problem", "field", "right"),
    [
        (
            {"equations": "-u'' = 2*delta(x - 0.3)", "conditions": "u = 0 on boundary"},
            "u",
            2 * np.minimum(0.7 * X, 0.3 * (1 - X)),
        ),
        (
            {"equations": "u'' + 9*u = 0", "conditions": ["u(0) = 1", "u' = 3*i*u at x = 1"], "complex": "u"},
            "im_u",
            np.sin(3 * X),
        ),
        (
            {
                "equations": "dx(k(u)*u_x) = 0",
                "conditions": ["u(0) = 0", "u(1) = 1"],
                "tables": {"k": {"u": [-1, 2], "k": [0, 3]}},
            },
            "u",
            np.sqrt(1 + 3 * X) - 1,
        ),
        (
            {"equations": "u'' + 9*u = 0", "conditions": ["u(0) = 2j", "u' = 3i*u at x = 1"], "complex": "u"},
            "re_u",
            -2 * np.sin(3 * X),
        ),
        (
            {
                "unknowns": ["u", "v"],
                "equations": ["u'' = 2", "v' = u'"],
                "conditions": ["u = v = 1 at x = 0", "u(1) = 1"],
            },
            "v",
            1 + X**2 - X,
        ),
        ({"equations": "u' = -u*|u|", "conditions": "u(0) = -1"}, "u", -1 / (1 + X)),
        (
            {"equations": "dx(u' + 2*u) = 0", "conditions": ["u' + 2*u = 0 at x = 0 and x = 1", "integral(u) = 1"]},
            "u",
            2 * np.exp(-2 * X) / (1 - np.exp(-2)),
        ),
    ],
)
def test_a_stored_solution_matches_its_closed_form(problem, field, right, tmp_path):
    pinnsmith.solve({"unknowns": "u", "domain": {"x": [0, 1]}} | problem, out=tmp_path / "out", budget=2, tol=1e-5)
    solution = pinnsmith.load(tmp_path / "out")
    assert solution.trusted
    assert solution(field, x=X) == pytest.approx(right, abs=1e-4)


@pytest.mark.parametrize(
    ("train", "times"),
    [
        ("delta(mod(t - 1, 8))", [1, 9, 17]),
        ("(t > 0)*delta(mod(t, 8))", [8, 16]),
        ("delta(mod(t, 8) - 3)", [3, 11, 19]),
    ],
)
def test_a_train_of_impulses_gives_a_dose_each_time(train, times):
    problem = {
        "unknowns": "u",
        "equations": f"u' = 2*{train} - u/5",
        "conditions": "u(0) = 0",
        "domain": {"t": [0, 24]},
    }
    solution, t = pinnsmith.solve(problem, budget=2, tol=1e-5), np.arange(0.5, 24)
    assert solution.trusted
    assert solution(t=t) == pytest.approx(sum(2 * (t > at) * np.exp((at - t) / 5) for at in times), abs=1e-4)


@pytest.mark.parametrize(
    ("along", "across", "geometry"),
    [
        ((1, 0), (0, 1), {"conditions": ["u = v = 0 at y = 0 and y = 1", "p = 8 at x = 0", "p = 0 at x = 1"]}),
        (
            (0.8, 0.6),
            (-0.6, 0.8),
            {
                "conditions": ["u = v = 0 on boundary", "p = 8 on inlet", "p = 0 on outlet"],
                "domain": {"x": [-0.6, 0.8], "y": [0, 1.4]},
                "region": "duct - inlet - outlet",
                "shapes": {
                    "duct": {"polygon": [[-0.8, -0.6], [1.6, 1.2], [1, 2], [-1.4, 0.2]]},
                    "inlet": {"polygon": [[0.6, -0.8], [-1.2, 1.6], [-2.8, 0.4], [-1, -2]]},
                    "outlet": {"polygon": [[1.4, -0.2], [3, 1], [1.2, 3.4], [-0.4, 2.2]]},
                },
            },
        ),
    ],
    ids=["straight", "slanted"],
)
def test_pressures_alone_drive_poiseuilles_flow(along, across, geometry):
    stokes = {"unknowns": ["u", "v", "p"], "equations": ["lap(u) = p_x", "lap(v) = p_y", "u_x + v_y = 0"]}
    solution = pinnsmith.solve(stokes | {"domain": {"x": [0, 1], "y": [0, 1]}} | geometry, budget=3, tol=1e-4)
    s, n = np.random.default_rng(0).random((2, 50))
    x, y = np.outer(along, s) + np.outer(across, n)
    assert solution.trusted
    for name, right in zip("uvp", [*np.outer(along, 4 * n * (1 - n)), 8 * (1 - s)], strict=True):
        assert solution(name, x=x, y=y) == pytest.approx(right, abs=1e-3)
