"""Conditions: where each one holds, and which of two that overlap gives way."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import expand, finish
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.algebra.probe import evaluate, proportional
from solvers.problem.algebra.symbols import jets_in, normal_symbol
from solvers.problem.geometry.domain import ROUNDING, Domain
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.region import Joined, parts_of, shape_named
from solvers.problem.geometry.shapes.protocol import Shape
from solvers.problem.notation.parser import Parser
from solvers.problem.problem import Constraint
from solvers.problem.reading.scope import Scope, constant
from solvers.problem.reading.switches import Switchboard


@dataclass(frozen=True)
class _Stated:
    text: str
    left: sympy.Expr
    residual: sympy.Expr
    patch: Patch
    everywhere: bool
    """It was stated `on boundary`, the widest place there is."""


def read_conditions(
    texts: Sequence[str], scope: Scope, domain: Domain, shapes: Mapping[str, Shape], switchboard: Switchboard
) -> tuple[Constraint, ...]:
    stated: list[_Stated] = []
    for text in texts:
        with located(key=f"condition {text!r}"):
            parser = Parser(text, scope)
            left, right = parser.equation()
            fixed, name = _read_place(parser, domain)
            residual = expand(switchboard.in_condition(left - right))
            finish(residual)  # Whatever is wrong with it is found here, where the message can name it.
            for patch in _patches(domain, fixed, name, shapes):
                stated.append(_Stated(text, expand(left), _with_normals(residual, patch), patch, name == "boundary"))
    return tuple(Constraint(s.text, finish(s.residual), s.patch, _face(s.patch)) for s in _narrowest(stated))


def _read_place(parser: Parser, domain: Domain) -> tuple[dict[int, float], str | None]:
    fixed: dict[int, float] = {}
    name = None
    while word := parser.take("at", "on", *((",", "and") if fixed else ())):
        if word == "on" and name is None:
            name = parser.name("boundary or the name of a shape")
        else:
            axis, value = _read_coordinate(parser, domain)
            if axis in fixed:
                raise InputError(f"{domain.axes[axis].name} is given twice", hint="Write one condition for each place.")
            fixed[axis] = value
    parser.end()
    if not fixed and name is None:
        raise InputError("it has no place", hint=f"End it like 'at {domain.axes[0].name} = 0' or 'on boundary'.")
    return fixed, name


def _read_coordinate(parser: Parser, domain: Domain) -> tuple[int, float]:
    names = [axis.name for axis in domain.axes]
    if parser.next.kind == "number":
        raise InputError(f"{parser.next.text} stands without an axis", hint="Write one condition for each place.")
    name = parser.name("the name of an axis")
    if name not in names:
        hint = did_you_mean(name, names) or f"Write a place like 'at {names[0]} = 0' or 'on boundary'."
        raise InputError(f"{name} is not an axis", hint=hint)
    index = names.index(name)
    if index not in domain.space and name != "t":
        raise InputError(f"no equation has a derivative along {name}, so it is a parameter and takes no condition")
    parser.expect("=")
    axis, value = domain.axes[index], constant(parser.sum(), hint="For a slanted or curved edge, use [shapes].")
    for end in (axis.low, axis.high):
        if abs(value - end) <= ROUNDING * domain.length[index]:
            return index, end
    if not axis.low < value < axis.high:
        raise InputError(f"{name} = {value:.9g} lies outside the domain, {axis.low:.9g} to {axis.high:.9g}")
    return index, value


def whole_boundary(domain: Domain, fixed: Mapping[int, float]) -> Patch:
    pieces = (domain.box if domain.region is None else Joined(domain.region, "&", domain.box)).pieces()
    return Patch(domain, fixed, tuple(piece for piece in pieces if piece.measure), on_boundary=True)


def walls(domain: Domain, fixed: Mapping[int, float]) -> list[Patch]:
    """The boundary: face by face on a plain box, and otherwise as one place."""
    if domain.region is not None:
        return [whole_boundary(domain, fixed).trimmed()]
    bounded = [(index, domain.axes[index]) for index in domain.space if not domain.axes[index].periodic]
    ends = [(index, end) for index, axis in bounded for end in (axis.low, axis.high) if fixed.get(index, end) == end]
    return [
        Patch(domain, {**fixed, index: end}) for index, end in ends if index in fixed or not fixed.keys() & domain.space
    ]


def _patches(domain: Domain, fixed: dict[int, float], name: str | None, shapes: Mapping[str, Shape]) -> list[Patch]:
    """The first reading of the place that is not empty."""
    if name == "boundary":
        readings = [walls(domain, fixed)]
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
    no_walls = name == "boundary" and all(domain.axes[axis].periodic for axis in domain.space)
    hint = "Time, parameters and periodic axes have no boundary." if no_walls else None
    raise InputError("its place is empty: no point of the domain or its boundary lies there", hint=hint)


def _with_normals(residual: sympy.Expr, patch: Patch) -> sympy.Expr:
    """Put in the components of the normal that are the same all over the place."""
    normals = patch.probe[1]
    symbols = {normal_symbol(axis): column for axis, column in enumerate(normals.T)}
    if residual.has(*symbols) and not normals.any():
        raise InputError("there is no outward normal at this place", hint="Name the direction instead, like u_x.")
    return residual.xreplace(
        {s: sympy.Integer(c[0]) for s, c in symbols.items() if np.ptp(c) == 0 and c[0] in (-1, 0, 1)}
    )


def _quantity(condition: _Stated, patch: Patch) -> set[sympy.Symbol]:
    """What a condition sets on a patch: its highest derivatives, and of those the ones on its left side."""
    jets = jets_in(_with_normals(condition.residual, patch))
    highest = max((sum(jet.orders) for jet in jets.values()), default=0)
    leading = {symbol for symbol, jet in jets.items() if sum(jet.orders) == highest}
    return leading & condition.left.free_symbols or leading


def _narrowest(stated: list[_Stated]) -> Iterator[_Stated]:
    """Each condition, less the places that a narrower one on the same quantity takes from it."""
    jets = [jets_in(condition.residual).keys() for condition in stated]
    for index, wide in enumerate(stated):
        taken = []
        for other, narrow in enumerate(stated):
            if other == index or narrow.patch.dimension != wide.patch.dimension:
                continue
            apart = any(wide.patch.fixed.get(axis, at) != at for axis, at in narrow.patch.fixed.items())
            if apart or not jets[index] & jets[other]:
                continue
            shared = wide.patch.covers(*narrow.patch.probe)
            if shared.mean() < 0.01 or _quantity(wide, narrow.patch) != _quantity(narrow, narrow.patch):
                continue
            if wide.everywhere != narrow.everywhere:
                gives_way = wide.everywhere
            elif shared.all() and narrow.patch.covers(*wide.patch.probe).all():
                gives_way = _repeats(wide, narrow) and other < index
            else:
                gives_way = (narrow.patch.measure, other) < (wide.patch.measure, index)
            if gives_way:
                taken.append(narrow.patch)
        patch = replace(wide.patch, without=tuple(taken)).trimmed() if taken else wide.patch
        if len(patch.probe[0]):
            yield replace(wide, patch=patch)


def _repeats(first: _Stated, second: _Stated) -> bool:
    """Whether two conditions on one quantity at one place say the same. If they cannot both hold, it raises."""
    points, normals = (np.resize(array, (64, array.shape[1])) for array in first.patch.probe)
    if proportional(evaluate(first.residual, points, normals), evaluate(second.residual, points, normals)):
        return True
    jets = jets_in(first.residual, second.residual).values()
    if len(jets) == 1 or (len({(jet.unknown, sum(jet.orders)) for jet in jets}) == 1 and first.left == second.left):
        raise InputError(f"{first.text!r} contradicts {second.text!r}", key="conditions", hint="Keep one of them.")
    return False


def _face(patch: Patch) -> tuple[int, float] | None:
    if patch.domain.region is not None or patch.pieces is not None or patch.without or len(patch.fixed) != 1:
        return None
    ((index, value),) = patch.fixed.items()
    axis = patch.domain.axes[index]
    return (index, value) if value in (axis.low, axis.high) and not axis.periodic else None
