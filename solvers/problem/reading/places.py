"""The places that conditions and outputs name."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.algebra.symbols import normal_symbol
from solvers.problem.algebra.tensors import Value
from solvers.problem.geometry.domain import ROUNDING, Domain
from solvers.problem.geometry.places import Patch, whole_boundary
from solvers.problem.geometry.region import parts_of, shape_named
from solvers.problem.geometry.shapes.protocol import Shape
from solvers.problem.notation.parser import Parser

PLACE_WORDS = ("at", "on")


@dataclass(frozen=True)
class Geometry:
    domain: Domain
    shapes: Mapping[str, Shape]


@dataclass(frozen=True)
class Named:
    """A place as it is written: the coordinates after `at`, and the name after `on`."""

    fixed: Mapping[int, float]
    name: str | None = None

    def __bool__(self) -> bool:
        return bool(self.fixed or self.name)


def constant(value: Value, hint: str | None = None) -> float:
    if isinstance(value, tuple) or value.free_symbols:
        raise InputError("a fixed number is needed", hint=hint)
    return float(value)


def read_places(parser: Parser, domain: Domain, parameters: bool = False) -> list[Named]:
    """From the parser's position to the end. With `parameters`, those too may be given a value.

    An axis that comes again begins another place, as do a second shape, `or`, and `and at`.
    """
    places, word, repeated = [Named({})], parser.take(*PLACE_WORDS), False
    while word:
        if word == "on":
            name = parser.name("boundary or the name of a shape")
            places += [Named({})] * (places[-1].name is not None)
            places[-1] = replace(places[-1], name=name)
        else:
            axis = _read_axis(parser, domain, parameters)
            parser.expect("=")
            value = constant(parser.sum(), hint="For a slanted or curved edge, use [shapes].")
            if axis in places[-1].fixed:
                places, repeated = [*places, Named({})], True
            places[-1] = replace(places[-1], fixed={**places[-1].fixed, axis: coordinate(domain, axis, value)})
        comma, joint, following = parser.take(","), parser.take("and", "or"), parser.take(*PLACE_WORDS)
        places += [Named({})] * bool(joint == "or" or (joint and following))
        word = following or ((comma or joint) and word)
    parser.end()
    # In 'at t = 0, x = 0 and x = 1' the time may or may not be meant for both.
    unequal = len({(frozenset(place.fixed), place.name is None) for place in places}) > 1
    if unequal and (repeated or any(len(place.fixed) + (place.name is not None) > 1 for place in places)):
        raise InputError("it is not clear which places are meant", hint="Write one condition for each place.")
    return places


def read_place(parser: Parser, domain: Domain, parameters: bool = False) -> Named:
    first, *others = read_places(parser, domain, parameters)
    if others:
        raise InputError("it can have only one place", hint="Write one entry for each place.")
    return first


def _read_axis(parser: Parser, domain: Domain, parameters: bool) -> int:
    names = [axis.name for axis in domain.axes]
    if parser.next.kind == "number":
        raise InputError(f"{parser.next.text} stands without an axis", hint="Write one condition for each place.")
    name = parser.name("the name of an axis")
    if name not in names:
        hint = did_you_mean(name, names) or f"Write a place like 'at {names[0]} = 0' or 'on boundary'."
        raise InputError(f"{name} is not an axis", hint=hint)
    index = names.index(name)
    if index not in domain.space and name != "t" and not parameters:
        raise InputError(
            f"no equation has a derivative along {name}, so it is a parameter and takes no condition",
            hint=f'If lap, grad and div should act along it, list it in space = ["{names[0]}", ...].',
        )
    return index


def coordinate(domain: Domain, index: int, value: float) -> float:
    """The value, or the end of the axis that it misses only by rounding."""
    axis = domain.axes[index]
    for end in (axis.low, axis.high):
        if abs(value - end) <= ROUNDING * domain.length[index]:
            return end
    if not axis.low < value < axis.high:
        raise InputError(f"{axis.name} = {value:.9g} lies outside the domain, {axis.low:.9g} to {axis.high:.9g}")
    return value


def faces(domain: Domain, fixed: Mapping[int, float]) -> list[Patch]:
    """The boundary: face by face on a plain box, and otherwise as one place."""
    if domain.region is not None:
        return [whole_boundary(domain, fixed).trimmed()]
    bounded = [(index, domain.axes[index]) for index in domain.space if not domain.axes[index].periodic]
    ends = [(index, end) for index, axis in bounded for end in (axis.low, axis.high) if fixed.get(index, end) == end]
    return [
        Patch(domain, {**fixed, index: end}) for index, end in ends if index in fixed or not fixed.keys() & domain.space
    ]


def patches_of(place: Named, geometry: Geometry) -> list[Patch]:
    """The first reading of the place that is not empty."""
    domain, shapes, fixed, name = geometry.domain, geometry.shapes, place.fixed, place.name
    if name == "boundary":
        readings = [faces(domain, fixed)]
    elif name is not None:
        shape, boundary = shape_named(name, shapes, ["boundary"]), whole_boundary(domain, fixed)
        pieces = tuple(piece for piece in shape.pieces() if piece.measure)
        if shape in parts_of(domain.region):
            readings = [[replace(boundary, pieces=pieces, along=shape)]]
        else:
            readings = [[replace(boundary, within=shape)], [Patch(domain, fixed, pieces, along=shape)]]
    elif domain.region is not None and len(fixed.keys() & domain.space) == 1:
        readings = [[whole_boundary(domain, fixed)], [Patch(domain, fixed)]]
    else:
        readings = [[Patch(domain, fixed)]]
    for patches in readings:
        if any(len(patch.probe[0]) for patch in patches):
            return [patch.trimmed() for patch in patches]
    unbounded = name == "boundary" and all(domain.axes[axis].periodic for axis in domain.space)
    hint = "Time, parameters and periodic axes have no boundary." if unbounded else None
    raise InputError("its place is empty: no point of the domain or its boundary lies there", hint=hint)


def extent_of(place: Named, geometry: Geometry) -> Patch:
    """What an integral with this place runs over: the place as one patch, or the region if it is a point in space."""
    domain = geometry.domain
    if place.name == "boundary":
        patches_of(place, geometry)
        return whole_boundary(domain, place.fixed).trimmed()
    if place.name is None and place.fixed.keys() >= set(domain.space):
        return Patch(domain, {axis: value for axis, value in place.fixed.items() if axis not in domain.space})
    return patches_of(place, geometry)[0]


def with_normals(residual: sympy.Expr, patch: Patch) -> sympy.Expr:
    """Put in the components of the normal that are the same all over the place."""
    normals = patch.probe[1]
    symbols = {normal_symbol(axis): column for axis, column in enumerate(normals.T)}
    if residual.has(*symbols) and not normals.any():
        raise InputError("there is no outward normal at this place", hint="Name the direction instead, like u_x.")
    return residual.xreplace(
        {s: sympy.Integer(c[0]) for s, c in symbols.items() if np.ptp(c) == 0 and c[0] in (-1, 0, 1)}
    )
