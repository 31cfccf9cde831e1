"""From the unit of a column to the problem's. No unit is dropped: it is converted, noted or refused."""

from collections.abc import Mapping

import numpy as np

from solvers.errors import InputError
from solvers.io.units import Conversion, conversion, is_celsius, to_si
from solvers.problem.problem import Array, Axis

ASSUMED = ", taken to be the problem's unit"


class Scales:
    def __init__(self, units: Mapping[str, str]) -> None:
        self._units = units
        self._assumed: dict[str, str] = {}

    def of(self, name: str, unit: str, axis: Axis | None = None, values: Array | None = None) -> Conversion:
        """Where [units] is silent, a column keeps a unit that is SI or °C, or that alone fits the axis's range."""
        if not unit:
            return Conversion()
        if wanted := self._units.get(name) or self._assumed.get(name):
            if name in self._units or conversion(unit, wanted) == Conversion():
                return conversion(unit, wanted)
        elif _may_stay(name, unit, axis, values):
            self._assumed[name] = unit
            return Conversion()
        raise undeclared(name, unit)

    def words(self, name: str, unit: str) -> str:
        if not unit:
            return ""
        if name not in self._units:
            return f" in {unit}{ASSUMED}"
        return f" in {unit}" + f", converted to {self._units[name]}" * (self.of(name, unit) != Conversion())


def undeclared(name: str, unit: str) -> InputError:
    return InputError(
        f"the file gives {name} in {unit}, and the problem does not say which unit its own {name} has",
        hint=f'State it in the table [units]: {name} = "{unit}" if it is the same, or else the other unit, '
        "to which the column is then converted.",
    )


def _may_stay(name: str, unit: str, axis: Axis | None, values: Array | None) -> bool:
    if name == "t" and unit == "m":  # Minutes, not metres.
        return False
    si = Conversion() if is_celsius(unit) else to_si(unit)
    if si is None or axis is None or values is None or not np.isfinite(values).any():
        return si == Conversion()
    length, farthest = axis.high - axis.low, np.nanmax(np.abs(values))
    if si == Conversion():
        # Metres, in a problem in centimetres or millimetres, would huddle near zero.
        return not 0 < farthest <= 0.0101 * length
    return bool(0.5 <= (np.nanmax(values) - axis.low) / length <= 1.001 and si(farthest) > 2 * axis.high > 0)
