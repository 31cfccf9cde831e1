"""Vectors and matrices, as tuples and tuples of rows."""

from collections.abc import Callable, Iterator, Sequence

import sympy

from solvers.errors import InputError

type Value = sympy.Expr | tuple["Value", ...]
ONE_VALUE = "Use div(...), dot(a, b) or a component."


class Gradient(tuple):
    """The gradient of a vector: row i holds the derivatives along axis i. Some books transpose it."""


def shape(value: Value) -> tuple[int, ...]:
    return (len(value), *shape(value[0])) if isinstance(value, tuple) else ()


def kind(value: Value) -> str:
    sizes = shape(value)
    return (
        f"a {' by '.join(map(str, sizes))} matrix" if sizes[1:] else f"a vector of {sizes[0]}" if sizes else "a scalar"
    )


def components(value: Value) -> Iterator[sympy.Expr]:
    if isinstance(value, tuple):
        for part in value:
            yield from components(part)
    else:
        yield value


def each(function: Callable[[sympy.Expr], Value], value: Value) -> Value:
    return type(value)(each(function, part) for part in value) if isinstance(value, tuple) else function(value)


def collapsed(value: Value) -> Value:
    """A vector of one component is that component."""
    return collapsed(value[0]) if isinstance(value, tuple) and len(value) == 1 else value


def scalar(value: Value) -> sympy.Expr:
    value = collapsed(value)
    if isinstance(value, tuple):
        raise InputError(
            f"a {'matrix' if shape(value)[1:] else 'vector'} stands where one value is needed", hint=ONE_VALUE
        )
    return value


def listed(values: Sequence[Value]) -> Value:
    """What square brackets make of their entries."""
    entries = tuple(map(collapsed, values))
    if len({shape(entry) for entry in entries}) > 1 or len(shape(entries)) > 2 + (len(entries) == 1):
        raise InputError("a vector is a list of scalars, and a matrix a list of rows of equal length")
    return entries[0] if len(entries) == 1 and isinstance(entries[0], tuple) else entries


def alike(values: Sequence[Value], zero_fits: bool = False) -> list[Value]:
    """The values in one shape. With `zero_fits`, a plain 0 takes the shape of the others."""
    if len({shape(value) for value in values}) > 1:
        values = list(map(collapsed, values))
    widest = max(values, key=lambda value: len(shape(value)))
    values = [each(lambda _: sympy.S.Zero, widest) if zero_fits and value == 0 else value for value in values]
    for value in values:
        if shape(value) != shape(widest):
            raise InputError(f"it joins {kind(widest)} with {kind(value)}")
    return values


def combine(function: Callable[..., sympy.Expr], values: Sequence[Value]) -> Value:
    """The function of the values' components, one place at a time."""
    if not isinstance(values[0], tuple):
        return function(*values)
    return tuple(combine(function, parts) for parts in zip(*values, strict=True))


def multiply(left: Value, right: Value) -> Value:
    """Between vectors and matrices, the dot product."""
    if not isinstance(left, tuple):
        return each(lambda component: left * component, right)
    if not isinstance(right, tuple):
        return multiply(right, left)
    if shape(left)[-1] != len(right):
        if 1 in (len(left), len(right)):
            return multiply(collapsed(left), collapsed(right))
        raise InputError(f"it multiplies {kind(left)} with {kind(right)}")
    if isinstance(left, Gradient) and len(shape(right)) == 1:
        raise InputError(
            "the gradient of a vector times a vector means different things in different books",
            hint="For the derivative of U along a, write dot(a, grad(U)). For the other, dot(a, transpose(grad(U))).",
        )
    if isinstance(left[0], tuple):
        return tuple(multiply(row, right) for row in left)
    return combine(sympy.Add, [multiply(factor, row) for factor, row in zip(left, right, strict=True)])


def transpose(value: Value) -> Value:
    return tuple(zip(*_square(value, "transpose"), strict=True))


def trace(value: Value) -> sympy.Expr:
    return sympy.Add(*(row[index] for index, row in enumerate(_square(value, "trace"))))


def symmetric(value: Value) -> Value:
    return combine(lambda a, b: (a + b) / 2, [_square(value, "sym"), transpose(value)])


def determinant(value: Value) -> sympy.Expr:
    rows = _square(value, "det")
    if len(rows) > 3:
        raise InputError("det takes a matrix of up to 3 rows")
    return sympy.Matrix(rows).det(method="laplace")


def inner(left: Value, right: Value) -> sympy.Expr:
    return sympy.Add(*components(combine(sympy.Mul, alike([left, right]))))


def outer(left: Value, right: Value) -> Value:
    if len(shape(left)) != 1 or len(shape(right)) != 1:
        raise InputError("outer takes two vectors")
    return each(lambda factor: multiply(factor, right), left)


def cross(left: Value, right: Value, product: Callable[..., sympy.Expr] = sympy.Mul) -> Value:
    """A scalar in two dimensions."""
    if shape(left) != shape(right) or shape(left) not in ((2,), (3,)):
        raise InputError("cross and curl need vectors with a component for each of two or three axes")
    pairs = [(1, 2), (2, 0), (0, 1)] if len(left) == 3 else [(0, 1)]
    return collapsed(tuple(product(left[i], right[j]) - product(left[j], right[i]) for i, j in pairs))


def _square(value: Value, name: str) -> tuple[tuple[sympy.Expr, ...], ...]:
    if not isinstance(collapsed(value), tuple):
        return ((scalar(value),),)
    if shape(value) != (len(value), len(value)):
        raise InputError(f"{name} takes a square matrix, not {kind(value)}")
    return tuple(tuple(components(row)) for row in value)
