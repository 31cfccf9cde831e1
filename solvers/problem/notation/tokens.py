"""Text, as typed or as pasted from a paper, cut into names, numbers and signs."""

import re
import unicodedata
from typing import Literal, NamedTuple

from solvers.errors import InputError

MAX_CHARACTERS = 10_000

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
_LOWERED = str.maketrans(_RAISED, "0123456789+-")
_SIGNS = str.maketrans(
    dict.fromkeys("−–—‐", "-")
    | dict.fromkeys("·⋅∙×∗•", "*")
    | dict.fromkeys("÷⁄∕", "/")
    | dict.fromkeys("′’", "'")
    | {"≤": "<=", "≥": ">=", "√": " sqrt", "\u200b": "", "\ufeff": ""}
)
_PARTIAL = re.compile(r"∂(?:\^\((\d)\))?\s*(\w+)\s*/((?:\s*∂\w+(?:\^\(\d\))?)+)")
_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*)"
    r"|(?P<sign>\*\*|[<>=!]=|[-+*/^()\[\],=<>'&|∇])"
    r"|(?P<other>\S)"
)
_HINTS = {
    "∂∆": "Write derivatives as u_x, lap(u), grad(u) or div(...).",
    "°": "Leave units out. Angles are in radians: 40*pi/180.",
    "∫": "Make an integral an unknown of its own, with an equation for its derivative.",
    "{}\\$": "LaTeX is not read. Write a/b, u_x and round brackets.",
    "%": "Write mod(a, b), or a share as 0.05.",
}


class Token(NamedTuple):
    kind: Literal["number", "name", "sign", "end"]
    text: str


def plain(text: str) -> str:
    """The text in keyboard characters: x² is x^(2), and a Greek letter is its name."""
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"^({raised[0].translate(_LOWERED)})", text)
    text = re.sub("[¼-¾⅐-⅞]", r"(\g<0>)", re.sub("[ₐ-ₜᵢᵣ]+", r"_\g<0>", text))
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = re.sub(r"[Α-Ωα-ω]", _spell, text)
    text = re.sub(r"_\{(\w+)\}", r"_\1", text)
    return _PARTIAL.sub(_subscript, text)


def tokenize(text: str) -> list[Token]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"an expression may have {MAX_CHARACTERS:,} characters", hint="Name its parts in [define].")
    tokens = []
    for match in _TOKEN.finditer(plain(text)):
        if match.lastgroup == "other":
            hint = next((hint for signs, hint in _HINTS.items() if match[0] in signs), None)
            raise InputError(f"{match[0]!r} has no meaning here", hint=hint)
        tokens.append(Token(match.lastgroup, "^" if match[0] == "**" else match[0]))  # type: ignore[arg-type]
    return [*tokens, Token("end", "")]


def _spell(letter: re.Match[str]) -> str:
    words = unicodedata.name(letter[0], letter[0]).split()
    name = words[-1].replace("LAMDA", "LAMBDA")
    return name.capitalize() if "CAPITAL" in words else name.lower()


def _subscript(partial: re.Match[str]) -> str:
    """∂²u/∂x∂y as u_xy. One whose orders disagree is left, and so refused."""
    axes = [axis for axis, order in re.findall(r"∂(\w+)(?:\^\((\d)\))?", partial[3]) for _ in range(int(order or 1))]
    if len(axes) != int(partial[1] or 1):
        return partial[0]
    return f" dn({partial[2]})" if axes == ["n"] else f" {partial[2]}_{''.join(axes)}"
