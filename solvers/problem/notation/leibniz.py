"""Derivatives written as fractions, du/dx and d/dx(...), respelled as dx(u) and dx(...)."""

import re
from collections.abc import Container, Sequence

from solvers.errors import InputError

_ORDER = r"(?:\^?([1-9])|\^\(([1-9])\))?"


def respelled(text: str, axes: Sequence[str], declared: Container[str]) -> str:
    """`text` is in keyboard characters. Declared names win: with a constant du, du/dx is left as it is."""
    step = rf"[d∂]({'|'.join(map(re.escape, sorted(axes, key=len, reverse=True)))}){_ORDER}"
    steps = rf"(?P<below>(?:\s*{step}){{1,4}})(?!\w)"

    def along(found: re.Match[str]) -> list[str] | None:
        """The axes below the line, if they are as many as the order above it."""
        names = [axis for axis, *order in re.findall(step, found["below"]) for _ in range(int("".join(order) or 1))]
        return names if len(names) == int(found[2] or found[3] or 1) else None

    def shadowed(text: str) -> bool:
        return any(word in declared for word in re.findall(r"\w+", text) if word != "d" and word[0] == "d")

    def fraction(found: re.Match[str]) -> str:
        names = along(found)
        if names is None or shadowed(found["below"]) or found[0].split("/")[0].strip() in declared:
            return found[0]
        return "".join(f" d{name}(" for name in names) + found["name"] + ")" * len(names)

    def operator(found: re.Match[str]) -> str:
        if (names := along(found)) is None or (len(names) > 1 and found[0].split("/")[0].strip() in declared):
            return found[0]
        if found[1] in declared:
            raise InputError(f"{found[0]}...) may be a derivative or a quotient", hint=f"Write d{names[0]}(...) alone.")
        return f" d{names[0]}(" if len(names) == 1 else f" _{''.join(names)}("

    text = re.sub(rf"(\bd|∂){_ORDER}(?P<name>[^\W\d]\w*)\s*/{steps}(?!\s*[(^])", fraction, text)
    text = re.sub(rf"(\bd|∂){_ORDER}\s*/{steps}\s*\(", operator, text)
    return re.sub(r"\(\s*(\w+)\s*\*\s*∇\s*\)\s*(\w+)\b(?!\s*[(^'])", r"dot(\1, grad(\2))", text)
