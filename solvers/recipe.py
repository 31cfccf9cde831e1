"""A recipe: how to train, as data. Loads no torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from solvers.errors import InputError
from solvers.textfile import read_toml

Method = Literal["adam", "rescue", "lbfgs", "broyden", "gauss-newton"]
FORMAT = 1


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class PhaseSpec(_Strict):
    """One phase and its share of the budget. What it leaves unused goes to those after it."""

    method: Method
    share: float = Field(default=1.0, gt=0)


class Recipe(_Strict):
    format: Literal[1] = 1
    phases: tuple[PhaseSpec, ...] = Field(default=(PhaseSpec(method="gauss-newton"),), min_length=1, max_length=16)

    # The network and its points. With `grow`, these are where it starts.
    width: int = Field(default=8, ge=2, le=512)
    depth: int = Field(default=5, ge=1, le=12)
    features: Literal["auto", "plain", "fourier"] = "auto"
    frequency: float = Field(default=1.0, gt=0, le=1000)
    points: int = Field(default=800, ge=16, le=2_000_000)
    grow: bool = True
    march: bool = True
    conditions: Literal["auto", "soft"] = "auto"
    precision: Literal["auto", "float32", "float64"] = "auto"

    # The optimisers.
    weight_ratio: float = Field(default=1.0, gt=0)
    learning_rate: float = Field(default=3e-3, gt=0)
    warmup: int = Field(default=500, ge=0)
    patience: int = Field(default=100, ge=1)
    population: int = Field(default=16, ge=4, le=1024)
    sigma: float = Field(default=0.01, gt=0)
    history: int = Field(default=50, ge=1, le=1000)

    def with_knobs(self, knobs: Mapping[str, Any]) -> "Recipe":
        """A copy with fields set by name. `polish` and `rescue` are knobs too: they rewrite the phases.

        `polish` replaces the last phase. `rescue` puts Adam and the rescue before it, or takes the rescue out.
        """
        fields = self.model_dump() | dict(knobs)
        *first, last = (PhaseSpec.model_validate(phase) for phase in fields["phases"])
        rescue = fields.pop("rescue", None)
        if rescue is not None and not rescue:
            first = [phase for phase in first if phase.method != "rescue"]
        elif rescue and not any(phase.method == "rescue" for phase in first):
            first = list(BUILT_IN["hybrid"].phases[:-1])
        last_fields = {"method": fields.pop("polish", last.method), "share": last.share}
        return _validate(fields | {"phases": [*first, last_fields]}, None)

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json"))


def _published(*phases: tuple[Method, float]) -> Recipe:
    specs = tuple(PhaseSpec(method=method, share=share) for method, share in phases)
    return Recipe(phases=specs, width=24, depth=4, frequency=3, points=1500, grow=False, march=False, conditions="soft")


BUILT_IN = {
    "auto": Recipe(),
    "adam": _published(("adam", 1)),
    "lbfgs": _published(("lbfgs", 1)),
    "adam-lbfgs": _published(("adam", 0.3), ("lbfgs", 0.7)),
    "hybrid": _published(("adam", 0.3), ("rescue", 0.05), ("lbfgs", 0.65)),
}


def load_recipe(recipe: "str | Path | Recipe") -> Recipe:
    """A built-in recipe by its name, or a recipe file. A file may start from a built-in one with `base`."""
    if isinstance(recipe, Recipe):
        return recipe
    if str(recipe).lower() in BUILT_IN:
        return BUILT_IN[str(recipe).lower()]
    if not Path(recipe).is_file():
        raise InputError("no such recipe", recipe, hint=f"Give a recipe file or one of {', '.join(BUILT_IN)}.")
    fields = {key.lower(): value for key, value in read_toml(Path(recipe)).items()}
    base = str(fields.pop("base", "auto")).lower()
    if base not in BUILT_IN:
        raise InputError(f"no built-in recipe {base!r}", recipe, "base", f"Choose from {', '.join(BUILT_IN)}.")
    return _validate(BUILT_IN[base].model_dump() | fields, recipe)


def _validate(fields: Mapping[str, Any], file: object) -> Recipe:
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        hint = f"The keys are {', '.join(Recipe.model_fields)}." if first["type"] == "extra_forbidden" else None
        raise InputError(first["msg"].lower(), file, ".".join(map(str, first["loc"])), hint) from None
