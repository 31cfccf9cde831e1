"""Constants set outside the file. They are written into its text, so that they travel and are stored with it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real

import tomli_w

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.io.textfile import parse_toml
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.problem import Source


def parse_settings(settings: Iterable[str] | None) -> dict[str, str]:
    """From entries such as h=100 or L=2*pi."""
    found: dict[str, str] = {}
    for setting in settings or ():
        name, _, value = (part.strip() for part in setting.partition("="))
        if not (name and value):
            raise InputError(f"{setting!r} is not a name with a value", key="--set", hint="Write it like h=100.")
        if name in found:
            raise InputError(f"{name} is set twice", key="--set")
        found[name] = value
    return found


def with_constants(source: Source, constants: Mapping[str, object]) -> Source:
    if not isinstance(constants, Mapping):
        raise InputError(f"a dictionary is needed, not {type(constants).__name__}", key="constants")
    if not constants:
        return source
    fields = parse_toml(source.text)
    tables = {key.strip().lower(): table for key, table in fields.items() if isinstance(table, dict)}
    table = tables.get("constants", {})
    keys = {plain(key).strip(): key for key in table}
    for given, value in constants.items():
        if (name := plain(str(given)).strip()) not in keys:
            home = next((key for key in ("domain", "define", "infer") if name in map(plain, tables.get(key, ()))), None)
            hint = did_you_mean(name, keys) or (f"Its constants are {', '.join(keys)}." if keys else None)
            raise InputError(
                f"{name} is not in [constants], so it cannot be set", hint=f"It stands in [{home}]." if home else hint
            )
        table[keys[name]] = _entry(name, value)
    if fields == parse_toml(source.text):
        return source
    # A reference file holds the solution for the constants that it was made with.
    fields = {key: value for key, value in fields.items() if key.strip().lower() != "reference"}
    return replace(source, text=tomli_w.dumps(fields))


def _entry(name: str, value: object) -> int | float | str:
    """One spelling for each number, so that h=100 and h=1e2 make the same problem."""
    if isinstance(value, bool) or not isinstance(value, Real | str):
        raise InputError(f"a number or an expression is needed, not {type(value).__name__}", key=f"constants.{name}")
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return str(value)
    return int(number) if number.is_integer() and abs(number) < 1e15 else number
