"""Eigenvalue problems against closed forms."""

import numpy as np
import pytest
from scipy import optimize, special

import pinnsmith
from solvers.errors import InputError
from solvers.model.model import Model
from solvers.problem.load import load_problem

PI, UNIT, SQUARE = np.pi, {"x": [0, 1]}, {"x": [0, 1], "y": [0, 1]}
DISC = {"domain": {"x": [-1, 1], "y": [-1, 1]}, "region": "disc", "shapes": {"disc": {"centre": [0, 0], "radius": 1}}}
FIXED, FREE = "u = 0 on boundary", "u_xx = 0 on boundary; u_xxx = 0 on boundary"
CLAMPED = "u = 0 at x = 0; u_x = 0 at x = 0; u_xx = 0 at x = 1; u_xxx + E*u_x = 0 at x = 1"


def problem(equations, conditions, modes, positive=False, **others):
    stated = {"equations": equations.split("; "), "conditions": conditions.split("; ") if conditions else []}
    infer = {"E": {"eigenvalue": True, "modes": modes, "positive": positive}}
    return {"unknowns": ["u"], "domain": UNIT, "infer": infer, **stated, **others}


def solved(statement, tol=1e-5):
    return pinnsmith.solve(statement, budget=4, tol=tol, threads=1)


def roots(function, count):
    grid = np.linspace(0.5, 30, 3000)
    changes = np.flatnonzero(np.diff(np.sign(function(grid))))[:count]
    return np.array([optimize.brentq(function, grid[at], grid[at + 1], xtol=1e-14) for at in changes])


FREE_BEAM = roots(lambda k: np.cos(k) * np.cosh(k) - 1, 2) ** 4
ROBIN = roots(lambda k: k * np.cos(k) - 50 * np.sin(k), 1) ** 2
LAYERS = roots(lambda k: np.cos(k / 2) * np.sin(k / 4) + 2 * np.sin(k / 2) * np.cos(k / 4), 3) ** 2
WALLS = "u = 0 at x = 0; u = 0 at x = 1; v_x = 0 at x = 0; v_x = 0 at x = 1; "
WALLS += "v = 0 at y = 0; v = 0 at y = 1; u_y = 0 at y = 0; u_y = 0 at y = 1"
KNOWN = {
    "tiny units": ("-6e-39*u_xx = E*u", FIXED, {"domain": {"x": [0, 1e-9]}}, 6e-21 * (PI * np.r_[1:4]) ** 2),
    "a spectrum that runs down": ("u_xx = E*u", FIXED, {}, -((PI * np.r_[1:4]) ** 2)),
    "a frequency": ("343^2*u_xx + (2*pi*E)^2*u = 0", "u_x = 0 on boundary", {}, 171.5 * np.r_[:3]),
    "under the highest derivative": ("u_xx/E^2 + u = 0", FIXED, {}, PI * np.r_[1:4]),
    "a multiplication factor": ("-u_xx + u = 12*u/E", FIXED, {}, 12 / (1 + (PI * np.r_[1:3]) ** 2)),
    "hydrogen": ("-u_rr/2 - u/r = E*u", FIXED, {"domain": {"r": [0, 100]}}, -0.5 / np.r_[1:4] ** 2),
    "a deep narrow well": ("-u_xx - 2e6*sech(1000*(x - 0.3))^2*u = E*u", FIXED, {}, [-1e6]),
    "a state bound to a wall": ("-u_xx = E*u", "u_x = -50*u at x = 0; u = 0 at x = 1", {}, [-2500, *ROBIN]),
    "drift": ("-u_xx + 20*u_x = E*u", FIXED, {}, 100 + (PI * np.r_[1:4]) ** 2),
    "two materials": ("-div(where(x < 0.5, 1, 4)*grad(u)) = E*u", FIXED, {}, LAYERS),
    "rigid motions": ("u_xxxx = E*u", FREE, {}, [0, 0, *FREE_BEAM]),
    "only positive ones": ("u_xxxx = E*u", FREE, {"positive": True}, FREE_BEAM),
    "buckling": ("u_xxxx + E*u_xx = 0", CLAMPED, {}, (PI / 2 * np.r_[1, 3, 5]) ** 2),
    "bloch": ("-u_xx - 2*i*u_x + u = E*u", "", {"periodic": ["x"], "complex": ["u"]}, (1 + PI * np.r_[0, -2, 2]) ** 2),
    "neumann": ("-lap(u) = E*u", "dn(u) = 0 on boundary", {"domain": SQUARE}, PI**2 * np.r_[0, 1, 1, 2]),
    "steklov": ("lap(u) = 0", "dn(u) = E*u on boundary", DISC, [0, 1, 1]),
    "elastic": (
        "lap(u) + 2*(u_xx + v_xy) = -E^2*u; lap(v) + 2*(u_xy + v_yy) = -E^2*v",
        WALLS,
        {"domain": SQUARE, "unknowns": ["u", "v"]},
        PI * np.sqrt([2, 3, 3]),
    ),
}


