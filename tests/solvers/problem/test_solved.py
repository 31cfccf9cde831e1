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
    ],
)
def test_a_stored_solution_matches_its_closed_form(problem, field, right, tmp_path):
    pinnsmith.solve({"unknowns": "u", "domain": {"x": [0, 1]}} | problem, out=tmp_path / "out", budget=2, tol=1e-5)
    solution = pinnsmith.load(tmp_path / "out")
    assert solution.trusted
    assert solution(field, x=X) == pytest.approx(right, abs=1e-4)
