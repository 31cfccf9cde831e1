"""Problems of each kind that the classical solvers take, with closed forms."""

from tests.support.stating import HEAT, state

PERIODIC = {"periodic": ["x"]}
LAYERS = {"define": {"k": "where(x < 0.5, 1, 4)"}}

CASES = {
    "oscillator": (["cos(20*t)"], "u'' = -400*u", "u = 1 at t = 0; u' = 0 at t = 0", {"axes": "t"}),
    "stiff": (["cos(t) - exp(-1e6*t)"], "u' = -1e6*(u - cos(t)) - sin(t)", "u = 0 at t = 0", {"axes": "t"}),
    "backwards and implicit": (["t + 1"], "u'^3 + u' = 2", "u = 2 at t = 1", {"axes": "t"}),
    "short pulse": (["min(max(t - 0.3, 0), 0.001)"], "u' = (0.3 < t < 0.301)", "u = 0 at t = 0", {"axes": "t"}),
    "algebraic": (["exp(-t)", "-exp(-t)"], "u' = v; u + v = 0", "u = 1 at t = 0", {"axes": "t", "unknowns": "u v"}),
    "Lane-Emden": (["sin(x)/x"], "u'' + 2*u'/x + u = 0", "u = 1 at x = 0; u' = 0 at x = 0", {"axes": "x"}),
    "thin layer": (["exp((x - 1)/0.002)"], "0.002*u'' = u'", "u = 0 at x = 0; u = 1 at x = 1", {"axes": "x"}),
    "nonlinear rod": (["1/(1 + x)"], "u'' = 2*u^3", "u = 1 at x = 0; u' = -u^2 at x = 1", {"axes": "x"}),
    "radiation": (["500 + 100*x"], "u'' = 0", "u' = 100 at x = 0; u' = 100*(2 - (u/600)^4) at x = 1", {"axes": "x"}),
    "tiny units": (["1e-12*x*(1 - x)"], "1e9*u'' = -2e-3", "u = 0 on boundary", {"axes": "x"}),
    "sphere": (["1 - x^2"], "u'' + 2*u'/x = -6", "u = 0 at x = 1", {"axes": "x"}),
    "three points": (["x^3"], "u''' = 6", "u = x^3 on boundary; u = 0.125 at x = 0.5", {"axes": "x"}),
    "wall": (["min(1.6*x, 0.6 + 0.4*x)"], "dx(k*u') = 0", "u = x on boundary", {"axes": "x"} | LAYERS),
    "ring": (["sin(2*pi*x)"], "u - u'' = (1 + 4*pi^2)*sin(2*pi*x)", "", {"axes": "x"} | PERIODIC),
    "heat": (["exp(-t)*sin(pi*x)"], "pi^2*u_t = u_xx", HEAT, {"axes": "t x"}),
    "Robin": (["exp(x + t)"], "u_t = u_xx", "u = exp(x) at t = 0; u = exp(t) at x = 0; dn(u) = u at x = 1", {}),
    "terminal": (["exp(t - 1)*sin(pi*x)"], "pi^2*u_t = -u_xx", "u = 0 on boundary; u = sin(pi*x) at t = 1", {}),
    "cooling ball": (
        ["exp(-t)*sin(x)/x"],
        "u_t = u_xx + 2*u_x/x",
        "u = sin(x)/x at t = 0; u = exp(-t)*sin(1) at x = 1",
        {},
    ),
    "inflow": (["sin(9*(x - t))"], "u_t + u_x = 0", "u = sin(9*x) at t = 0; u = -sin(9*t) at x = 0", {}),
    "beam": (["cos(pi^2*t)*sin(pi*x)"], "u_tt + u_xxxx = 0", HEAT + "; u_xx = 0 on boundary; u_t = 0 at t = 0", {}),
    "mixed derivative": (["exp(-t/2)*sin(pi*x)"], "pi^2*u_t = u_xx + u_xxt", HEAT, {}),
    "acoustics": (
        ["sin(pi*x)*cos(pi*t)", "-cos(pi*x)*sin(pi*t)"],
        "u_t + p_x = 0; p_t + u_x = 0",
        HEAT + "; p = 0 at t = 0",
        {"unknowns": "u p"},
    ),
    "constraint": (
        ["exp(-t)*sin(pi*x)", "-exp(-t)*sin(pi*x)"],
        "pi^2*u_t = -v_xx; pi^2*v = u_xx",
        HEAT + "; v = 0 on boundary",
        {"unknowns": "u v"},
    ),
    "layers in time": (
        ["exp(-t)*sin(x - 0.5)/k"],
        "k*u_t = dx(k*u_x)",
        "u = exp(-t)*sin(x - 0.5)/k on boundary; u = sin(x - 0.5)/k at t = 0",
        LAYERS,
    ),
    "switched in time": (["exp(-min(t, 0.3))*sin(pi*x)"], "pi^2*u_t = (t < 0.3)*u_xx", HEAT, {}),
    "travelling": (["sin(2*pi*(x - t))"], "u_tt = u_xx", "u = sin(2*pi*x) at t = 0; u_t = -u_x at t = 0", PERIODIC),
    "Schrodinger": (
        ["cos(2*pi*x + 3*t)", "sin(2*pi*x + 3*t)"],
        "a_t + b_xx/(4*pi^2) + 4*(a^2 + b^2)*b = 0; b_t - a_xx/(4*pi^2) - 4*(a^2 + b^2)*a = 0",
        "a = cos(2*pi*x) at t = 0; b = sin(2*pi*x) at t = 0",
        {"unknowns": "a b"} | PERIODIC,
    ),
}


def with_answer(name):
    answers, equations, conditions, fields = CASES[name]
    exact = dict(zip(fields.get("unknowns", "u").split(), answers, strict=True))
    return state(equations, conditions, exact=exact, **fields)
