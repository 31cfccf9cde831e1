"""A recipe: how to train, as data. Loads no torch."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator, model_validator

from solvers.errors import InputError
from solvers.io.textfile import located, read_toml
from solvers.phases import PHASES

FORMAT = 1
MAX_GIGABYTES = 8
_WORKING_COPIES = 200


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation is not bool:
            raise ValueError("input should not be true or false")
        if not isinstance(value, str):
            return value
        return re.sub(r"(?<=[a-z])[ _](?=[a-z])", "-", value.strip().lower()).replace("l-bfgs", "lbfgs")


class PhaseSpec(_Strict):
    """One phase and its share of the budget. What it leaves unused goes to those after it."""

    method: str
    share: float = Field(default=1.0, gt=0, le=1e6)

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        if method not in PHASES:
            raise ValueError(f"input should be one of {', '.join(map(repr, PHASES))}")
        return method

    @model_validator(mode="before")
    @classmethod
    def _named(cls, entry: Any) -> Any:
        if isinstance(entry, dict):
            return {key.lower(): value for key, value in entry.items()}
        return entry if isinstance(entry, cls) else {"method": entry}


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

    @field_validator("phases", mode="before")
    @classmethod
    def _listed(cls, phases: Any) -> Any:
        return phases if isinstance(phases, list | tuple) else [phases]

    def with_knobs(self, knobs: Mapping[str, Any]) -> "Recipe":
        """A copy with fields set by name. `polish` and `rescue` are knobs too: they rewrite the phases.

        `polish` replaces the last phase. `rescue` puts Adam and the rescue before it, or takes the rescue out.
        """
        fields = self.model_dump() | dict(knobs)
        *first, last = _validate({"phases": fields["phases"]}).phases
        rescue = fields.pop("rescue", None)
        if rescue not in (None, True, False):
            raise InputError(f"input should be true or false, and is {rescue!r:.60}", key="rescue")
        if rescue is not None and not rescue:
            first = [phase for phase in first if phase.method != "rescue"]
        elif rescue and not any(phase.method == "rescue" for phase in first):
            first = list(BUILT_IN["hybrid"].phases[:-1])
        last_fields = {"method": fields.pop("polish", last.method), "share": last.share}
        return _validate(fields | {"phases": [*first, last_fields]})

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json"))


def _published(*phases: tuple[str, float]) -> Recipe:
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
        return check_recipe(recipe)
    if str(recipe).lower() in BUILT_IN:
        return BUILT_IN[str(recipe).lower()]
    if not Path(recipe).is_file():
        raise InputError("no such recipe", recipe, hint=f"Give a recipe file or one of {', '.join(BUILT_IN)}.")
    with located(file=recipe):
        return check_recipe(read_recipe(Path(recipe)))


def read_recipe(path: Path) -> Recipe:
    with located(file=path):
        written = {key.strip().lower(): value for key, value in read_toml(path).items()}
        if isinstance(written.get("format"), int) and written["format"] > FORMAT:
            raise InputError(f"this release reads format {FORMAT}", key="format", hint="Upgrade pinnsmith.")
        base = str(written.pop("base", "auto")).lower()
        if base not in BUILT_IN:
            raise InputError(f"no built-in recipe {base!r}", key="base", hint=f"Choose from {', '.join(BUILT_IN)}.")
        return BUILT_IN[base].with_knobs(written)


def check_recipe(recipe: Recipe) -> Recipe:
    """Refuse a rescue that could never fire, and optimisers that keep more copies of the weights than memory holds."""
    methods = [phase.method for phase in recipe.phases]
    if "rescue" in methods and "adam" not in methods[: methods.index("rescue")]:
        raise InputError("the rescue starts from Adam's plateau", key="phases", hint="Put adam before it.")
    weights = (recipe.depth - 1) * recipe.width**2
    kept = {"lbfgs": 2 * recipe.history, "broyden": 2 * recipe.history, "rescue": 3 * recipe.population}
    copies = _WORKING_COPIES + max(kept.get(method, 0) for method in methods)
    if (gigabytes := 8 * weights * copies / 1e9) > MAX_GIGABYTES:
        cause = f"{copies:,} copies of {weights:,} weights take {gigabytes:.1f} GB, and the limit is {MAX_GIGABYTES} GB"
        raise InputError(cause, hint="Lower width, depth, history or population.")
    return recipe


def _validate(fields: Mapping[str, Any]) -> Recipe:
    try:
        return Recipe.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
    key = ".".join(part for part in first["loc"] if isinstance(part, str))
    if first["type"] == "extra_forbidden":
        keys = list(PhaseSpec.model_fields) if len(first["loc"]) > 1 else ["base", *Recipe.model_fields]
        raise InputError("no such key", key=key, hint=f"The keys are {', '.join(keys)}.")
    cause = first["msg"].removeprefix("Value error, ").replace("Input", "input").replace("Tuple", "the list")
    raise InputError(cause if first["type"] == "missing" else f"{cause}, and is {first['input']!r:.60}", key=key)
