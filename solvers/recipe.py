"""A recipe: how to train, as data. Loads no torch."""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    PrivateAttr,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from solvers.errors import InputError
from solvers.io.textfile import located, read_toml
from solvers.user_code import Code, file_of, names_code, read_code

FORMAT = 1
MAX_GIGABYTES = 8
_WORKING_COPIES = 200

PHASES = {
    "adam": "solvers.phases.adam:Adam",
    "soap": "solvers.phases.soap:Soap",
    "rescue": "solvers.phases.cma_rescue:Rescue",
    "lbfgs": "solvers.phases.lbfgs:Lbfgs",
    "broyden": "solvers.phases.broyden:Broyden",
    "gauss-newton": "solvers.phases.gauss_newton:GaussNewton",
}
NETWORKS = {
    "mlp": "solvers.network.mlp:Mlp",
    "modified-mlp": "solvers.network.gated:ModifiedMlp",
    "piratenet": "solvers.network.gated:PirateNet",
}
TORCH_OPTIMISERS = (
    *("ASGD", "Adadelta", "Adafactor", "Adagrad", "Adam", "AdamW", "Adamax"),
    *("LBFGS", "Muon", "NAdam", "RAdam", "RMSprop", "Rprop", "SGD"),
)
Schedule = Literal["constant", "cosine", "exponential", "warmup-cosine"]
_SPELLINGS = {"l-bfgs": "lbfgs", "pirate-net": "piratenet", "silu": "swish", "sine": "sin"}


