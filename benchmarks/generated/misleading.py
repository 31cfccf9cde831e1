"""Problems on which a wrong answer leaves a small residual at most points, and problems with no single answer."""

from collections.abc import Callable

import numpy as np
from numpy import cosh, exp, log, pi, sin, tanh
from numpy.random import Generator
from scipy.integrate import cumulative_trapezoid, solve_bvp
from scipy.special import exp1

from benchmarks.generated.case import Case, between, scales
from solvers.problem.problem import Array


def _bump(rng: Generator, axis: str, length: float) -> tuple[str, Array, Array]:
    """A narrow function of unit area, written in one of several ways; a fine grid over it, and its values there."""
    centre, width = between(rng, 0.3, 0.7) * length, between(rng, 1e-6, 1e-2) * length
    left, right, s = centre - width, centre + width, f"(({axis} - {centre})/{width})"
    forms: list[tuple[str, Callable[[Array], Array]]] = [
        (f"where({left} < {axis} < {right}, 0.5, 0)", lambda z: 0.5 * (abs(z) < 1)),
        (f"0.5*step({axis} - {left})*step({right} - {axis})", lambda z: 0.5 * (abs(z) < 1)),
        (f"0.5*sech({s})^2", lambda z: 0.5 / cosh(z) ** 2),
        (f"0.25*(tanh({s} + 1) - tanh({s} - 1))", lambda z: 0.25 * (tanh(z + 1) - tanh(z - 1))),
        (f"exp(-{s}^2)/sqrt(pi)", lambda z: exp(-(z**2)) / pi**0.5),
        (f"max(0, 1 - abs({s}))", lambda z: np.maximum(0, 1 - abs(z))),
    ]
    text, shape = forms[rng.integers(len(forms))]
    grid = (np.arange(-1200, 1200) + 0.5) / 100
    return f"{text}/{width}", centre + width * grid, shape(grid) / width


def _running_integral(grid: Array, values: Array, at: Array) -> Array:
    return np.interp(at, grid, cumulative_trapezoid(values, grid, initial=0))


def pulse(rng: Generator) -> Case:
    (size, time), strength = scales(rng, 2), between(rng, 0.003, 1)
    (text, grid, values), rate = _bump(rng, "t", time), between(rng, 0.5, 3) / time
    return Case(
        f"u' = -{rate}*u + {strength * size}*{text}",
        f"u = {size} at t = 0",
        {"t": [0, time]},
        lambda t: size * exp(-rate * t) * (1 + strength * _running_integral(grid, values * exp(rate * grid), t)),
    )


def small_source(rng: Generator) -> Case:
    (size, length), strength = scales(rng, 2), between(rng, 0.003, 1)
    text, grid, values = _bump(rng, "x", length)

    def answer(x: Array) -> Array:
        bend = _running_integral(grid, grid * values, x) + x * (1 - _running_integral(grid, values, x))
        return size * (x / length - (x / length) ** 2 / 2 + strength * bend / length)

    equation = f"-u'' = {size / length**2} + {strength * size / length}*{text}"
    return Case(equation, f"u = 0 at x = 0; u' = 0 at x = {length}", {"x": [0, length]}, answer)


def thin_band(rng: Generator) -> Case:
    """In the initial data."""
    (size, length), strength = scales(rng, 2), between(rng, 0.001, 0.3)
    (text, grid, values), waves = _bump(rng, "x", length), pi * np.arange(1, 400)[:, None]
    amplitudes = 2 * strength * np.trapezoid(values * sin(waves * grid / length), grid)[:, None] + (waves == pi)
    return Case(
        f"u_t = {0.1 * length**2}*u_xx",
        f"u = {size}*(sin(pi*x/{length}) + {strength * length}*{text}) at t = 0; u = 0 on boundary",
        {"x": [0, length], "t": [0, 1]},
        lambda x, t: size * (amplitudes * sin(waves * x / length) * exp(-0.1 * waves**2 * t)).sum(0),
    )


