"""A position among a text's tokens, and what to say when the next one is wrong."""

from collections.abc import Callable

from solvers.errors import InputError
from solvers.problem.notation.tokens import Token, tokenize

MAX_DEPTH = 40


class Cursor:
    def __init__(self, text: str) -> None:
        self._tokens, self._index, self._depth = tokenize(text), 0, 0

    @property
    def next(self) -> Token:
        return self._tokens[self._index]

    @property
    def last(self) -> Token:
        return self._tokens[self._index - 1]

    def take(self, *texts: str) -> str | None:
        """Step over the next token if it is one of these."""
        if self.next.text not in texts:
            return None
        self._index += 1
        return self.last.text

    def find(self, *texts: str) -> int | None:
        """Where the first of these stands ahead, within the present brackets and outside any others."""
        depth = 0
        for index in range(self._index, len(self._tokens)):
            text = self._tokens[index].text
            if depth == 0 and text in texts:
                return index
            if (depth := depth + (text in ("(", "[")) - (text in (")", "]"))) < 0:
                break
        return None

    def skip_to(self, *texts: str) -> None:
        """Go on to the first of these, or else to the end."""
        self._index = next(index for index in (self.find(*texts), len(self._tokens) - 1) if index is not None)

    def expect(self, text: str) -> None:
        if not self.take(text):
            raise self.unexpected(repr(text))

    def name(self, wanted: str) -> str:
        if self.next.kind != "name":
            raise self.unexpected(wanted)
        return str(self.take(self.next.text))

    def end(self) -> None:
        if self.next.kind != "end":
            raise self.unexpected("the end")

    def nested[T](self, read: Callable[[], T]) -> T:
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise InputError(f"it is nested more than {MAX_DEPTH} deep")
        result = read()
        self._depth -= 1
        return result

    def unexpected(self, wanted: str) -> InputError:
        found, before = self.next, self.last
        hint = None
        if found.text in ("==", "!="):
            hint = "An equation has one =, and a test uses <, <=, > or >=."
        elif found.text == "=" and any(token.text == "=" for token in self._tokens[: self._index]):
            hint = "Write a = b = 0 as two entries."
        elif found.text == "," and before.kind == "number":
            hint = "Write decimals with a point: 0.5."
        elif found.text.startswith("_"):
            hint = f"Put what is differentiated in brackets: (u^2){found.text}."
        elif found.text.lower() in ("for", "when", "in", "if", "along") or found.text in ("At", "AT", "On", "ON"):
            hint = "A place begins with at or on, and a choice is where(test, a, b)."
        elif wanted == "'='" and found.text in ("<", "<=", ">", ">="):
            hint = "For a part of a boundary, name a box in [shapes] and write on NAME."
        elif found.text in ("at", "on"):
            hint = "Only conditions and outputs have a place."
        elif (found.kind in ("name", "number") or found.text == "(") and (before.kind != "sign" or before.text in ")'"):
            hint = f"Write a product with a star: {before.text}*{found.text}." if self._index else None
        place = f"found {found.text!r}" if found.text else "the text ends"
        return InputError(
            f"expected {wanted}{f' after {before.text!r}' if self._index else ''}, but {place}", hint=hint
        )
