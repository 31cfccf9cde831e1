"""The cases of a sweep: every combination of the values that each constant is given."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from solvers.errors import InputError
from solvers.io.spelling import plain

MOST_CASES = 10_000
Value = int | float | str
"""A number, or an expression such as 2*pi."""
Case = dict[str, Value]
_FORMS = "Write it like h=50,100,200, or h=50:200:4 for evenly spaced values."


def grid_of(constants: Mapping[str, Any]) -> dict[str, list[Value]]:
    if not isinstance(constants, Mapping) or not constants:
        raise InputError("no constant is given values", key="--set", hint=f"{_FORMS} In Python, give a dictionary.")
    grid = {plain(str(name)).strip(): _values(str(name), given) for name, given in constants.items()}
    if len(grid) < len(constants):
        raise InputError("a constant is set twice, in different spellings", key="--set")
    if (count := math.prod(map(len, grid.values()))) > MOST_CASES:
        raise InputError(f"these make {count:,} cases, and the limit is {MOST_CASES:,}", key="--set")
    return grid


def cases_of(grid: Mapping[str, list[Value]]) -> list[Case]:
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def label(case: Case) -> str:
    return ", ".join(f"{name}={value}" for name, value in case.items())


def _values(name: str, given: Any) -> list[Value]:
    entries = _typed(name, given) if isinstance(given, str) else given if isinstance(given, Iterable) else [given]
    values = list(dict.fromkeys(_value(name, entry) for entry in entries))
    if not values:
        raise InputError("it has no values", key=f"--set {name}", hint=_FORMS)
    return values


def _typed(name: str, text: str) -> list[Any]:
    text = text.strip().removeprefix("[").removesuffix("]")
    entries, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character in ",;" and not depth:
            entries.append("")
        else:
            entries[-1] += character
    if any(re.fullmatch(r"0\d+", entry) for entry in entries) or {",", ";"} <= set(re.sub(r"\(.*\)", "", text)):
        hint = "Commas separate values: write decimals with a point, and thousands with nothing."
        raise InputError(f"{text!r} is ambiguous", key=f"--set {name}", hint=hint)
    return [
        value for entry in filter(str.strip, entries) for value in (_range(name, entry) if ":" in entry else [entry])
    ]


def _range(name: str, text: str) -> list[float]:
    with suppress(ValueError):
        low, high, count = text.split(":")
        if 2 <= int(count) <= MOST_CASES:
            return [float(f"{value:.12g}") for value in np.linspace(float(low), float(high), int(count))]
    raise InputError(
        f"{text!r} is not LOW:HIGH:COUNT, with 2 to {MOST_CASES:,} values", key=f"--set {name}", hint=_FORMS
    )


def _value(name: str, entry: Any) -> Value:
    if isinstance(entry, bool) or not isinstance(entry, Real | str):
        raise InputError(f"{entry!r:.60} is neither a number nor an expression", key=f"--set {name}")
    try:
        number = float(plain(entry) if isinstance(entry, str) else entry)
    except ValueError:
        return str(entry).strip()
    if not math.isfinite(number):
        raise InputError(f"{entry!r} is not finite", key=f"--set {name}")
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
