"""A search space: a base recipe, and the hyperparameters that a search may change in it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    distribution_to_json,
    json_to_distribution,
)

from solvers.recipe import STRUCTURAL_KNOBS, Recipe
from study.digests import digest_of_code

_CELL_KNOBS = ("model", "degree")


@dataclass(frozen=True)
class Space:
    name: str
    base: Recipe
    knobs: Mapping[str, BaseDistribution]
    presets: tuple[Mapping[str, Any], ...] = ()
    """Changes to the base that often pay, and that only pay together, so a sampler would be slow to find them."""

    def __post_init__(self) -> None:
        """`auto` would take cells for the one trial that leaves the network's settings as they are."""
        if self.base.model == "auto" and "model" not in self.knobs and self.knobs.keys() - _CELL_KNOBS:
            object.__setattr__(self, "base", self.base.with_knobs({"model": "network"}))

    def draw(self, choose: Callable[[str, BaseDistribution], Any]) -> dict[str, Any]:
        """Values for the hyperparameters that act. Those that decide which others act are drawn first."""
        chosen: dict[str, Any] = {}
        recipe = self.base
        for name in sorted(self.knobs, key=lambda name: (*STRUCTURAL_KNOBS, name).index(name)):
            if recipe.uses(name) and (name in _CELL_KNOBS or not recipe.may_use_cells):
                chosen[name] = choose(name, self.knobs[name])
                recipe = self.base.with_knobs(chosen) if name in STRUCTURAL_KNOBS else recipe
        return chosen

    def structures(self) -> list[dict[str, Any]]:
        """Every combination of the hyperparameters that decide which others act."""
        choices = {name: vars(self.knobs[name])["choices"] for name in STRUCTURAL_KNOBS if name in self.knobs}
        return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]

    def acting(self, structure: Mapping[str, Any]) -> set[str]:
        return set(self.draw(lambda name, _: structure.get(name)))

    def starts(self) -> list[dict[str, Any]]:
        """The first trials: the base recipe's own values, where the ranges hold them, and then each preset."""
        own = {name: self.base.knob(name) for name, knob in self.knobs.items() if _holds(knob, self.base.knob(name))}
        return [own | dict(changes) for changes in ({}, *self.presets)]

    def as_json(self) -> dict[str, Any]:
        """Of the user's code it holds only a digest, so nothing that is stored can run."""
        knobs = {name: json.loads(distribution_to_json(knob)) for name, knob in self.knobs.items()}
        code = {name: digest_of_code(text, name) for name, text in self.base.code.items()}
        return {"name": self.name, "base": self.base.model_dump(mode="json"), "knobs": knobs, "code": code}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Space":
        knobs = {name: json_to_distribution(json.dumps(knob)) for name, knob in stored["knobs"].items()}
        return cls(stored["name"], Recipe.model_validate(stored["base"]), knobs)


def _holds(knob: Any, value: Any) -> bool:
    if isinstance(knob, CategoricalDistribution):
        return value in knob.choices
    return not isinstance(value, str) and knob.low <= value <= knob.high
