"""A search space: a base recipe, and the knobs that a search may turn on it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
    distribution_to_json,
    json_to_distribution,
)

from solvers.recipe import BUILT_IN, Recipe

POLISHES = ("gauss-newton", "broyden", "lbfgs")
# These decide which of the other knobs act, so they are drawn first.
STRUCTURAL = ("polish", "rescue")
_NEEDED_PHASE = {
    "learning_rate": "adam",
    "warmup": "adam",
    "patience": "adam",
    "population": "rescue",
    "sigma": "rescue",
    "history": "lbfgs",
}


@dataclass(frozen=True)
class Space:
    name: str
    base: Recipe
    knobs: Mapping[str, BaseDistribution]
    presets: tuple[Mapping[str, Any], ...] = ()
    """Changes to the base that often pay, and that only pay together, so a sampler would be slow to find them."""

    def draw(self, choose: Callable[[str, BaseDistribution], Any]) -> dict[str, Any]:
        """Values for the knobs that act, given the choices made before them."""
        chosen = {name: choose(name, self.knobs[name]) for name in STRUCTURAL if name in self.knobs}
        recipe = self.base.with_knobs(chosen)
        rest = (name for name in self.knobs if name not in chosen and acts(name, recipe))
        return chosen | {name: choose(name, self.knobs[name]) for name in rest}

    def structures(self) -> list[dict[str, Any]]:
        """Every combination of the knobs that decide which others act."""
        choices = {name: vars(self.knobs[name])["choices"] for name in STRUCTURAL if name in self.knobs}
        return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]

    def starts(self) -> list[dict[str, Any]]:
        """The first trials: the base recipe's own values, where the ranges hold them, and then each preset."""
        methods = [phase.method for phase in self.base.phases]
        values = self.base.model_dump() | {"polish": methods[-1], "rescue": "rescue" in methods}
        own = {name: values[name] for name, knob in self.knobs.items() if _holds(knob, values[name])}
        return [own | dict(changes) for changes in ({}, *self.presets)]

    def as_json(self) -> dict[str, Any]:
        knobs = {name: json.loads(distribution_to_json(knob)) for name, knob in self.knobs.items()}
        return {"name": self.name, "base": self.base.model_dump(mode="json"), "knobs": knobs}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Space":
        knobs = {name: json_to_distribution(json.dumps(knob)) for name, knob in stored["knobs"].items()}
        return cls(stored["name"], Recipe.model_validate(stored["base"]), knobs)


def acts(knob: str, recipe: Recipe) -> bool:
    return knob not in _NEEDED_PHASE or any(phase.method == _NEEDED_PHASE[knob] for phase in recipe.phases)


def _holds(knob: Any, value: Any) -> bool:
    return value in knob.choices if isinstance(knob, CategoricalDistribution) else knob.low <= value <= knob.high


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


def _full(base: Recipe) -> dict[str, BaseDistribution]:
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
SPACES = {
    "hybrid": Space("hybrid", BUILT_IN["hybrid"], _six_knobs(BUILT_IN["hybrid"])),
    "hybrid-newton": Space("hybrid-newton", _HYBRID_NEWTON, _NEWTON_RANGES),
    "full": Space("full", BUILT_IN["auto"], _full(BUILT_IN["auto"]), (_SHALLOW_SINES, _QUICK_STEPS)),
}