@pytest.mark.parametrize("name", KNOWN)
def test_the_lowest_eigenvalues_come_in_order_with_honest_errors(name):
    equations, conditions, others, right = KNOWN[name]
    result = solved(problem(equations, conditions, len(right), **others)).result
    misses, size = np.abs(np.subtract(result["inferred"]["E"], right)), np.abs(right).max()
    assert result["trusted"], result["reasons"]
    assert misses.max() < 2e-5 * size
    assert (misses <= 3 * np.array(result["standard_errors"]["E"]) + 1e-12 * size).all()


def test_a_cube_has_its_threefold_mode():
    result = solved(problem("-lap(u) = E*u", FIXED, 4, domain=SQUARE | {"z": [0, 1]}), tol=5e-3).result
    assert result["inferred"]["E"] == pytest.approx(PI**2 * np.r_[3, 6, 6, 6], rel=1e-3)
    assert any(note.startswith("Modes 2, 3 and 4 have the same") for note in result["notes"])


def test_the_modes_of_a_disc_are_orthonormal_and_survive_storage():
    solution = solved(problem("-lap(u) = E^2*u", FIXED, 3, **DISC, outputs={"centre": "u(0, 0)"}))
    first, second = special.jn_zeros(0, 1)[0], special.jn_zeros(1, 1)[0]
    assert solution.result["inferred"]["E"] == pytest.approx([first, second, second], rel=1e-6)
    centre = solution.outputs["centre"]
    assert centre["axes"] == {"mode": [1, 2, 3]}
    assert centre["value"] == pytest.approx([1 / PI**0.5 / special.j1(first), 0, 0], abs=2e-5)

    model, (nodes, weights) = Model.from_bytes(solution.model.to_bytes()), np.polynomial.legendre.leggauss(16)
    radii, angles = (each.ravel() for each in np.meshgrid((nodes + 1) / 2, np.r_[:16] * PI / 8))
    points, areas = np.c_[radii * np.cos(angles), radii * np.sin(angles)], np.tile(weights, 16) * radii * PI / 16
    values = np.hstack([model.mode(number).values(points) for number in (1, 2, 3)])
    assert values.T * areas @ values == pytest.approx(np.eye(3), abs=1e-4)
    assert model.mode(3).inferred == {"E": pytest.approx(second)}
    with pytest.raises(InputError, match="there is no mode 4: the model has modes 1 to 3"):
        model.mode(4)


def test_each_mode_starts_upwards():
    model, x = solved(problem("-u_xx = E*u", FIXED, 3)).model, np.linspace(0, 1, 21)[:, None]
    for number in (1, 2, 3):
        assert model.mode(number).values(x) == pytest.approx(2**0.5 * np.sin(number * PI * x), abs=1e-5)


def test_complex_eigenvalues_are_named_and_not_trusted():
    turning = "-u_xx + 5*v = E*u; -v_xx - 5*u = E*v"
    result = solved(problem(turning, f"{FIXED}; v = 0 on boundary", 1, unknowns=["u", "v"])).result
    assert not result["trusted"]
    assert "E = 9.8696 ± 5i" in result["reasons"][0]


def test_more_modes_than_there_are():
    with pytest.raises(InputError, match="than could be found, which is 2"):
        solved(problem("u_xx = 0", "dn(u) = E*u on boundary", 3))


@pytest.mark.parametrize(
    ("equation", "conditions", "cause"),
    [
        ("-u_xx + E*u = E^2*u", FIXED, "in one power only"),
        ("-u_xx = exp(E)*u", FIXED, "in one power only"),
        ("-u_xx = E*u + 1", FIXED, "has a source"),
        ("-u_xx = E*u", f"{FIXED}; integral(u^2) = 1", "has an integral"),
    ],
)
def test_what_has_no_such_modes_is_refused(equation, conditions, cause):
    with pytest.raises(InputError, match=cause):
        load_problem(problem(equation, conditions, 2))
