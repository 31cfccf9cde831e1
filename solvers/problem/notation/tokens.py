"""Text, as typed or as pasted from a paper, cut into names, numbers and signs."""

import re
from typing import Literal, NamedTuple

from solvers.errors import InputError
from solvers.io.spelling import plain

MAX_CHARACTERS = 10_000

_TOKEN = re.compile(
    r"(?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)"
    r"|(?P<name>[^\W\d]\w*)"
    r"|(?P<sign>\*\*|[<>=!]=|[-+*/^()\[\],=<>'&|∇])"
    r"|(?P<other>\S)"
)
_HINTS = {
    "∂∆": "Write derivatives as u_x, lap(u), grad(u) or div(...).",
    ":": "Write the double dot product as inner(A, B).",
    "°": "Leave units out. Angles are in radians: 40*pi/180.",
    "∫": "Write integral(f) over the region, or integral(f, s, a, b) from a to b.",
    "{}\\$": "LaTeX is not read. Write a/b, u_x and round brackets.",
    "%": "Write mod(a, b), or a share as 0.05.",
}


class Token(NamedTuple):
    kind: Literal["number", "name", "sign", "end"]
    text: str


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
