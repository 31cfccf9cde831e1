"""The quantities that a problem reports."""

from collections.abc import Iterator

import sympy

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import finish
from solvers.problem.algebra.complexes import linear, parts
from solvers.problem.algebra.nodes import number
from solvers.problem.algebra.symbols import jets_in
from solvers.problem.algebra.tensors import Value, collapsed, components, each, shape
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.region import shape_named
from solvers.problem.notation.parser import Parser
from solvers.problem.problem import Output
from solvers.problem.reading.places import PLACE_WORDS, Geometry, extent_of, patches_of, read_place, with_normals
from solvers.problem.reading.scope import Scope


def read_outputs(scope: Scope, geometry: Geometry) -> tuple[Output, ...]:
    """An output may use those before it by name."""
    outputs: dict[str, Output] = {}
    for name, text in scope.file.outputs.items():
        with located(key=f"outputs.{name}"):
            value = _read(text, scope, geometry)
            scope.declare(name, value)
            for label, expression in _named_parts(name, value, scope):
                if label in outputs:
                    raise InputError(f"there are two outputs named {label}")
                outputs[label] = Output(
                    label, text, expression, tuple(sorted(scope.calls.gatherer.axes_of(expression)))
                )
    return tuple(outputs.values())


def _read(text: str, scope: Scope, geometry: Geometry) -> Value:
    domain, gatherer = geometry.domain, scope.calls.gatherer
    ahead = Parser(text, scope)
    ahead.skip_to(*PLACE_WORDS, "in")
    body = shape_named(ahead.name("the name of a shape"), geometry.shapes) if ahead.take("in") else None
    place = read_place(ahead, domain, parameters=True)
    extent = extent_of(place, geometry) if body is None else Patch(domain, place.fixed, within=body)
    if body is not None and (place.name or not len(extent.probe[0])):
        raise InputError("its place is empty, or too small a part of the domain", hint="Use either in or on a shape.")
    parser = Parser(text, scope)
    with scope.calls.reading(text, extent if place or body else None):
        value = collapsed(parser.expression())
        if parser.next.text not in (*PLACE_WORDS, "in"):
            parser.end()
        (*_, patch) = patches_of(place, geometry)

        def at_place(part: sympy.Expr) -> sympy.Expr:
            part = scope.fields.reduced(finish(part))
            if loose := gatherer.axes_of(part) & set(domain.space) - place.fixed.keys():
                names = " and ".join(scope.axes[axis] for axis in sorted(loose))
                hint = "Take its mean(...), integral(...), max(...) or min(...), or give a point."
                raise InputError(f"it varies with {names}, so it is neither one number nor a curve in time", hint=hint)
            part = with_normals(part, patch)
            if any(symbol.name.startswith("normal") for symbol in part.free_symbols):
                raise InputError("the normal varies over its place", hint="Put it inside integral(...) or mean(...).")
            moved = {axis: number(at) for axis, at in place.fixed.items() if axis in gatherer.axes_of(part)}
            return gatherer.elsewhere(part, moved) if moved or jets_in(part) else part

        return each(lambda component: linear(at_place, component), value)


def _named_parts(name: str, value: Value, scope: Scope) -> Iterator[tuple[str, sympy.Expr]]:
    """A vector F gives F_x and F_y, and a complex Z gives re_Z and im_Z."""
    if len(shape(value)) > 1:
        raise InputError("an output is a scalar or a vector, not a matrix")
    entries = list(components(value))
    along = [scope.axes[axis] for axis in scope.vector_axes]
    for index, entry in enumerate(entries):
        label = name if len(entries) == 1 else f"{name}_{along[index] if len(along) == len(entries) else index + 1}"
        real, imaginary = parts(entry)
        yield from [(label, real)] if imaginary == 0 else [(f"re_{label}", real), (f"im_{label}", imaginary)]
