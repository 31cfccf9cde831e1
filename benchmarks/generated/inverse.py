"""Constants to infer from a dozen to a hundred noisy measurements, in time and in space."""

from dataclasses import replace

import numpy as np
from numpy import cos, cosh, exp, pi, sin
from numpy.random import Generator
from scipy.optimize import brentq
from scipy.signal import lfilter

from benchmarks.generated.case import Case, between, scales
from solvers.problem.problem import Array


def _measured(rng: Generator, case: Case) -> Case:
    """Noise is independent and even, or stated and uneven, or grows with the signal, or drifts along the last axis."""
    assert case.answer is not None
    count, kind = int(between(rng, 12, 100)), rng.choice(["even", "even", "stated", "relative", "drifting"])
    low, high = np.transpose(list(case.domain.values()))
    points = rng.uniform(low, high, (count, len(low)))
    points = points[points[:, -1].argsort()]
    values, noise = case.answer(*points.T), rng.standard_normal(count)
    sigmas = np.full(count, between(rng, 1e-4, 3e-2) * values.std())
    if kind == "stated":
        sigmas *= rng.choice([0.3, 1, 3], count)
    elif kind == "relative":
        sigmas *= abs(values) / abs(values).mean()
    elif kind == "drifting":
        noise = lfilter([0.8], [1, -0.6], noise)
    columns = dict(zip(case.domain, points.T, strict=True)) | {"u": values + sigmas * noise}
    guesses = {name: {"guess": true * between(rng, 0.5, 2), "positive": True} for name, true in case.inferred.items()}
    return replace(
        case, measurements=columns | ({"sigma": sigmas} if kind == "stated" else {}), more={"infer": guesses}
    )


def cooling(rng: Generator) -> Case:
    size, time = scales(rng, 2)
    true = {"k": between(rng, 1, 5) / time}
    case = Case(
        f"u' = -k*(u - {size})",
        f"u = {4 * size} at t = 0",
        {"t": [0, time]},
        lambda t: size * (1 + 3 * exp(-true["k"] * t)),
        inferred=true,
    )
    return _measured(rng, case)


def growth(rng: Generator) -> Case:
    size, time = scales(rng, 2)
    rate = between(rng, 4, 10) / time
    case = Case(
        "u' = r*u*(1 - u/K)",
        f"u = {size / 20} at t = 0",
        {"t": [0, time]},
        lambda t: size / (1 + 19 * exp(-rate * t)),
        inferred={"r": rate, "K": size},
    )
    return _measured(rng, case)


def damper(rng: Generator) -> Case:
    size, time = scales(rng, 2)
    rate, decay = between(rng, 3, 7) / time, between(rng, 0.7, 2) / time
    case = Case(
        "u'' + c*u' + k*u = 0",
        f"u = {size} at t = 0; u' = 0 at t = 0",
        {"t": [0, time]},
        lambda t: size * exp(-decay * t) * (cos(rate * t) + decay / rate * sin(rate * t)),
        inferred={"c": 2 * decay, "k": rate**2 + decay**2},
    )
    return _measured(rng, case)


def fin(rng: Generator) -> Case:
    (size, length), m = scales(rng, 2), between(rng, 1, 5)
    case = Case(
        "u'' = h*u",
        f"u = {size} at x = 0; u' = 0 at x = {length}",
        {"x": [0, length]},
        lambda x: size * cosh(m * (1 - x / length)) / cosh(m),
        inferred={"h": (m / length) ** 2},
    )
    return _measured(rng, case)


def diffusivity(rng: Generator) -> Case:
    (size, length, time), fourier = scales(rng, 3), between(rng, 0.03, 0.2)
    case = Case(
        "u_t = D*u_xx",
        f"u = {size}*(sin(pi*x/{length}) + sin(2*pi*x/{length})/2) at t = 0; u = 0 on boundary",
        {"x": [0, length], "t": [0, time]},
        lambda x, t: (
            size * sum(sin(n * pi * x / length) * exp(-fourier * (n * pi) ** 2 * t / time) / n for n in (1, 2))
        ),
        inferred={"D": fourier * length**2 / time},
    )
    return _measured(rng, case)


def bath(rng: Generator) -> Case:
    """A slab dropped into a bath. Its start and its face disagree, which a small network never quite follows."""
    (size, length, time), biot, fourier = scales(rng, 3), between(rng, 0.5, 5), between(rng, 0.5, 2)
    roots = np.array([[brentq(lambda z: z * sin(z) - biot * cos(z), n * pi, (n + 0.5) * pi)] for n in range(200)])

    def answer(x: Array, t: Array) -> Array:
        amplitudes = 4 * sin(roots) / (2 * roots + sin(2 * roots))
        return size * (amplitudes * cos(roots * x / length) * exp(-fourier * roots**2 * t / time)).sum(0)

    k = fourier * length**2 / time
    case = Case(
        "u_t = k*u_xx",
        f"u = {size} at t = 0; u_x = 0 at x = 0; -k*u_x = h*u at x = {length}",
        {"x": [0, length], "t": [0, time]},
        answer,
        inferred={"k": k, "h": biot * k / length},
    )
    return _measured(rng, case)


def anisotropy(rng: Generator) -> Case:
    (size, length), ratio = scales(rng, 2), between(rng, 0.2, 2)
    case = Case(
        "a*u_xx + u_yy = 0",
        f"u = 0 at x = 0; u = 0 at x = {length}; u_y = 0 at y = 0; u = {size}*sin(pi*x/{length}) at y = {length}",
        {"x": [0, length], "y": [0, length]},
        lambda x, y: size * sin(pi * x / length) * cosh(pi * ratio**0.5 * y / length) / cosh(pi * ratio**0.5),
        inferred={"a": ratio},
    )
    return _measured(rng, case)


KINDS = [cooling, growth, damper, fin, diffusivity, bath, anisotropy]
