"""What the names in a problem file stand for."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial, reduce

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import derivative
from solvers.problem.algebra.complexes import IMAGINARY
from solvers.problem.algebra.laws import Law
from solvers.problem.algebra.naming import prime_axis, split_derivative
from solvers.problem.algebra.nodes import bounded, number
from solvers.problem.algebra.symbols import axis_symbol, inferred_symbol, jets_in, nonlocals_in
from solvers.problem.algebra.tensors import ONE_VALUE, Value, components, each, scalar
from solvers.problem.notation import leibniz
from solvers.problem.notation.parser import Parser
from solvers.problem.reading import hints
from solvers.problem.reading.calls import Calls
from solvers.problem.reading.fields import Fields
from solvers.problem.reading.places import Geometry, constant
from solvers.problem.reading.roles import vector_axes
from solvers.problem.reading.schema import ProblemFile
from solvers.problem.reading.vocabulary import Vocabulary


class Scope:
    """Without a geometry, it serves to find the axes of space: see `Calls.missed_geometry`."""

    def __init__(self, file: ProblemFile, laws: Mapping[str, Law] | None = None, geometry: Geometry | None = None):
        self.file, self.axes, self.fields = file, list(file.domain), Fields(file)
        self.vector_axes = vector_axes(file)
        self.vocabulary = Vocabulary(self.axes, self.vector_axes)
        self.calls = Calls(self.axes, self.vector_axes, self.fields, laws or {}, geometry)
        self._formulas = file.constants | file.define
        self._open: list[str] = []
        self._values: dict[str, Value] = {
            **{name: axis_symbol(index) for index, name in enumerate(self.axes)},
            **self.fields.values(),
            **{name: inferred_symbol(index) for index, name in enumerate(file.infer)},
        }
        self._built_in = self.vocabulary.values | {"pi": number(math.pi)}
        self._built_in |= dict.fromkeys("ij" if file.complex else "", IMAGINARY)
        self._refuse_clashes()
        for name in self._formulas:
            self.value(name)

    def expression(self, text: str) -> Value:
        parser = Parser(text, self)
        value = parser.expression()
        parser.end()
        return value

    def number(self, text: str) -> float:
        return constant(self.expression(text))

    def declare(self, name: str, value: Value) -> None:
        """Gives a meaning to a name that has none."""
        if not self._is_declared(name):
            self._values[name] = value

    def respelled(self, text: str) -> str:
        return leibniz.respelled(plain(text), self.axes, self._values.keys() | self._formulas.keys())

    def value(self, name: str) -> Value:
        if name in self.calls.variables:
            return self.calls.variables[name]
        if name in self._values:
            return self.calls.at_place(self._values[name]) if name in self.file.define else self._values[name]
        if name in self._formulas:
            return self._resolve(name)
        if name in self._built_in:
            return self._built_in[name]
        if found := self._as_derivative(name):
            return self.subscripted(self.value(found[0]), name.removeprefix(found[0]))
        if name in self.file.shapes:
            return self.calls.inside(name)
        raise hints.undeclared(name, [*self._values, *self._formulas], self._functions(), self.file.fields, self.axes)

    def function(self, name: str) -> Callable[..., Value]:
        if name in self.file.tables:
            return partial(self.calls.look_up, name)
        functions = self.vocabulary.functions | ({} if self._is_declared(name) else self.vocabulary.yielding)
        if name in ("max", "min") or (name in ("integral", "mean") and not self._is_declared(name)):
            return lambda *values: self._gathering(name, *values)
        if name in functions:
            return partial(_checked_call, name, *functions[name])
        if split_derivative(name, [""], self.axes) and not self._is_declared(name):
            return partial(_checked_call, name, 1, lambda value: self.subscripted(value, name))
        base = name.rstrip("'")
        if self._is_declared(base) or self._as_derivative(base):
            value = reduce(lambda value, _: self.primed(value), name[len(base) :], self.value(base))
            if jets_in(*components(value)) or nonlocals_in(*components(value)):
                return partial(self.calls.at_coordinates, name, value)
        raise hints.no_function(name, [*self._values, *self._formulas], self._functions())

    @contextmanager
    def binding(self, function: str, second: str | None) -> Iterator[None]:
        if function not in ("integral", "mean") or second is None:
            yield
            return
        if second not in self.axes and (self._is_declared(second) or second in self.calls.variables):
            raise InputError(f"{second} is taken, and an integral needs an axis or a new variable to run over")
        with self.calls.running_over(second):
            yield

    def primed(self, operand: Value) -> Value:
        axis = prime_axis(self.axes)
        if axis is None:
            raise InputError("a prime does not say which axis is meant", hint=f"Write it like u_{self.axes[0]}.")
        return each(lambda component: derivative(component, axis), operand)

    def subscripted(self, operand: Value, subscript: str) -> Value:
        if not (found := split_derivative(f"u{subscript}", ["u"], self.axes)):
            raise InputError(f"{subscript} names no axis", hint=f"The axes in [domain] are {', '.join(self.axes)}.")
        if isinstance(operand, tuple) and len(operand) > 1 and len(found[1]) == 1 and found[1][0] in self.vector_axes:
            hint = f"For the derivative, write d{self.axes[found[1][0]]}(...). {ONE_VALUE}"
            raise InputError(f"{subscript} on a vector could be a component or a derivative", hint=hint)
        derived = each(lambda component: bounded(reduce(derivative, found[1], component)), operand)
        return scalar(derived) if isinstance(derived, tuple) and len(derived) == 1 else derived

    def _gathering(self, name: str, *values: Value) -> Value:
        if name in ("max", "min") and len(values) > 1:
            if (extreme := self.calls.extreme_between(name, *values)) is not None:
                return extreme
            return _checked_call(name, *self.vocabulary.functions[name], *values)
        return self.calls.gathered(name, *values)

    def _is_declared(self, name: str) -> bool:
        return name in self._values or name in self._formulas

    def _as_derivative(self, name: str) -> tuple[str, list[int]] | None:
        return split_derivative(name, [*self.fields.values(), *self.file.define], self.axes)

    def _functions(self) -> list[str]:
        return [*self.vocabulary.functions, *self.vocabulary.yielding, "integral", "mean", *self.file.tables]

    def _resolve(self, name: str) -> Value:
        if name in self._open:
            raise InputError(f"it is defined by itself: {' > '.join([*self._open[self._open.index(name) :], name])}")
        self._open.append(name)
        is_constant = name in self.file.constants
        with located(key=f"{'constants' if is_constant else 'define'}.{name}"):
            value = self._values[name] = self.expression(self._formulas[name])
            if is_constant and any(component.free_symbols - {IMAGINARY} for component in components(value)):
                raise InputError("a fixed number is needed", hint="Anything that varies belongs in [define].")
        self._open.pop()
        return value

    def _refuse_clashes(self) -> None:
        file = self.file
        unknowns = [*file.fields, *(name for name in self.fields.names if name not in self.fields.indices)]
        seen: dict[str, str] = {}
        for key in ("domain", "unknowns", "constants", "define", "infer", "tables"):
            for name in unknowns if key == "unknowns" else getattr(file, key):
                if name in seen:
                    raise InputError(f"{name} is already declared in {seen[name]}", key=key)
                if found := split_derivative(name, file.fields, self.axes):
                    raise InputError(f"{name} also reads as a derivative of {found[0]}", key=key, hint="Rename it.")
                seen[name] = key
        for name in file.tables.keys() & self.vocabulary.functions.keys():
            raise InputError(f"{name} is a built-in function", key="tables", hint="Rename the table.")


def _checked_call(name: str, count: int | None, function: Callable[..., Value], *arguments: Value) -> Value:
    if len(arguments) != (count or max(len(arguments), 2)):
        raise InputError(f"{name} takes {count or 'two or more'} argument{'s' * (count != 1)}")
    return each(bounded, function(*arguments))
