"""The grammar of expressions, by recursive descent. Text is only ever read, never run."""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from typing import Protocol, TypeAlias, TypeVar

import sympy

from solvers.errors import InputError
from solvers.problem.algebra.functions import ONE, ZERO, power, reciprocal, where
from solvers.problem.algebra.nodes import Choice, bounded, number
from solvers.problem.notation.tokens import Token, tokenize

MAX_DEPTH = 40
_ONE_VALUE = "Use div(...), dot(a, b) or a component."

T = TypeVar("T")
Value: TypeAlias = sympy.Expr | tuple[sympy.Expr, ...]
"""A scalar, or a vector with one component for each axis of space."""


class Names(Protocol):
    strict: bool
    """False for a stored model's text, which must go on meaning what it was trained on."""

    def respelled(self, text: str) -> str: ...
    def value(self, name: str) -> Value: ...
    def function(self, name: str) -> Callable[..., Value]: ...
    def primed(self, operand: sympy.Expr) -> sympy.Expr: ...
    def subscripted(self, operand: sympy.Expr, subscript: str) -> sympy.Expr: ...


class Cursor:
    """A position in a text's tokens."""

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

    def nested(self, read: Callable[[], T]) -> T:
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
        elif found.text == "|":
            hint = "Write |a| as abs(a)."
        elif found.text.lower() in ("for", "when", "in", "if", "along") or found.text in ("At", "AT", "On", "ON"):
            hint = "A place begins with at or on, and a choice is where(test, a, b)."
        elif wanted == "'='" and found.text in ("<", "<=", ">", ">="):
            hint = "For a part of a wall, name a box in [shapes] and write on NAME."
        elif found.text in ("at", "on"):
            hint = "Only conditions have a place."
        elif (found.kind in ("name", "number") or found.text == "(") and (before.kind != "sign" or before.text in ")'"):
            hint = f"Write a product with a star: {before.text}*{found.text}." if self._index else None
        place = f"found {found.text!r}" if found.text else "the text ends"
        return InputError(
            f"expected {wanted}{f' after {before.text!r}' if self._index else ''}, but {place}", hint=hint
        )


def scalar(value: Value) -> sympy.Expr:
    if not isinstance(value, tuple):
        return value
    if len(value) != 1:
        raise InputError("a vector stands where one value is needed", hint=_ONE_VALUE)
    return value[0]


