"""Problems with nothing hidden in them."""

import numpy as np
from numpy import cos, exp, pi, sin, tanh
from numpy.random import Generator

from benchmarks.generated.case import Case, between, scales
from solvers.problem.problem import Array


def boundary_layer(rng: Generator) -> Case:
    (size, length), width = scales(rng, 2), between(rng, 1e-3, 0.3)
    return Case(
        f"{width}*{length}*u'' - u' = -{size}/{length}",
        "u = 0 on boundary",
        {"x": [0, length]},
        lambda x: size * (x / length - (exp((x / length - 1) / width) - exp(-1 / width)) / (1 - exp(-1 / width))),
    )


def oscillator(rng: Generator) -> Case:
    size, time = scales(rng, 2)
    rate, decay = between(rng, 5, 60) / time, between(rng, 0.1, 5) / time
    return Case(
        f"u'' + {2 * decay}*u' + {rate**2 + decay**2}*u = 0",
        f"u = {size} at t = 0; u' = {-decay * size} at t = 0",
        {"t": [0, time]},
        lambda t: size * exp(-decay * t) * cos(rate * t),
    )


def quench(rng: Generator) -> Case:
    """A slab whose faces are suddenly cooled, with its temperature on top of an offset."""
    (size, length, time), fourier = scales(rng, 3), between(rng, 0.02, 0.5)
    waves = pi * np.arange(1, 600, 2)[:, None]
    return Case(
        f"u_t = {fourier * length**2 / time}*u_xx",
        f"u = {6 * size} at t = 0; u = {5 * size} on boundary",
        {"x": [0, length], "t": [0, time]},
        lambda x, t: size * (5 + (4 / waves * sin(waves * x / length) * exp(-fourier * waves**2 * t / time)).sum(0)),
    )


def plate(rng: Generator) -> Case:
    (size, length), across, along = scales(rng, 2), int(rng.integers(1, 5)), int(rng.integers(1, 4))
    a, b = across * pi / length, along * pi / length
    return Case(
        f"-lap(u) = {size * (a**2 + b**2)}*sin({a}*x)*cos({b}*y)",
        f"u = 0 at x = 0; u = 0 at x = {length}; u_y = 0 at y = 0; u_y = 0 at y = {length}",
        {"x": [0, length], "y": [0, length]},
        lambda x, y: size * sin(a * x) * cos(b * y),
    )


def string(rng: Generator) -> Case:
    (size, length, time), periods = scales(rng, 3), between(rng, 0.3, 2)
    return Case(
        f"u_tt = {(2 * periods * length / time) ** 2}*u_xx",
        f"u = {size}*sin(pi*x/{length}) at t = 0; u_t = 0 at t = 0; u = 0 on boundary",
        {"x": [0, length], "t": [0, time]},
        lambda x, t: size * sin(pi * x / length) * cos(2 * pi * periods * t / time),
    )


def travelling_front(rng: Generator) -> Case:
    (length,), width = scales(rng, 1), between(rng, 0.01, 0.3)
    front = f"{length}*(0.5 - 0.5*tanh((x/{length} - 0.25 - 0.5*t)/{width}))"
    return Case(
        f"u_t + u*u_x = {width * length**2 / 4}*u_xx",
        f"u = {front} at t = 0; u = {front} on boundary",
        {"x": [0, length], "t": [0, 1]},
        lambda x, t: length * (0.5 - 0.5 * tanh((x / length - 0.25 - 0.5 * t) / width)),
    )


def two_materials(rng: Generator) -> Case:
    (size, length, contrast), share = scales(rng, 3), between(rng, 0.2, 0.8)

    def resistance(x: Array | float) -> Array:
        return np.minimum(x / length, share) + np.maximum(x / length - share, 0) / contrast

    return Case(
        f"(where(x < {share * length}, 1, {contrast})*u_x)_x = 0",
        f"u = 0 at x = 0; u = {size} at x = {length}",
        {"x": [0, length]},
        lambda x: size * resistance(x) / resistance(length),
    )


def reaction(rng: Generator) -> Case:
    size, time = scales(rng, 2)
    first, second = between(rng, 2, 100) / time, between(rng, 0.2, 1.5) / time
    return Case(
        f"a' = -{first}*a; b' = {first}*a - {second}*b",
        f"a = {size} at t = 0; b = 0 at t = 0",
        {"t": [0, time]},
        lambda t: [size * exp(-first * t), size * first / (first - second) * (exp(-second * t) - exp(-first * t))],
        "a b",
    )


def weak_cooling(rng: Generator) -> Case:
    """Nearly insulated, so that a small miss moves the level far; but the solution is unique."""
    (size, length), biot = scales(rng, 2), between(rng, 1e-4, 1)
    return Case(
        f"-u'' = {size / length**2}",
        f"u' = 0 at x = 0; -u' = {biot / length}*u at x = {length}",
        {"x": [0, length]},
        lambda x: size * (1 / biot + (1 - (x / length) ** 2) / 2),
    )


def cantilever(rng: Generator) -> Case:
    size, length = scales(rng, 2)
    return Case(
        f"u_xxxx = {24 * size / length**4}",
        f"u = 0 at x = 0; u_x = 0 at x = 0; u_xx = 0 at x = {length}; u_xxx = 0 at x = {length}",
        {"x": [0, length]},
        lambda x: size * np.polyval([1, -4, 6, 0, 0], x / length),
    )


KINDS = [
    *(boundary_layer, oscillator, quench, plate, string, travelling_front),
    *(two_materials, reaction, weak_cooling, cantilever),
]