def small_heater(rng: Generator) -> Case:
    (size,), strength, width = scales(rng, 1), between(rng, 0.001, 0.3), between(rng, 1e-5, 0.05)
    a, b = between(rng, 0.3, 0.7), between(rng, 0.3, 0.7)
    square = f"((x - {a})^2 + (y - {b})^2)"

    def answer(x: Array, y: Array) -> Array:
        distance = (x - a) ** 2 + (y - b) ** 2
        return size * (x * y - strength * (log(distance) + exp1(distance / width**2)))

    return Case(
        f"-lap(u) = {4 * size * strength / width**2}*exp(-{square}/{width**2})",
        f"u = {size}*(x*y - {strength}*log({square})) on boundary",
        {"x": [0, 1], "y": [0, 1]},
        answer,
    )


def well(rng: Generator) -> Case:
    (size, radius), ratio = scales(rng, 2), between(rng, 1e-4, 0.3)
    shapes = {"island": {"centre": [0, 0], "radius": radius}, "well": {"centre": [0, 0], "radius": ratio * radius}}

    def answer(x: Array, y: Array) -> Array:
        r = np.hypot(x, y) / radius
        return size * (1 - r**2 - (1 - ratio**2) * log(r) / log(ratio))

    domain = {"x": [-radius, radius], "y": [-radius, radius]}
    more = {"region": "island - well", "shapes": shapes}
    return Case(f"-lap(u) = {4 * size / radius**2}", "u = 0 on boundary", domain, answer, more=more)


def decades(rng: Generator) -> Case:
    (time,), low, growth = scales(rng, 1), between(rng, 1e-6, 0.03), between(rng, 3, 10)
    return Case(
        f"u_t = {growth / time}*u*(1 - u)",
        "u = seed at t = 0",
        {"t": [0, time], "seed": [low, 0.1]},
        lambda t, seed: 1 / (1 + (1 / seed - 1) * exp(-growth * t / time)),
    )


def fin_sweep(rng: Generator) -> Case:
    (size, length), low, high = scales(rng, 2), between(rng, 0.05, 1), between(rng, 3, 30)
    return Case(
        f"u_xx = (m/{length})^2*u",
        f"u = {size} at x = 0; u_x = 0 at x = {length}",
        {"x": [0, length], "m": [low, high]},
        lambda x, m: size * cosh(m * (1 - x / length)) / cosh(m),
    )


def near_resonance(rng: Generator) -> Case:
    (size, length), detuning = scales(rng, 2), between(rng, 1e-5, 0.1)
    wave = pi * int(rng.integers(1, 4)) * (1 + detuning)
    return Case(
        f"u'' + {(wave / length) ** 2}*u = 0",
        f"u = 0 at x = 0; u = {size} at x = {length}",
        {"x": [0, length]},
        lambda x: size * sin(wave * x / length) / sin(wave),
    )


def buckled_rod(rng: Generator) -> Case:
    """The answer is the stable state on the side of the small lateral load."""
    (length,), load, push = scales(rng, 1), between(rng, 3, 8), between(rng, 1e-4, 0.1)
    s = np.linspace(0, 1, 100)
    bent = solve_bvp(
        lambda _, y: [y[1], -load * sin(y[0]) - push * np.cos(y[0])],
        lambda start, end: [start[0], end[1]],
        s,
        [2.5 * sin(pi * s / 2), 4 * np.cos(pi * s / 2)],
        tol=1e-8,
        max_nodes=10_000,
    )
    return Case(
        f"{length**2}*u'' + {load}*sin(u) = -{push}*cos(u)",
        f"u = 0 at x = 0; u' = 0 at x = {length}",
        {"x": [0, length]},
        lambda x: bent.sol(x / length)[0],
    )


