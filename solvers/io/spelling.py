"""Text as it is pasted from a paper, respelled in keyboard characters."""

import re
import unicodedata

_RAISED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻"
_DIGITS = str.maketrans(_RAISED + "₀₁₂₃₄₅₆₇₈₉", "0123456789+-0123456789")
_SIGNS = str.maketrans(
    dict.fromkeys("−–—‐", "-")
    | dict.fromkeys("·⋅∙×∗•", "*")
    | dict.fromkeys("÷⁄∕", "/")
    | dict.fromkeys("′’", "'")
    | {"≤": "<=", "≥": ">=", "√": " sqrt", "‖": "|", "\u200b": "", "\ufeff": ""}
)
STACKED = re.compile(f"(\\d?)([{_RAISED}]+)[⁄∕/ᐟ]([₀-₉]+|[{_RAISED[:10]}]+)")
"""A fraction in small digits, with the digit before it."""
_PARTIAL = re.compile(r"∂(?:\^\((\d)\))?\s*([^\W\d]\w*)\s*/((?:\s*∂\w+(?:\^\(\d\))?)+)")


def plain(text: str) -> str:
    """The text in keyboard characters: x² is x^(2), and a Greek letter is its name."""
    text = STACKED.sub(_fraction, text)
    text = re.sub(f"[{_RAISED}]+", lambda raised: f"^({raised[0].translate(_DIGITS)})", text)
    text = re.sub("[¼-¾⅐-⅞]", r"(\g<0>)", re.sub("[ₐ-ₜᵢᵣ]+", r"_\g<0>", text))
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    text = re.sub(r"[Α-Ωα-ω]", _spell, text)
    text = re.sub(r"_\{(\w+)\}", r"_\1", text)
    return _PARTIAL.sub(_subscript, text)


def _fraction(found: re.Match[str]) -> str:
    """An exponent after a name or a bracket. After a digit it may as well be a mixed number, and so is refused."""
    fraction = f"({found[2]}/{found[3]})".translate(_DIGITS)
    before = found.string[: found.start(2)]
    raised = re.search(r"(?:[^\W\d]\w*|[)\]])$", before[-80:]) or (found[1] and found[3][0] in _RAISED)
    return found[1] + "^" * bool(raised) + fraction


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
