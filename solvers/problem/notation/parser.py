"""The grammar of expressions, by recursive descent. Text is only ever read, never run."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import reduce
from itertools import islice, pairwise
from typing import Protocol

import sympy

from solvers.errors import InputError
from solvers.problem.algebra.complexes import IMAGINARY
from solvers.problem.algebra.functions import ONE, ZERO, power, reciprocal, where
from solvers.problem.algebra.nodes import Choice, bounded, number
from solvers.problem.algebra.tensors import Value, alike, collapsed, combine, components, each, listed, multiply, scalar
from solvers.problem.notation.cursor import Cursor


class Names(Protocol):
    def respelled(self, text: str) -> str: ...
    def value(self, name: str) -> Value: ...
    def function(self, name: str) -> Callable[..., Value]: ...
    def primed(self, operand: Value) -> Value: ...
    def subscripted(self, operand: Value, subscript: str) -> Value: ...
    def binding(self, function: str, second: str | None) -> AbstractContextManager[None]:
        """Holds while a call's arguments are read. `second` is its second argument, if that is one name."""


class Parser(Cursor):
    """Each method reads one level of the grammar, from the loosest binding to the tightest."""

    def __init__(self, text: str, names: Names) -> None:
        super().__init__(names.respelled(text))
        self._names = names

    def equation(self, chained: bool = False) -> list[tuple[sympy.Expr, sympy.Expr]]:
        """The two sides of each component. If `chained`, u = v = 0 stands for u = 0 and v = 0."""
        sides = [self.sum()]
        self.expect("=")
        sides.append(self.sum())
        while chained and self.take("="):
            sides.append(self.sum())
        pairs = (map(components, alike([left, sides[-1]], zero_fits=True)) for left in sides[:-1])
        return [each for pair in pairs for each in zip(*pair, strict=True)]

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
        if len(terms) == 1:
            return each(_tidy, terms[0])
        return combine(lambda *parts: _tidy(sympy.Add(*parts)), alike(terms))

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
            base = self._names.subscripted(collapsed(base) if self.last.text == "]" else base, self.name("a subscript"))
        while self.take("'"):
            base = self._names.primed(base)
        return bounded(power(scalar(base), self._exponent())) if self.take("^") else base

    def _exponent(self) -> sympy.Expr:
        """In u²ₓ or u²' the mark would otherwise fall on the 2, and make it 0."""
        exponent, mark = scalar(self._signed()), self.last.text
        subscript = mark[0] == "_" and self._tokens[self._index - 2].text in ")]"
        if subscript or (mark == "'" and exponent.is_number):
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
            size = number(float(str(self.take(self.next.text))))
            if self.next.text in ("i", "j") and self._names.value(self.next.text) == IMAGINARY:
                self.take(self.next.text)
                return size * IMAGINARY
            return size
        if self.take("|"):
            value = self.nested(self.sum)
            self.expect("|")
            return self._names.function("abs")(value)
        if self.take("("):
            value = self.expression()
            self.expect(")")
            return value
        if self.take("["):
            return listed(self._list("]"))
        name = self.name("a number, a name or a bracket")
        after = next(token for token in islice(self._tokens, self._index, None) if token.text != "'")
        while after.text == "(" and self.take("'"):
            name += "'"
        if not self.take("("):
            return self._names.value(name)
        function = self._names.function(name)
        with self._names.binding(name, self._second_argument()):
            return function(*self._list(")"))

    def _second_argument(self) -> str | None:
        comma = self.find(",")
        after = self._tokens[comma + 1 : comma + 3] if comma is not None else []
        return after[0].text if len(after) == 2 and after[0].kind == "name" and after[1].text == "," else None

    def _list(self, closing: str) -> list[Value]:
        values = [self.expression()]
        while self.take(","):
            values.append(self.expression())
        self.expect(closing)
        return values


def _tidy(value: sympy.Expr) -> sympy.Expr:
    return bounded(value) if value.args or value.is_Symbol else number(float(value))