def eigenvalue(rng: Generator) -> Case:
    size, length = scales(rng, 2)
    wave = pi / length
    return Case(
        "u'' + P*u = 0",
        f"u = 0 on boundary; u' = {size * wave} at x = 0",
        {"x": [0, length]},
        lambda x: size * sin(wave * x),
        more={"infer": {"P": {"guess": between(rng, 0.6, 1.5) * wave**2, "positive": True}}},
        inferred={"P": wave**2},
    )


def unbalanced_source(rng: Generator) -> Case:
    (size, length), excess = scales(rng, 2), between(rng, 1e-4, 1)
    return Case(
        f"lap(u) = {size / length**2}*(cos(pi*x/{length}) + {excess})",
        "dn(u) = 0 on boundary; u = 0 at x = 0, y = 0",
        {"x": [0, length], "y": [0, length]},
        None,
    )


def dependent_equations(rng: Generator) -> Case:
    size, length, factor = scales(rng, 3)
    twin = f"{factor}*(1 + x/{length})*({length**2}*u_xx - v) = 0"
    return Case(
        f"{length**2}*u_xx = v; {twin}", f"u = 0 at x = 0; u = {size} at x = {length}", {"x": [0, length]}, None, "u v"
    )


def resonance(rng: Generator) -> Case:
    """Unforced, forced in another mode (many solutions), or forced in its own mode (none)."""
    (size, length), mode = scales(rng, 2), int(rng.integers(1, 4))
    force = f"{size}*sin({rng.choice([0, mode, mode + 1])}*pi*x/{length})"
    if rng.random() < 0.5:
        return Case(f"u'' + ({mode}*pi/{length})^2*u = {force}", "u = 0 on boundary", {"x": [0, length]}, None)
    equation = f"lap(u) + {mode**2 + 1}*(pi/{length})^2*u = {force}*sin(pi*y/{length})"
    return Case(equation, "u = 0 on boundary", {"x": [0, length], "y": [0, length]}, None)


def past_the_fold(rng: Generator) -> Case:
    (length,) = scales(rng, 1)
    return Case(f"{length**2}*u'' + {between(rng, 3.55, 6)}*exp(u) = 0", "u = 0 on boundary", {"x": [0, length]}, None)


def free_factor(rng: Generator) -> Case:
    (size, length), slope = scales(rng, 2), between(rng, 0.3, 3)
    x = np.linspace(0, length, 41)
    measured = {"x": x, "u": size * log(1 + slope * x / length) / log(1 + slope)}
    conditions = f"u = 0 at x = 0; u = {size} at x = {length}"
    return Case("(k*u_x)_x = 0", conditions, {"x": [0, length]}, None, "u k", measurements=measured)


def swapped_rates(rng: Generator) -> Case:
    """With the dose in the gut as a closed form, or as a second unknown that is not measured."""
    size, time = scales(rng, 2)
    fast, slow, t = between(rng, 10, 40) / time, between(rng, 2, 5) / time, time * np.geomspace(0.01, 1, 14)
    level = size * fast / (fast - slow) * (exp(-slow * t) - exp(-fast * t))
    guesses = {"ka": between(rng, 5, 20) / time, "ke": between(rng, 5, 20) / time, "V": between(rng, 0.3, 3)}
    more = {"infer": {name: {"guess": guess, "positive": True} for name, guess in guesses.items()}}
    measured = {"t": t, "u": level + 1e-3 * level.std() * rng.standard_normal(len(t))}
    if rng.random() < 0.5:
        equation = f"u' = {size}*ka/V*exp(-ka*t) - ke*u"
        return Case(equation, "u = 0 at t = 0", {"t": [0, time]}, None, "u", more, measured)
    start = f"u = 0 at t = 0; a = {size} at t = 0"
    return Case("u' = ka*a/V - ke*u; a' = -ka*a", start, {"t": [0, time]}, None, "u a", more, measured)


KINDS = [
    *(pulse, small_source, thin_band, small_heater, well, decades, fin_sweep, near_resonance, buckled_rod, eigenvalue),
    *(unbalanced_source, dependent_equations, resonance, past_the_fold, free_factor, swapped_rates),
]
