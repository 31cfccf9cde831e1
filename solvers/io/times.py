"""Dates and clock times in a column, as seconds."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from solvers.errors import InputError

_DAY = 86_400
_CLOCK = re.compile(r"(?:(\d+) days?,? )?(\d+):(\d\d(?:\.\d+)?)(?::(\d\d(?:\.\d+)?))?\s*([ap]m)?", re.IGNORECASE)
_DATE = re.compile(
    r"\d{1,4}([-./])\d\d?\1\d{2,4}|\d{4}([-./])\d\d?\2\d|\b(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
)
_ISO = "Write times like 2025-03-14 09:30:00, or as seconds since the start."


def is_time(cell: str) -> bool:
    return bool(_DATE.search(cell) or _CLOCK.fullmatch(cell.strip().replace(",", ".")))


def seconds(cells: Sequence[str], lines: NDArray[np.int_], form: str, start: str | None) -> tuple[NDArray, str]:
    """Seconds since `start`, or else since the earliest time; and that origin. `form` is a header's hh:mm or mm:ss."""
    texts = [re.sub(r"(:\d\d),(?=\d)", r"\1.", cell.strip()) for cell in [*cells, *([start] if start else [])]]
    places = [*(f"line {line}" for line in lines), "start"]
    is_clock = bool(_CLOCK.fullmatch(texts[0]))
    values = _clock(texts, places, form.lower(), len(cells)) if is_clock else _dates(texts, places)
    if is_clock and not start and values.min() < 3600 and not texts[0].lower().endswith("m"):
        return values, "0:00:00"  # a stopwatch
    origin = len(cells) if start else int(values.argmin())
    return values[: len(cells)] - values[origin], texts[origin]


def _clock(texts: list[str], places: list[str], form: str, rows: int) -> NDArray:
    values = np.empty(len(texts))
    for index, text in enumerate(texts):
        if not (found := _CLOCK.fullmatch(text)):
            raise InputError(f"{places[index]}: {text[:40]!r} is not a clock time like the first one", hint=_ISO)
        days, first, second, third, half = found.groups()
        in_minutes = third is None and form.startswith("m")
        if third is None and not (half or in_minutes or form.startswith("h")):
            hint = "Say which in the header: t (hh:mm) or t (mm:ss)."
            raise InputError(f"{places[index]}: {text} could be hours and minutes, or minutes and seconds", hint=hint)
        hours = int(first) % 12 + 12 * (half.lower() == "pm") if half else int(first)
        values[index] = (3600 * hours + 60 * float(second) + float(third or 0)) / (60 if in_minutes else 1)
        values[index] += _DAY * int(days or 0)
    if values.max() < _DAY:
        values[1:rows] += _DAY * np.cumsum(np.diff(values[:rows]) < -_DAY / 2)  # past midnight
    return values


def _dates(texts: list[str], places: list[str]) -> NDArray:
    import pandas as pd
    from pandas.tseries.api import guess_datetime_format

    forms: set[str | None] = {"ISO8601"}
    if found := re.match(r"\d\d?([-./])\d\d?\1(\d{4}|\d\d)", texts[0]):
        year, mark = "%Y" if len(found[2]) == 4 else "%y", found[1]
        orders = [("%d", "%m")] + [("%m", "%d")] * (mark != ".")
        forms = {mark.join([*order, year]) for order in orders}
    elif not re.match(r"\d{4}\D\d", texts[0]):
        with warnings.catch_warnings(action="ignore"):
            forms = {guess_datetime_format(texts[0]) or "ISO8601"}

    def read(form: str | None) -> NDArray:
        if not found:
            stamps = pd.to_datetime(pd.Series(texts), format=form, errors="coerce", utc=True)
            return (stamps - stamps.min()).dt.total_seconds().to_numpy()
        days, _, clocks = zip(*(text.replace(", ", " ").partition(" ") for text in texts), strict=True)
        stamps = pd.to_datetime(pd.Series(days), format=form, errors="coerce")
        within = _clock([clock.strip() or "0:00" for clock in clocks], places, "h", 0)
        return (stamps - stamps.min()).dt.total_seconds().to_numpy() + within

    readings = sorted(map(read, sorted(forms, key=str)), key=lambda values: np.isnan(values).sum())
    if len(bad := np.flatnonzero(np.isnan(readings[0]))):
        raise InputError(f"{places[bad[0]]}: {texts[bad[0]][:40]!r} is not a date like the others", hint=_ISO)
    if not np.isnan(readings[-1]).any() and np.ptp(readings[-1] - readings[0]) > 1e-3:
        raise InputError(f"{places[0]}: in {texts[0]!r} the day or the month could come first", hint=_ISO)
    return readings[0]
