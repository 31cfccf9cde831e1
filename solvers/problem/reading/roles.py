"""Which axes lap, grad and div act along. An axis that they leave out, and that nothing differentiates, is a parameter.

Usual names decide, and so does whatever only an axis of space can have: a condition, a period or a shape. Where the
file would be a well-posed problem either way and there are signs of both, it is refused.
"""

import re
from collections.abc import Sequence

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.problem.algebra.naming import did_you_mean, split_derivative
from solvers.problem.reading.schema import ProblemFile

RADII = ("r", "rho", "radius")
_DIRECTIONS = re.compile(
    r"depth|height|width|length|thickness|altitude|elevation|distance|position|radius|axial|radial|lateral|vertical"
    r"|horizontal|transverse|north|east|lat(itude)?$|lon(gitude)?$|(dist|pos|xi|zeta|eta|r|tiefe|hoehe)$",
    re.IGNORECASE,
)


def vector_axes(file: ProblemFile) -> list[int]:
    axes = list(file.domain)
    for name in file.space or ():
        if name not in axes or name == "t":
            raise InputError(f"{name} is not an axis of space", key="space", hint=did_you_mean(name, axes))
    if file.space is not None:
        return [index for index, name in enumerate(axes) if name in file.space]
    untimed = [name for name in axes if name != "t"]
    # Beside x, an axis x0 is where something stands.
    usual = [
        name for name in untimed if re.fullmatch(r"[xyz]" if "x" in axes else r"[xyz]|x_?\d+", name, re.IGNORECASE)
    ]
    if not any(name[0] in "xX" for name in usual):
        usual += [name for name in untimed if name.lower() in (*RADII, "theta", "phi")]
    text = _Text(file)
    chosen = [name for name in untimed if not usual or name in usual or _is_space(name, usual, text, file)]
    return [axes.index(name) for name in chosen]


class _Text:
    def __init__(self, file: ProblemFile) -> None:
        self.equations = plain(" ; ".join([*file.equations, *file.define.values()]))
        self.conditions = plain(" ; ".join(file.conditions))
        self.whole = f"{self.equations} ; {self.conditions}"
        self.words = set(re.findall(r"\w+", self.whole))
        self._axes, self._bases = list(file.domain), [*file.fields, *file.define, ""]

    def differentiates(self, text: str, axis: str) -> bool:
        words = set(re.findall(r"\w+", text))
        along = (split_derivative(word, self._bases, self._axes) for word in words)
        return f"d{axis}" in words or any(found and self._axes.index(axis) in found[1] for found in along)

    def has_profile_along(self, axis: str) -> bool:
        """Whether some function, as in exp(-depth), takes this axis and no other."""
        arguments = (
            set(re.findall(r"\w+", inside)) for inside in re.findall(r"\w\(((?:[^()]|\([^()]*\))*)\)", self.whole)
        )
        return any(words & {*self._axes, *self._bases} == {axis} for words in arguments)


def _is_space(name: str, usual: Sequence[str], text: _Text, file: ProblemFile) -> bool:
    own_terms = text.differentiates(text.equations, name)
    if not re.search(r"\b(lap|grad|div|curl)\b|∇", text.whole):
        return own_terms or name not in text.words
    named = bool(_DIRECTIONS.match(name))
    if own_terms:  # It is time under another name, or its terms are written out beside lap.
        if named and name in text.words and not re.search(rf"{name}_?{name}|d{name}\(", text.equations):
            raise _unclear(name, usual)
        return name not in text.words
    placed = re.search(rf"(\bat|\band|,)\s+{name}\s*=", text.conditions) or text.differentiates(text.conditions, name)
    if name not in text.words or name in file.periodic or (placed and named):
        return True
    if (dimensions := _dimensions_of_shapes(file)) is not None:
        return dimensions > len(usual) and (named or dimensions == len(file.domain.keys() - {"t"}))
    if placed and len(re.findall(rf"\bat\s+{name}\s*=", text.conditions)) > 1:
        return True
    if not re.search(r"\bon\s+boundary\b", text.conditions):
        return False  # As an axis of space it would lack conditions.
    profile, lone = text.has_profile_along(name), len(usual) == 1
    from_zero = bool(re.match(r"\s*(-|0*\.?0*\s*$)", plain(file.domain[name][0])))
    if named and lone and from_zero:
        return True
    if (named or profile) and named + profile + lone + from_zero > 1:
        raise _unclear(name, usual)
    return False


def _dimensions_of_shapes(file: ProblemFile) -> int | None:
    for entry in file.shapes.values():
        keys = entry.model_dump()
        if coordinates := keys.get("box") or keys.get("centre") or (keys.get("polygon") or [None])[0]:
            return len(coordinates)
    return None


def _unclear(name: str, usual: Sequence[str]) -> InputError:
    listed = ", ".join(f'"{axis}"' for axis in usual)
    return InputError(
        f"{name} could be a direction in space or a parameter",
        key="domain",
        hint=f'Say which above the first [table]: space = [{listed}, "{name}"] if lap, grad and div act along it, '
        f"or space = [{listed}] if they do not.",
    )