def _listed(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _as_typed(cls, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[str(info.field_name)].annotation in (int, float, Literal[1]):
            raise ValueError("input should not be true or false")
        if not isinstance(value, str):
            return value
        if names_code(value):
            return value.strip()
        name = re.sub(r"(?<=[a-z])[ _](?=[a-z])", "-", value.strip().lower())
        return _SPELLINGS.get(name, name)


class PhaseSpec(_Strict):
    """One phase and its share of the budget. What it leaves unused goes to those after it."""

    method: str
    share: float = Field(default=1.0, gt=0, le=1e6)
    options: dict[str, JsonValue] = {}

    @field_validator("method")
    @classmethod
    def _known(cls, method: str) -> str:
        if method in PHASES or names_code(method):
            return method
        for name in TORCH_OPTIMISERS:
            if name.lower() == method.removeprefix("torch.").removeprefix("optim."):
                return f"torch.optim.{name}"
        raise ValueError(f"input should be one of {_listed(PHASES)}, a name in torch.optim, or 'FILE.py:Class'")

    @property
    def first_order(self) -> bool:
        """Whether it has a learning rate, and ends on a plateau."""
        return self.method in ("adam", "soap") or self.method not in PHASES

    @model_validator(mode="before")
    @classmethod
    def _named(cls, entry: Any) -> Any:
        if isinstance(entry, dict):
            return {key.lower(): value for key, value in entry.items()}
        return entry if isinstance(entry, cls) else {"method": entry}


class Recipe(_Strict):
    format: Literal[1] = 1
    phases: tuple[PhaseSpec, ...] = Field(default=(PhaseSpec(method="gauss-newton"),), min_length=1, max_length=16)

    # One global network, or local ones on cells.
    model: Literal["auto", "network", "cells"] = "auto"
    degree: Literal["auto"] | Annotated[int, Field(ge=4, le=16)] = "auto"

    # The global network and its points. With `grow`, these are where it starts.
    network: str = "mlp"
    network_options: dict[str, JsonValue] = {}
    activation: Literal["tanh", "sin", "sigmoid", "swish", "gelu", "gaussian"] = "tanh"
    width: int = Field(default=8, ge=2, le=512)
    depth: int = Field(default=5, ge=1, le=12)
    features: Literal["auto", "plain", "fourier"] = "auto"
    frequency: float = Field(default=1.0, gt=0, le=1000)
    points: int = Field(default=800, ge=16, le=2_000_000)
    grow: bool = True
    march: bool = True
    restarts: Literal["auto"] | bool = "auto"
    conditions: Literal["auto", "soft"] = "auto"
    precision: Literal["auto", "float32", "float64"] = "auto"

    # The optimisers.
    weight_ratio: float = Field(default=1.0, gt=0)
    learning_rate: float = Field(default=3e-3, gt=0)
    schedule: Schedule = "constant"
    warmup: int = Field(default=500, ge=0)
    patience: int = Field(default=100, ge=1)
    population: int = Field(default=16, ge=4, le=1024)
    sigma: float = Field(default=0.01, gt=0)
    history: int = Field(default=50, ge=1, le=1000)

    _code: dict[str, str] = PrivateAttr(default_factory=dict)

    @field_validator("network")
    @classmethod
    def _known(cls, network: str) -> str:
        if network not in NETWORKS and not names_code(network):
            raise ValueError(f"input should be one of {_listed(NETWORKS)}, or 'FILE.py:Class'")
        return network

    @field_validator("phases", mode="before")
    @classmethod
    def _as_list(cls, phases: Any) -> Any:
        return phases if isinstance(phases, list | tuple) else [phases]

    @property
    def code(self) -> Code:
        """The user's files that it may run. They travel with a pickled recipe, and are never stored with it."""
        return self._code

    @property
    def files(self) -> list[str]:
        """The files of code that it names."""
        return [file_of(name) for name in (self.network, *(phase.method for phase in self.phases)) if names_code(name)]

    @property
    def may_use_cells(self) -> bool:
        """Whoever sets something of the global network or its optimisers means that network."""
        others = self.model_dump(exclude={"model", "degree"})
        return self.model == "cells" or (self.model == "auto" and others.items() <= Recipe().model_dump().items())

    @property
    def may_restart(self) -> bool:
        return self.grow if self.restarts == "auto" else self.restarts

    def with_code(self, code: Code) -> "Recipe":
        copy = self.model_copy()
        copy._code = self._code | dict(code)
        return copy

    def with_knobs(self, knobs: Mapping[str, Any]) -> "Recipe":
        """A copy with fields set by name. `polish`, `rescue` and `opening` are knobs too: they rewrite the phases.

        `polish` replaces the last phase. `rescue` puts Adam and the rescue before it, or takes the rescue out.
        `opening` replaces the first of several phases.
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
        phases = [*first, _replaced(last, fields.pop("polish", last.method))]
        opening = _replaced(phases[0], fields.pop("opening", phases[0].method))
        return _validate(fields | {"phases": [opening, *phases[1:]] if first else phases}).with_code(self.code)

    def knob(self, name: str) -> Any:
        """The value of one of `KNOBS`."""
        methods = [phase.method for phase in self.phases]
        derived = {"polish": methods[-1], "rescue": "rescue" in methods, "opening": methods[0]}
        return derived[name] if name in derived else getattr(self, name)

    def uses(self, knob: str) -> bool:
        """Whether a change of this knob would change the training."""
        methods = {phase.method for phase in self.phases}
        if knob == "degree" or self.model == "cells":
            return knob == "model" or (knob == "degree" and self.may_use_cells)
        if knob in ("learning_rate", "schedule", "warmup", "patience"):
            return any(phase.first_order for phase in self.phases)
        acting = {
            "population": "rescue" in methods,
            "sigma": "rescue" in methods,
            "history": "lbfgs" in methods,
            "opening": len(self.phases) > 1,
            "activation": self.network in NETWORKS,
        }
        return acting.get(knob, True)

    def to_toml(self) -> str:
        return tomli_w.dumps(_without_empty_tables(self.model_dump(mode="json")))


def _without_empty_tables(fields: dict[str, Any]) -> dict[str, Any]:
    phases = {"phases": list(map(_without_empty_tables, fields["phases"]))} if "phases" in fields else {}
    return {key: value for key, value in fields.items() if value != {}} | phases


STRUCTURAL_KNOBS = ("model", "polish", "rescue", "opening", "network")
"""These decide which of the others act."""
KNOBS = tuple(
    name
    for name in dict.fromkeys([*STRUCTURAL_KNOBS, *Recipe.model_fields])
    if name not in ("format", "phases", "network_options")
)


def _replaced(phase: PhaseSpec, method: Any) -> PhaseSpec:
    """Another method with the same share. Options belong to the method that they were written for."""
    (other,) = _validate({"phases": [{"method": method, "share": phase.share}]}).phases
    return phase if other.method == phase.method else other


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


def load_recipe(recipe: "str | Path | Recipe | Mapping[str, Any]") -> Recipe:
    """A built-in recipe by its name, or a file or dictionary, which may start from a built-in one with `base`.

    The files of code that it names are read, from beside the recipe's file or else from the working directory.
    """
    if isinstance(recipe, Recipe):
        return check_recipe(_with_files(recipe, Path()))
    if isinstance(recipe, Mapping):
        return load_recipe(_from_entries(recipe))
    if not isinstance(recipe, str | Path):
        raise InputError(f"it must be a name, a file or a dictionary, not {type(recipe).__name__}", key="recipe")
    if str(recipe).lower() in BUILT_IN:
        return BUILT_IN[str(recipe).lower()]
    if not Path(recipe).is_file():
        raise InputError("no such recipe", recipe, hint=f"Give a recipe file or one of {', '.join(BUILT_IN)}.")
    with located(file=recipe):
        return check_recipe(_with_files(read_recipe(Path(recipe)), Path(recipe).parent))


def read_recipe(path: Path) -> Recipe:
    """As data alone: no code that it names is read."""
    with located(file=path):
        return _from_entries(read_toml(path))


def _from_entries(entries: Mapping[str, Any]) -> Recipe:
    written = {str(key).strip().lower(): value for key, value in entries.items()}
    if isinstance(written.get("format"), int) and written["format"] > FORMAT:
        raise InputError(f"this release reads format {FORMAT}", key="format", hint="Upgrade pinnsmith.")
    base = str(written.pop("base", "auto")).lower()
    if base not in BUILT_IN:
        raise InputError(f"no built-in recipe {base!r}", key="base", hint=f"Choose from {', '.join(BUILT_IN)}.")
    return BUILT_IN[base].with_knobs(written)


def _with_files(recipe: Recipe, folder: Path) -> Recipe:
    missing = [folder / file for file in recipe.files if Path(file).name not in recipe.code]
    return recipe.with_code(read_code(missing)) if missing else recipe


def check_recipe(recipe: Recipe) -> Recipe:
    """Refuse what could never act, and optimisers that keep more copies of the weights than memory holds."""
    methods = [phase.method for phase in recipe.phases]
    if "rescue" in methods and not any(phase.first_order for phase in recipe.phases[: methods.index("rescue")]):
        raise InputError("the rescue starts from Adam's plateau", key="phases", hint="Put adam before it.")
    if recipe.network_options and recipe.network in NETWORKS:
        raise InputError("only a network of your own takes options", key="network_options")
    weights = (recipe.depth - 1) * recipe.width**2
    kept = {"lbfgs": 2 * recipe.history, "broyden": 2 * recipe.history, "rescue": 3 * recipe.population}
    copies = _WORKING_COPIES + max(kept.get(method, 0) for method in methods)
    if (gigabytes := 8 * weights * copies / 1e9) > MAX_GIGABYTES:
        cause = f"{copies:,} copies of {weights:,} weights take {gigabytes:.1f} GB, and the limit is {MAX_GIGABYTES} GB"
        raise InputError(cause, hint="Lower width, depth, history or population.")
    return recipe


def _validate(fields: Mapping[str, Any]) -> Recipe:
    with explained():
        return Recipe.model_validate(fields)


@contextmanager
def explained(within: str = "") -> Iterator[None]:
    """Turn pydantic's first complaint into an InputError."""
    try:
        yield
        return
    except ValidationError as error:
        first = error.errors()[0]
    key = ".".join(part for part in (within, *first["loc"]) if isinstance(part, str) and part and "[" not in part)
    if first["type"] == "extra_forbidden":
        keys = list(PhaseSpec.model_fields) if len(first["loc"]) > 1 else ["base", *Recipe.model_fields]
        raise InputError("no such key", key=key, hint=f"The keys are {', '.join(keys)}.")
    cause = first["msg"].removeprefix("Value error, ").replace("Input", "input").replace("Tuple", "the list")
    raise InputError(cause if first["type"] == "missing" else f"{cause}, and is {first['input']!r:.60}", key=key)
