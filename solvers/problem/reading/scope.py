"""What the names in a problem file stand for."""

import math
import re
from collections.abc import Callable
from functools import reduce

import sympy

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import derivative
from solvers.problem.algebra.functions import FUNCTIONS
from solvers.problem.algebra.naming import did_you_mean, prime_axis, split_derivative
from solvers.problem.algebra.nodes import bounded, number
from solvers.problem.algebra.symbols import axis_symbol, inferred_symbol, jet_symbol, normal_symbol
from solvers.problem.notation import leibniz
from solvers.problem.notation.parser import Parser, Value, multiply, scalar
from solvers.problem.reading.schema import ProblemFile

RADII = ("r", "rho", "radius")
_POINT_SOURCES = ("delta", "dirac", "diracdelta", "dirac_delta")


class Scope:
    def __init__(self, file: ProblemFile, strict: bool = True) -> None:
        self.axes, self.strict = list(file.domain), strict
        self.diverged_along: set[int] = set()
        """The axes that lap or div has acted along."""
        self._file = file
        self._formulas = file.constants | file.define
        self._open: list[str] = []
        self._values: dict[str, Value] = {
            **{name: axis_symbol(index) for index, name in enumerate(self.axes)},
            **{name: jet_symbol(index, (0,) * len(self.axes)) for index, name in enumerate(file.unknowns)},
            **{name: inferred_symbol(index) for index, name in enumerate(file.infer)},
        }
        self._built_in = {"pi": number(math.pi)} | {f"n{self.axes[i]}": normal_symbol(i) for i in self._untimed()}
        self._functions = FUNCTIONS | self._operators()
        self._refuse_clashes()
        for name in self._formulas:
            self.value(name)

    def expression(self, text: str) -> Value:
        parser = Parser(text, self)
        value = parser.expression()
        parser.end()
        return value

    def respelled(self, text: str) -> str:
        return leibniz.respelled(plain(text), self.axes, self._values.keys() | self._formulas.keys())

    def number(self, text: str) -> float:
        return constant(self.expression(text))

    def value(self, name: str) -> Value:
        if name in self._values:
            return self._values[name]
        if name in self._formulas:
            return self._resolve(name)
        if name in self._built_in:
            return self._built_in[name]
        if found := split_derivative(name, [*self._file.unknowns, *self._file.define], self.axes):
            return reduce(derivative, found[1], scalar(self.value(found[0])))
        raise InputError(f"{name} is not declared", hint=self._hint(name))

    def function(self, name: str) -> Callable[..., Value]:
        if name not in self._functions:
            raise self._no_function(name)
        count, function = self._functions[name]

        def call(*arguments: Value) -> Value:
            if len(arguments) != (count or max(len(arguments), 2)):
                raise InputError(f"{name} takes {count or 'two or more'} argument{'s' * (count != 1)}")
            if name in ("div", "dot"):
                return function(*arguments)
            result = function(*map(scalar, arguments))
            return result if isinstance(result, tuple) else bounded(result)

        return call

    def primed(self, operand: sympy.Expr) -> sympy.Expr:
        axis = prime_axis(self.axes)
        if axis is None:
            raise InputError("a prime does not say which axis is meant", hint=f"Write it like u_{self.axes[0]}.")
        return derivative(operand, axis)

    def subscripted(self, operand: sympy.Expr, subscript: str) -> sympy.Expr:
        if not (found := split_derivative(f"u{subscript}", ["u"], self.axes)):
            raise InputError(f"{subscript} names no axis", hint=f"The axes in [domain] are {', '.join(self.axes)}.")
        return bounded(reduce(derivative, found[1], operand))

    def _resolve(self, name: str) -> Value:
        if name in self._open:
            raise InputError(f"it is defined by itself: {' > '.join([*self._open[self._open.index(name) :], name])}")
        self._open.append(name)
        is_constant = name in self._file.constants
        with located(key=f"{'constants' if is_constant else 'define'}.{name}"):
            value = self._values[name] = self.expression(self._formulas[name])
            if is_constant:
                constant(value, hint="Anything that varies belongs in [define].")
        self._open.pop()
        return value

    def _untimed(self) -> list[int]:
        return [index for index, name in enumerate(self.axes) if name != "t"]

    def _cartesian(self) -> list[int]:
        """The axes of lap, grad and div. Beside the usual ones, an axis that formulas use by name is a parameter."""
        usual = [index for index in self._untimed() if re.fullmatch(r"[xyz]|x_?\d", self.axes[index], re.IGNORECASE)]
        if not any(self.axes[index][0] in "xX" for index in usual):
            usual += [index for index in self._untimed() if self.axes[index].lower() in (*RADII, "theta", "phi")]
        if not usual:
            return self._untimed()
        texts = [*self._file.equations, *self._file.conditions, *self._file.define.values()]
        used = set(re.findall(r"\w+", plain(" ".join(texts))))
        return [index for index in self._untimed() if index in usual or self.axes[index] not in used]

    def _operators(self) -> dict[str, tuple[int, Callable[..., Value]]]:
        space = self._cartesian()

        def grad(value: sympy.Expr) -> Value:
            if not space:
                raise InputError("lap, grad and div need an axis of space")
            return tuple(derivative(value, axis) for axis in space)

        def div(value: Value) -> Value:
            vector = value if isinstance(value, tuple) else (value,)
            if len(vector) != len(space):
                raise InputError(f"div needs a vector of {len(space)} components", hint="For example: div(k*grad(u)).")
            self.diverged_along.update(space)
            return sympy.Add(*map(derivative, vector, space))

        def dn(value: sympy.Expr) -> Value:
            return sympy.Add(*(normal_symbol(axis) * derivative(value, axis) for axis in self._untimed()))

        def along(axis: int) -> Callable[[sympy.Expr], Value]:
            return lambda value: derivative(value, axis)

        return {
            "grad": (1, grad),
            "div": (1, div),
            "lap": (1, lambda value: div(grad(value))),
            "dot": (2, multiply),
            "dn": (1, dn),
            **{f"d{name}": (1, along(axis)) for axis, name in enumerate(self.axes)},
        }

    def _refuse_clashes(self) -> None:
        file = self._file
        seen: dict[str, str] = {}
        for key in ("domain", "unknowns", "constants", "define", "infer"):
            for name in getattr(file, key):
                if name in seen:
                    raise InputError(f"{name} is already declared in {seen[name]}", key=key)
                if found := split_derivative(name, file.unknowns, self.axes):
                    raise InputError(f"{name} also reads as a derivative of {found[0]}", key=key, hint="Rename it.")
                seen[name] = key

    def _hint(self, name: str) -> str:
        known = [*self._values, *self._formulas, "pi"]
        if name in self._functions:
            return f"It is a function: write {name}(...)."
        if name in ("e", "i", "j"):
            return "Write e^x as exp(x)." if name == "e" else "Split a complex field into two real unknowns."
        for cut in range(1, min(len(name), 64)):
            head, tail = name[:cut], name[cut:]
            if head in ("d", "Delta") and tail in self._file.unknowns:
                return f"Write derivatives like {tail}_{self.axes[0]} or lap({tail})."
            if head in known and tail in known and head != tail:
                return f"Did you mean {head}*{tail}?"
            if head in self._file.unknowns and tail.startswith("_"):
                return f"Derivatives are taken along the axes in [domain]: {', '.join(self.axes)}."
        return f"{did_you_mean(name, known) or ''} Give it a value in [constants], or a range in [domain].".strip()

    def _no_function(self, name: str) -> InputError:
        if name in self._file.unknowns or split_derivative(name, self._file.unknowns, self.axes):
            hint = f"Write {name} without arguments, and a condition like '{name} = 1 at {self.axes[0]} = 0'."
            hint += " Periodic axes go under the key periodic." * (len(self.axes) > 1)
        elif name in self._values or name in self._formulas or name == "pi":
            hint = f"Write a product with a star: {name}*(...)."
        elif name.lower() in _POINT_SOURCES:
            hint = "Sampled points never meet a point source. Spread it into a narrow Gaussian, or cut a hole round it."
            return InputError("a point source cannot be solved rightly", hint=hint)
        else:
            hint = did_you_mean(name, self._functions) or f"The functions are {', '.join(sorted(self._functions))}."
        return InputError(f"{name} is not a function", hint=hint)


def constant(value: Value, hint: str | None = None) -> float:
    if isinstance(value, tuple) or value.free_symbols:
        raise InputError("a fixed number is needed", hint=hint)
    return float(value)
