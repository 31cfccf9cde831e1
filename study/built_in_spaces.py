"""The spaces that can be named without a file."""

from typing import get_args

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from solvers.recipe import BUILT_IN, NETWORKS, Recipe
from study.space import Space

POLISHES = ("gauss-newton", "broyden", "lbfgs")


def _around(value: float, below: float, above: float) -> BaseDistribution:
    """From `value / below` to `value * above`, on a log scale."""
    if isinstance(value, int):
        return IntDistribution(max(1, round(value / below)), max(1, round(value * above)), log=True)
    return FloatDistribution(float(f"{value / below:.3g}"), float(f"{value * above:.3g}"), log=True)


def _six_knobs(base: Recipe) -> dict[str, BaseDistribution]:
    return {
        "warmup": _around(base.warmup, 10, 4),
        "patience": _around(base.patience, 10, 5),
        "population": _around(base.population, 2, 4),
        "sigma": _around(base.sigma, 100, 10),
        "weight_ratio": _around(base.weight_ratio, 100, 100),
        "history": _around(base.history, 10, 4),
    }


def _network(base: Recipe) -> dict[str, BaseDistribution]:
    return _six_knobs(base) | {
        "polish": CategoricalDistribution(POLISHES),
        "rescue": CategoricalDistribution((False, True)),
        "width": _around(base.width, 1.4, 3),
        "depth": IntDistribution(1, base.depth + 2),
        "features": CategoricalDistribution(("auto", "plain", "fourier")),
        "frequency": _around(base.frequency, 2, 6),
        "points": _around(base.points, 4, 3),
        "learning_rate": _around(base.learning_rate, 10, 10),
    }


def _architectures(base: Recipe) -> dict[str, BaseDistribution]:
    named = {name: get_args(Recipe.model_fields[name].annotation) for name in ("activation", "schedule")}
    named |= {"network": tuple(NETWORKS), "opening": ("adam", "soap"), "polish": ("lbfgs", "gauss-newton")}
    return {name: CategoricalDistribution(choices) for name, choices in named.items()} | {
        "width": _around(base.width, 1.5, 2),
        "depth": IntDistribution(2, base.depth + 1),
        "learning_rate": _around(base.learning_rate, 10, 10),
        "weight_ratio": _around(base.weight_ratio, 10, 100),
    }


_SMALL = BUILT_IN["adam-lbfgs"].with_knobs({"width": 12, "depth": 3, "frequency": 1, "points": 800})
_SHALLOW_SINES = {"features": "fourier", "depth": 2, "width": 14, "points": 500, "weight_ratio": 5.0}
_QUICK_STEPS = {"depth": 3, "width": 10, "points": 350, "weight_ratio": 5.0}
_NEWTON_PHASES = [
    {"method": "adam", "share": 0.12},
    {"method": "rescue", "share": 0.05},
    {"method": "gauss-newton", "share": 0.83},
]
_HYBRID_NEWTON = BUILT_IN["hybrid"].with_knobs(
    {"phases": _NEWTON_PHASES, "width": 10, "frequency": 1, "points": 700, "warmup": 50, "patience": 10}
)
_NEWTON_RANGES = {
    "weight_ratio": FloatDistribution(1e-2, 1e6, log=True),
    "warmup": IntDistribution(20, 100, log=True),
    "patience": IntDistribution(5, 30, log=True),
    "population": IntDistribution(8, 32, log=True),
    "sigma": FloatDistribution(1e-3, 1e-1, log=True),
}
_DEGREES = {"degree": CategoricalDistribution(("auto", 4, 6, 8, 10, 12))}
_MODELS = {"model": CategoricalDistribution(("auto", "network"))} | _DEGREES
_NETWORK_PRESETS = (_SHALLOW_SINES, _QUICK_STEPS)
_FULL_PRESETS = tuple({"model": "network"} | changes for changes in ({}, *_NETWORK_PRESETS))
SPACES = {
    "full": Space("full", BUILT_IN["auto"], _MODELS | _network(BUILT_IN["auto"]), _FULL_PRESETS),
    "network": Space("network", BUILT_IN["auto"], _network(BUILT_IN["auto"]), _NETWORK_PRESETS),
    "cells": Space("cells", BUILT_IN["auto"].with_knobs({"model": "cells"}), {"degree": IntDistribution(4, 12)}),
    "hybrid": Space("hybrid", BUILT_IN["hybrid"], _six_knobs(BUILT_IN["hybrid"])),
    "hybrid-newton": Space("hybrid-newton", _HYBRID_NEWTON, _NEWTON_RANGES),
    "architectures": Space("architectures", _SMALL, _architectures(_SMALL)),
}
