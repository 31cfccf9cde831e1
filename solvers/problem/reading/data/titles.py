"""What the title of a column says: a name, a unit, and where its sensor is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from solvers.io.spelling import plain
from solvers.io.units import is_unit

_NUMBER = r"[-+]?(?:\d+(?:[.,]\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_AMOUNT = rf"({_NUMBER})(?:\s*(?!(?:at|in|and)\b)([A-Za-z°]+)\b(?!\s*=))?"
_BRACKETS = re.compile(r"\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\)")
_NO_UNIT = re.compile(r"\W*(1|a\.?u\.?|none|dimensionless|unitless|measured|observed|mean|avg|raw|exp\.?)?\W*", re.I)
_WORDS = {
    "t": ("time", "timestamp", "time stamp", "elapsed time", "elapsed", "datetime", "date time", "date/time", "date"),
    "T": ("temperature", "temp"),
}

Amount = tuple[float, str]
"""A number and its unit, if any."""


@dataclass(frozen=True)
class Title:
    name: str
    """Empty where the title gives only a position."""
    unit: str = ""
    at: dict[str, Amount] = field(default_factory=dict)
    numbered: bool = False
    """Its position is a bare whole number, which may only be the sensor's number."""


def parse_title(text: str, axes: Sequence[str], free: Sequence[str] = ()) -> Title:
    """As in `T (°C)`, `T at x = 5 mm` or `T(0.005)`. Positions without names are those along the `free` axes."""
    text, at = plain(text[:200]).strip(" \t\n\"'"), {}

    def take(found: re.Match[str]) -> str:
        at[found[1]] = _amount(found[2], found[3])
        return ""

    if "=" in text:
        text = re.sub(rf"(?<![A-Za-z0-9])({'|'.join(map(re.escape, axes))})\s*=\s*{_AMOUNT}", take, text)
    units: list[str] = []
    bare: list[re.Match[str]] = []
    for found in _BRACKETS.finditer(text):
        inside = (found[1] or found[2] or "").strip(" ,;@")
        parts = [part.strip() for part in re.split("[,;]", inside) if part.strip() not in axes]
        amounts = [re.fullmatch(_AMOUNT, part) for part in parts]
        if free and not at and not bare and len(parts) == len(free) and all(amounts):
            bare = [amount for amount in amounts if amount]
        elif parts:
            units.append(unit_in(inside))
    name = _BRACKETS.sub(" ", text).strip(" _,;")
    if len(free) == 1 and not at and not bare and (end := re.search(rf"(?<![\d.]){_AMOUNT}$", name)):
        bare, name = [end], name[: end.start()]
    at |= {axis: _amount(amount[1], amount[2]) for axis, amount in zip(free, bare, strict=False)}
    if at:
        name = re.sub(r"(?:[\s_,;@]|\bat\b|\band\b)+$", "", name)
    numbered = bool(bare) and all(amount[0].isdigit() for amount in bare)
    return Title(name.strip(), " ".join(filter(None, units)), at, numbered)


def unit_in(text: str) -> str:
    """The text of a bracket or of a row of units, or nothing if it only says that there is no unit."""
    text = plain(text).strip()
    text = text[1:-1].strip() if _BRACKETS.fullmatch(text) else text
    return "" if _NO_UNIT.fullmatch(text) and not re.search("[%°‰]", text) else text


def match(title: Title, name: str, names: Sequence[str]) -> tuple[int, str] | None:
    """How loosely a title stands for one of the names, from 0, and the unit that it then gives."""
    either_case = sum(other.lower() == name.lower() for other in names) <= 1

    def same(text: str) -> bool:
        return text == name or (either_case and text.lower() == name.lower())

    if same(title.name):
        return int(title.name != name), title.unit
    if title.name in names:
        return None
    stem, unit = title.name, title.unit
    spellings = [(stem, unit, "")]
    if found := re.fullmatch(r"(.+?)(\s*/\s*|\s+in\s+|,\s*)(.*)", stem) or re.fullmatch(r"(.+)([_ ])(\S+)", stem):
        spellings.append((found[1], f"{found[3]} {unit}".strip(), found[2].strip() or "_"))
    for stem, unit, joint in spellings:
        words = stem.lower().replace("_", " ")
        known = _WORDS.get(name, ())
        looseness = 2 if same(stem) else 3 if same(stem.split(" ")[-1]) and " " in stem else None
        looseness = 4 + known.index(words) if looseness is None and words in known else looseness
        # After an underscore or a space may come anything: T_max, u_x, T ambient.
        if looseness and (joint != "_" or (unit not in names and not unit.isdigit() and is_unit(unit))):
            return looseness, unit_in(unit)
    return None


def _amount(number: str, unit: str | None) -> Amount:
    return float(number.replace(",", ".")), unit or ""
