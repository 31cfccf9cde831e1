"""Units as they are written in headers. pint takes half a second to load, so the commonest cases do without it."""

import re
from functools import cache
from typing import Any, NamedTuple

from solvers.errors import InputError
from solvers.io.spelling import plain

_SI = {"s", "m", "K", "kg", "mol", "A", "V", "N", "Pa", "W", "J", "Hz", "rad", "m/s"}
_RESPELLED = {
    r"^(°|º|deg\.?|degrees?|o)?\s*C(elsius)?$|^°\s*c$": "degC",
    r"(?i)^min(ute[ns]?|s)?\.?$": "min",
    r"(?i)^sec(onds?|s)?\.?$": "s",
    r"(?i)^(hours?|hrs?)\.?$": "h",
    r"(?i)^days?$": "day",
    r"(?i)^(years?|yrs?|y)$": "year",
    r"^(°|º|deg\.?|degrees?)?\s*F(ahrenheit)?$": "degF",
    r"^(°|deg)\s*K$": "K",
    r"\bmu(?=[A-Za-z])": "u",
    "Omega": "ohm",
    r"\bmK\b(?=\)|$)(?<=[/(]mK)": "(m*K)",
    r"(?<=[A-Za-z])(-?\d)(?![\dA-Za-z])": r"^\1",
    r"\.$": "",
}


class Conversion(NamedTuple):
    factor: float = 1.0
    offset: float = 0.0

    def __call__(self, values: Any) -> Any:
        return values * self.factor + self.offset


def is_celsius(unit: str) -> bool:
    return _spelled(unit) == "degC"


def is_unit(text: str) -> bool:
    return text in _SI or _quantity(text) is not None


def to_si(unit: str) -> Conversion | None:
    """None for text that is no unit."""
    if unit in _SI:
        return Conversion()
    quantity = _quantity(unit)
    return None if quantity is None else _between(quantity, quantity.to_base_units() / quantity.to_base_units().m)


def conversion(unit: str, wanted: str) -> Conversion:
    """Units that are written alike need not be known ones."""
    if _spelled(unit) == _spelled(wanted):
        return Conversion()
    given, target = _quantity(unit), _quantity(wanted)
    if given is None or target is None:
        hint = "Write units like min, mm, degC or W/(m*K), or the same text in the header and in [units]."
        raise InputError(f"{unit if given is None else wanted!r} is not a known unit", hint=hint)
    if given.dimensionality != target.dimensionality:
        raise InputError(f"{unit} cannot be converted to {wanted}", hint="Correct the header or [units].")
    return _between(given, target)


def _between(given: Any, target: Any) -> Conversion:
    zero, far = (_registry().Quantity(at * given.m, given.u).to(target.u).m / target.m for at in (0.0, 1e6))
    return Conversion(float(f"{(far - zero) / 1e6:.14g}"), float(f"{zero:.14g}"))


def _spelled(unit: str) -> str:
    unit = plain(unit).strip()
    for pattern, replacement in _RESPELLED.items():
        unit = re.sub(pattern, replacement, unit)
    return unit


@cache
def _quantity(text: str) -> Any:
    """One of the unit, which may carry a factor as in 1e-3 m."""
    found = re.fullmatch(r"(?:(10\^\(?[-+]?\d\d?\)?|\d[\d.]*(?:e[-+]?\d\d?)?)[\s*]+(?=[^\s/]))?(.+)", _spelled(text))
    # pint works out whatever arithmetic it is given, so powers stay small.
    if not found or len(text) > 60 or re.search(r"\d\d|\d\W*(\^|\*\*)", found[2]):
        return None
    try:
        factor = float(re.sub(r"[()]", "", found[1] or "1").replace("10^", "1e"))
        return _registry().Quantity(factor, _registry().parse_units(found[2])) if factor else None
    except Exception:  # pint's parser lets many kinds of error through
        return None


@cache
def _registry() -> Any:
    from pint import UnitRegistry

    return UnitRegistry()
