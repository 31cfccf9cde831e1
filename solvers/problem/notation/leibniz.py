"""Derivatives written as fractions, du/dx and d/dx(...), respelled as dx(u) and dx(...)."""

import re
from collections.abc import Container, Sequence

from solvers.errors import InputError

_ORDER = r"(?:\^(\d|\(\d\)))?"


def respelled(text: str, axes: Sequence[str], declared: Container[str]) -> str:
    """`text` is in keyboard characters. Declared names win: with a constant du, du/dx is left as it is."""
    axis = "|".join(map(re.escape, axes))

    def fraction(found: re.Match[str]) -> str:
        above, name, along, below = found.groups()
        if _count(above) != _count(below) or f"d{along}" in declared or (not above and f"d{name}" in declared):
            return found[0]
        return f" d{along}(" * _count(above) + name + ")" * _count(above)

    def operator(found: re.Match[str]) -> str:
        if found[1] in declared:
            raise InputError(f"{found[0]}...) may be a derivative or a quotient", hint=f"Write d{found[2]}(...) alone.")
        return f" d{found[2]}("

    text = re.sub(rf"\bd{_ORDER}([^\W\d]\w*)\s*/\s*d({axis})\b{_ORDER}(?!\s*[(^])", fraction, text)
    return re.sub(rf"(\bd|∂)\s*/\s*\1({axis})\s*\(", operator, text)


def _count(order: str | None) -> int:
    return int((order or "1").strip("()"))
