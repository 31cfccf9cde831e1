"""The functions of the notation that know about vectors, complex values and the axes."""

from collections.abc import Callable, Sequence

import sympy

from solvers.errors import InputError
from solvers.problem.algebra import complexes, tensors
from solvers.problem.algebra.calculus import derivative
from solvers.problem.algebra.functions import FUNCTIONS, power, where
from solvers.problem.algebra.nodes import Delta
from solvers.problem.algebra.symbols import normal_symbol
from solvers.problem.algebra.tensors import Gradient, Value, collapsed, combine, each, scalar, shape

Function = tuple[int | None, Callable[..., Value]]
"""Its number of arguments, with None for two or more, and what it does."""


class Vocabulary:
    def __init__(self, axes: Sequence[str], space: Sequence[int]) -> None:
        self._space, self._untimed = list(space), [index for index, name in enumerate(axes) if name != "t"]
        self.diverged = False
        """Whether lap or div has been used."""
        self.functions: dict[str, Function] = {
            **{name: (count, _of_scalars(function)) for name, (count, function) in FUNCTIONS.items()},
            "abs": (1, _norm),
            "where": (3, _where),
            "grad": (1, self._grad),
            "div": (1, self._div),
            "lap": (1, lambda value: self._div(self._grad(value))),
            "dot": (2, tensors.multiply),
            "dn": (1, lambda value: each(self._along_normal, value)),
            **{f"d{name}": (1, _along(axis)) for axis, name in enumerate(axes)},
        }
        self.yielding: dict[str, Function] = {
            **{name: (1, _by_component(function)) for name, function in complexes.COMPLEX_FUNCTIONS.items()},
            **dict.fromkeys(("delta", "dirac", "DiracDelta"), (1, _of_scalars(Delta))),
            **dict.fromkeys(("trace", "tr"), (1, tensors.trace)),
            "transpose": (1, tensors.transpose),
            "sym": (1, tensors.symmetric),
            "det": (1, tensors.determinant),
            "inner": (2, tensors.inner),
            "outer": (2, tensors.outer),
            "cross": (2, tensors.cross),
            "curl": (1, self._curl),
            "norm": (1, _norm),
        }
        """Functions whose names are so common that a declared name takes their place."""
        self.values: dict[str, Value] = {f"n{axes[axis]}": normal_symbol(axis) for axis in self._untimed}
        if len(space) > 1:
            self.values["n"] = tuple(map(normal_symbol, space))
            self.values["I"] = tuple(map(tuple, sympy.eye(len(space)).tolist()))

    def _grad(self, value: Value) -> Value:
        value = collapsed(value)
        if not self._space:
            raise InputError("lap, grad and div need an axis of space")
        if len(shape(value)) > 1:
            raise InputError("grad and lap take a scalar or a vector")
        rows = [_along(axis)(value) for axis in self._space]
        return Gradient(rows) if isinstance(value, tuple) else tuple(rows)

    def _div(self, value: Value) -> Value:
        rows = value if isinstance(value, tuple) else (value,)
        if len(rows) != len(self._space):
            raise InputError(
                f"div needs a vector of {len(self._space)} components", hint="For example: div(k*grad(u))."
            )
        self.diverged = True
        return combine(sympy.Add, [_along(axis)(row) for axis, row in zip(self._space, rows, strict=True)])

    def _curl(self, value: Value) -> Value:
        if len(self._space) == 2 and not isinstance(value, tuple):
            return derivative(value, self._space[1]), -derivative(value, self._space[0])
        return tensors.cross(tuple(self._space), value, lambda axis, component: derivative(component, axis))

    def _along_normal(self, value: sympy.Expr) -> sympy.Expr:
        return sympy.Add(*(normal_symbol(axis) * derivative(value, axis) for axis in self._untimed))


def _along(axis: int) -> Callable[[Value], Value]:
    return _by_component(lambda component: derivative(component, axis))


def _by_component(function: Callable[[sympy.Expr], sympy.Expr]) -> Callable[[Value], Value]:
    return lambda value: each(function, collapsed(value))


def _of_scalars(function: Callable[..., sympy.Expr]) -> Callable[..., Value]:
    return lambda *values: function(*map(scalar, values))


def _where(test: Value, *branches: Value) -> Value:
    alike = tensors.alike(list(map(collapsed, branches)), zero_fits=True)
    return combine(lambda yes, no: where(scalar(test), yes, no), alike)


def _norm(value: Value) -> sympy.Expr:
    if not isinstance(collapsed(value), tuple):
        return complexes.modulus(scalar(value))
    squares = (part**2 for component in tensors.components(value) for part in complexes.parts(component))
    return power(sympy.Add(*squares), sympy.S.Half)
