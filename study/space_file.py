"""Reads a search space by its name or from a user's file."""

from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from solvers.errors import InputError
from solvers.io.textfile import located, read_toml
from solvers.recipe import BUILT_IN, KNOBS, Recipe, load_recipe
from solvers.user_code import read_code
from study.built_in_spaces import SPACES
from study.space import Space

FORMAT = 1
MOST_CHOICES = 100
_FORMS = "Write a value, { low = A, high = B } or { choices = [A, B, C] }."


def load_space(space: str | Path | Space) -> Space:
    if isinstance(space, Space):
        return space
    if str(space).lower() in SPACES:
        return SPACES[str(space).lower()]
    path = Path(space)
    if not path.is_file():
        raise InputError("no such space", space, hint=f"Give a space file or one of {', '.join(SPACES)}.")
    entries = _by_name(read_toml(path), path)
    if entries.pop("format", FORMAT) != FORMAT:
        raise InputError(f"this release reads format {FORMAT}", path, "format", "Upgrade pinnsmith.")
    base_name = str(entries.pop("base", "auto"))
    base = load_recipe(base_name if base_name.lower() in BUILT_IN else path.parent / base_name)
    knobs, fixed = {}, {}
    for name, entry in entries.items():
        try:
            if name in ("phases", "network_options"):
                base = base.with_knobs({name: entry})
            elif name not in KNOBS:
                close = get_close_matches(name, KNOBS, n=1)
                hint = f"Did you mean {close[0]}?" if close else f"The hyperparameters are {', '.join(KNOBS)}."
                raise InputError("no such hyperparameter", hint=hint)
            elif isinstance(entry, dict | list):
                knobs[name] = _distribution(name, _by_name(entry, path) if isinstance(entry, dict) else entry, base)
            else:
                fixed[name] = _checked(name, entry, base)
        except InputError as error:
            raise InputError(error.cause, path, name, error.hint) from None
    with located(file=path):
        base = base.with_knobs(fixed)
        if "opening" in fixed and not base.uses("opening"):
            raise InputError("the base recipe has only one phase", key="opening", hint="Choose another base.")
        loaded = Space(path.stem, base, knobs)
        _refuse_idle_knobs(loaded)
        recipes = [base.with_knobs(structure) for structure in loaded.structures()]
        files = {file for recipe in recipes for file in recipe.files if Path(file).name not in base.code}
        return replace(loaded, base=loaded.base.with_code(read_code(path.parent / file for file in sorted(files))))


def _by_name(table: dict[str, Any], path: Path) -> dict[str, Any]:
    named = {key.strip().lower().replace("-", "_").replace(" ", "_"): value for key, value in table.items()}
    if len(named) < len(table):
        raise InputError("a key is given twice, in different spellings", path)
    return named


def _checked(name: str, value: Any, base: Recipe) -> Any:
    """The value as a recipe would hold it."""
    if name == "rescue":
        if not isinstance(value, bool):
            raise InputError(f"{value!r} is neither true nor false")
        return value
    name = "polish" if name == "opening" else name  # both take any method, and every recipe has a last phase
    return base.with_knobs({name: value}).knob(name)


def _distribution(name: str, entry: dict[str, Any] | list[Any], base: Recipe) -> BaseDistribution:
    if isinstance(entry, list):
        if len(entry) == 2 and all(type(value) in (int, float) for value in entry):
            raise InputError("two numbers could be a range or two choices", hint=_FORMS)
        entry = {"choices": entry}
    if set(entry) == {"choices"} and isinstance(entry["choices"], list):
        if not 0 < len(entry["choices"]) <= MOST_CHOICES:
            raise InputError(f"there must be 1 to {MOST_CHOICES} choices")
        return CategoricalDistribution(list(dict.fromkeys(_checked(name, value, base) for value in entry["choices"])))
    if set(entry) - {"log"} != {"low", "high"}:
        raise InputError("this is neither a range nor a list of choices", hint=_FORMS)
    low, high = (_checked(name, entry[end], base) for end in ("low", "high"))
    if type(low) not in (int, float):
        raise InputError("this hyperparameter is not a number", hint="List its choices.")
    if low >= high:
        raise InputError(f"low ({low}) is not below high ({high})")
    log = entry.get("log", 0 < 10 * low <= high)
    if not isinstance(log, bool) or (log and low <= 0):
        raise InputError("log must be true or false, and true only for a range above zero")
    return (IntDistribution if isinstance(low, int) else FloatDistribution)(low, high, log=log)


def _refuse_idle_knobs(space: Space) -> None:
    """The importance of a hyperparameter that no trial can feel would be noise."""
    if not space.knobs:
        raise InputError("there is nothing to search", hint="Give a range, as in width = { low = 16, high = 64 }.")
    acting = set().union(*map(space.acting, space.structures()))
    for name in space.knobs:
        if name not in acting:
            both = 'Add model = ["auto", "network"] to search both cells and the global network.'
            hint = both if name == "degree" else "Remove it, or choose another base."
            raise InputError("no recipe in this space uses this hyperparameter", key=name, hint=hint)