def multiply(left: Value, right: Value) -> Value:
    """The product of two vectors is their dot product."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        return sympy.Add(*(a * b for a, b in zip(*_alike([left, right]), strict=True)))
    if isinstance(left, tuple):
        return tuple(component * right for component in left)
    return multiply(right, left) if isinstance(right, tuple) else left * right


def _alike(values: list[Value]) -> list[tuple[sympy.Expr, ...]]:
    vectors = [value if isinstance(value, tuple) else (value,) for value in values]
    if len({len(vector) for vector in vectors}) > 1:
        raise InputError("it joins a vector with a scalar, or vectors of unequal length")
    return vectors


class Parser(Cursor):
    """Each method reads one level of the grammar, from the loosest binding to the tightest."""

    def __init__(self, text: str, names: Names) -> None:
        super().__init__(names.respelled(text))
        self._names = names

    def equation(self) -> tuple[sympy.Expr, sympy.Expr]:
        left = scalar(self.sum())
        self.expect("=")
        return left, scalar(self.sum())

    def expression(self) -> Value:
        value = self._conjunction()
        while self.take("or", "|"):
            value = bounded(where(scalar(value), ONE, where(scalar(self._conjunction()), ONE, ZERO)))
        return value

    def _conjunction(self) -> Value:
        value = self._comparison()
        while self.take("and", "&"):
            value = bounded(where(scalar(value), where(scalar(self._comparison()), ONE, ZERO), ZERO))
        return value

    def _comparison(self) -> Value:
        negated = self.take("not")
        sides, signs = [self.sum()], []
        while sign := self.take("<", "<=", ">", ">="):
            signs.append(sign)
            sides.append(self.sum())
        value = ONE if signs else sides[0]
        for sign, (left, right) in zip(signs, pairwise(sides), strict=True):
            excess = (scalar(left) - scalar(right)) * (1 if sign[0] == ">" else -1)
            value = bounded(
                where(value, Choice(-excess, ZERO, ONE) if "=" in sign else Choice(excess, ONE, ZERO), ZERO)
            )
        return where(scalar(value), ZERO, ONE) if negated else value

    def sum(self) -> Value:
        terms = [self._product()]
        while sign := self.take("+", "-"):
            terms.append(multiply(self._product(), ONE if sign == "+" else -ONE))
        sums = tuple(_tidy(sympy.Add(*parts)) for parts in zip(*_alike(terms), strict=True))
        return sums if isinstance(terms[0], tuple) else sums[0]

    def _product(self) -> Value:
        factors = [self._signed()]
        while (sign := self.take("*", "/")) or self.next.text == "∇":
            factor = self._signed()
            factors.append(reciprocal(scalar(factor)) if sign == "/" else factor)
        scalars = sympy.Mul(*(factor for factor in factors if not isinstance(factor, tuple)))
        return reduce(multiply, (factor for factor in factors if isinstance(factor, tuple)), scalars)

    def _signed(self) -> Value:
        return self.nested(self._power)

    def _power(self) -> Value:
        if sign := self.take("+", "-"):
            return multiply(self._signed(), ONE if sign == "+" else -ONE)
        if self.take("∇"):
            return self._nabla()
        base = self._atom()
        if self.last.text in (")", "]") and self.next.text.startswith("_"):
            if self.last.text == ")" and isinstance(base, tuple):
                raise InputError(f"{self.next.text} on a vector could be a component or a derivative", hint=_ONE_VALUE)
            base = self._names.subscripted(scalar(base), self.name("a subscript"))
        while self.take("'"):
            base = self._names.primed(scalar(base))
        return bounded(power(scalar(base), self._exponent())) if self.take("^") else base

    def _exponent(self) -> sympy.Expr:
        """In u²ₓ or u²' the mark would otherwise fall on the 2, and make it 0."""
        exponent, mark = scalar(self._signed()), self.last.text
        subscript = mark[0] == "_" and self._tokens[self._index - 2].text in ")]"
        if subscript or (mark == "'" and exponent.is_number and self._names.strict):
            raise InputError(f"it is not clear what {mark} acts on", hint=f"Write (u^2){mark} or (u{mark})^2.")
        return exponent

    def _nabla(self) -> Value:
        """∇u, ∇·(...), ∇²u and ∇⁴u. Each acts on one name or bracket, and must leave no doubt which."""
        names = ["grad"]
        if self.take("*"):
            names = ["div"]
        elif self.take("^"):
            order = scalar(self._atom())
            if not order.is_Number or float(order) not in (2, 4):
                raise InputError("the powers of ∇ are 2 and 4")
            names = ["lap"] * (int(order) // 2)
        bracketed = self.next.text == "("
        value = self.nested(self._nabla) if self.take("∇") else self._atom()
        if self.next.text == "^" or (names == ["div"] and not bracketed and not isinstance(value, tuple)):
            raise InputError("it is not clear how far ∇ reaches", hint="Use brackets: ∇·(k∇u), ∇²(u^3), (∇²u)^3.")
        for name in names:
            value = self._names.function(name)(value)
        return value

    def _atom(self) -> Value:
        if self.next.kind == "number":
            return number(float(str(self.take(self.next.text))))
        if self.take("("):
            value = self.expression()
            self.expect(")")
            return value
        if self.take("["):
            return tuple(map(scalar, self._list("]")))
        name = self.name("a number, a name or a bracket")
        if not self.take("("):
            return self._names.value(name)
        function = self._names.function(name)
        return function(*self._list(")"))

    def _list(self, closing: str) -> list[Value]:
        values = [self.expression()]
        while self.take(","):
            values.append(self.expression())
        self.expect(closing)
        return values


def _tidy(value: sympy.Expr) -> sympy.Expr:
    return bounded(value) if value.args or value.is_Symbol else number(float(value))
