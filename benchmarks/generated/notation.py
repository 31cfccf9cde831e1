"""Problems with tables, integrals, delays, point sources, vectors, complex fields and outputs."""

import numpy as np
from numpy import cos, cosh, exp, log, pi, sin, sinh
from numpy.random import Generator
from scipy.special import factorial

from benchmarks.generated.case import Case, between, scales
from solvers.problem.problem import Array


def tabulated_load(rng: Generator) -> Case:
    """A logged inflow with one spike between close rows."""
    size, time = scales(rng, 2)
    at, width = between(rng, 0.3, 0.7), between(rng, 1e-5, 1e-2)
    even = np.linspace(0, 1, int(rng.integers(5, 40)))
    rows = np.sort(np.r_[even[abs(even - at) > 2 * width], at + width * np.array([-1, 0, 1])])
    loads = rng.random(len(rows)) + (rows == at) * between(rng, 0.003, 1) / width

    def answer(t: Array) -> Array:
        spans = np.clip(t[:, None] / time - rows[:-1], 0, np.diff(rows))
        return size * (spans * (loads[:-1] + spans * np.diff(loads) / np.diff(rows) / 2)).sum(1)

    return Case(
        "u' = q(t)",
        "u = 0 at t = 0",
        {"t": [0, time]},
        answer,
        tables={"q": {"t": rows * time, "q": loads * size / time}},
        outputs={f"u({time})": answer(np.array([time]))[0]},
    )


def tabulated_law(rng: Generator) -> Case:
    """A conductivity that is linear between rows. One table in four ends below the answer, which has no right value."""
    (size, length), top = scales(rng, 2), 1.2 if rng.random() < 0.75 else between(rng, 0.7, 0.97)
    rows = np.linspace(0, top, int(rng.integers(3, 12)))
    law, levels = 1 + between(rng, 0.3, 5) * (rows**2 + rng.random(len(rows)) / 5), np.linspace(0, 1, 100_001)
    potential = np.r_[0, np.cumsum(np.interp((levels[1:] + levels[:-1]) / 2, rows, law))] / (len(levels) - 1)
    return Case(
        "(k(u)*u_x)_x = 0",
        f"u = 0 at x = 0; u = {size} at x = {length}",
        {"x": [0, length]},
        (lambda x: size * np.interp(potential[-1] * x / length, potential, levels)) if top > 1 else None,
        tables={"k": {"u": rows * size, "k": law}},
    )


def memory(rng: Generator) -> Case:
    (size, time), turns = scales(rng, 2), between(rng, 2, 15)
    return Case(
        f"u' = -{(turns / time) ** 2}*integral(u(s), s, 0, t)",
        f"u = {size} at t = 0",
        {"t": [0, time]},
        lambda t: size * cos(turns * t / time),
    )


def delay(rng: Generator) -> Case:
    (size, time), lags, rate = scales(rng, 2), between(rng, 2, 5), between(rng, 0.5, 1.5)
    steps = np.arange(1, 7)[:, None]
    return Case(
        f"u' = -{rate * lags / time}*u(t - {time / lags})",
        f"u = {size} at t = 0",
        {"t": [0, time]},
        lambda t: (
            size * (1 + ((-rate * np.maximum(0, t * lags / time - steps + 1)) ** steps / factorial(steps)).sum(0))
        ),
    )


def feedback(rng: Generator) -> Case:
    """A source that grows with the field's own mean, nearly to where no solution is left."""
    (size, length), gap = scales(rng, 2), between(rng, 1e-3, 0.9)
    return Case(
        f"-{length**2}*u'' = {size} + {12 * (1 - gap)}*mean(u)",
        "u = 0 on boundary",
        {"x": [0, length]},
        lambda x: size / gap * x / length * (1 - x / length) / 2,
        outputs={"max(u)": size / gap / 8},
    )


def point_load(rng: Generator) -> Case:
    (size, length), at, m = scales(rng, 2), between(rng, 0.05, 0.9), between(rng, 0.5, 30)
    return Case(
        f"-u'' + {(m / length) ** 2}*u = {size / length}*delta(x - {at * length})",
        "u = 0 on boundary",
        {"x": [0, length]},
        lambda x: (
            size * sinh(m * np.minimum(x / length, at)) * sinh(m * (1 - np.maximum(x / length, at))) / m / sinh(m)
        ),
        outputs={"integral(u)": size * length * (1 - cosh(m * (at - 0.5)) / cosh(m / 2)) / m**2},
    )


def point_source(rng: Generator) -> Case:
    (size,), strength = scales(rng, 1), between(rng, 0.001, 0.3)
    a, b = between(rng, 0.3, 0.7), between(rng, 0.3, 0.7)
    return Case(
        f"-lap(u) = {4 * pi * size * strength}*delta(x - {a})*delta(y - {b})",
        f"u = {size}*(x*y - {strength}*log((x - {a})^2 + (y - {b})^2)) on boundary",
        {"x": [0, 1], "y": [0, 1]},
        lambda x, y: size * (x * y - strength * log((x - a) ** 2 + (y - b) ** 2)),
    )


def elastic_wave(rng: Generator) -> Case:
    """A displacement without rotation, in vector form, of a material that may be nearly incompressible."""
    (size, length), stiffness, wave = scales(rng, 2), between(rng, 1, 300), between(rng, 1, 6)
    k = wave / length
    shape = f"{size}*[cos({k}*x)*sin({k}*y), sin({k}*x)*cos({k}*y)]"
    return Case(
        f"lap(U) + {stiffness}*grad(div(U)) = -{2 * k**2 * (1 + stiffness)}*{shape}",
        f"U = {shape} on boundary",
        {"x": [0, length], "y": [0, length]},
        lambda x, y: [size * cos(k * x) * sin(k * y), size * sin(k * x) * cos(k * y)],
        "u v",
        {"define": {"U": "[u, v]"}},
    )


def damped_wave(rng: Generator) -> Case:
    (size, length), turns, loss = scales(rng, 2), between(rng, 3, 60), between(rng, 0.01, 3)
    k = f"(({turns} + {loss}*i)/{length})"

    def answer(x: Array) -> list[Array]:
        wave = size * exp(1j * (turns + 1j * loss) * x / length)
        return [wave.real, wave.imag]

    return Case(
        f"u'' + {k}^2*u = 0",
        f"u = {size} at x = 0; u' = i*{k}*u at x = {length}",
        {"x": [0, length]},
        answer,
        more={"complex": ["u"]},
        outputs={f"abs(u({length}))": size * exp(-loss)},
    )


KINDS = [
    *(tabulated_load, tabulated_law, memory, delay, feedback),
    *(point_load, point_source, elastic_wave, damped_wave),
]
