"""Conditions, and where each one holds."""

from collections.abc import Iterator, Sequence

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import expand, finish
from solvers.problem.algebra.symbols import axis_symbol, jets_in, nonlocals_in
from solvers.problem.geometry.places import Patch
from solvers.problem.nonlocals import Elsewhere
from solvers.problem.notation.parser import Parser
from solvers.problem.problem import Constraint
from solvers.problem.reading.equations import Written, real_components
from solvers.problem.reading.openings import along_openings
from solvers.problem.reading.places import (
    PLACE_WORDS,
    Geometry,
    Named,
    coordinate,
    extent_of,
    patches_of,
    read_places,
    with_normals,
)
from solvers.problem.reading.precedence import Stated, narrowest
from solvers.problem.reading.scope import Scope
from solvers.problem.reading.sources import Sources
from solvers.problem.reading.switches import Switchboard


def read_conditions(
    scope: Scope, geometry: Geometry, switchboard: Switchboard, sources: Sources, equations: Sequence[Constraint]
) -> tuple[Constraint, ...]:
    file, stated = scope.file, []
    for text in file.conditions:
        with located(key=f"condition {text!r}"):
            for written, place in _read(text, scope, geometry):
                for patch in patches_of(place, geometry):
                    residual = sources.resolved(written.residual, patch)
                    residual = with_normals(scope.fields.reduced(expand(switchboard.in_condition(residual))), patch)
                    finish(residual)  # Whatever is wrong with it is found here, where the message can name it.
                    left = expand(sources.resolved(written.left, patch))
                    stated.append(Stated(written.text, left, residual, patch, place.name == "boundary"))
    # A constant that no data tell, or a field without an equation, needs the spare conditions.
    spare = len(equations) < len(scope.fields.names) or (
        not file.data and not all(entry.eigenvalue for entry in file.infer.values())
    )
    kept = narrowest(stated, None if spare or file.overlaps == "both" else [e.residual for e in equations])
    kept += [] if spare or file.data else along_openings(kept, [e.residual for e in equations], scope.fields.names)
    return tuple(Constraint(s.text, finish(s.residual), s.patch, _face(s.patch)) for s in kept)


def _read(text: str, scope: Scope, geometry: Geometry) -> Iterator[tuple[Written, Named]]:
    ahead = Parser(text, scope)
    ahead.skip_to(*PLACE_WORDS)
    gathers = scope.calls.gatherer.entries or "integral" in text or "mean" in text
    for place in read_places(ahead, geometry.domain):
        parser = Parser(text, scope)
        with scope.calls.reading(text, extent_of(place, geometry) if place and gathers else None):
            sides = parser.equation(chained=True)
        read_places(parser, geometry.domain)
        for written in real_components(text, sides):
            yield (written, place) if place else _placed(written, scope, geometry)


def _placed(written: Written, scope: Scope, geometry: Geometry) -> tuple[Written, Named]:
    """Without a place, u(0, t) = 1 holds at x = 0, and mean(p) = 0 holds wherever it is asked."""
    domain, used = geometry.domain, nonlocals_in(written.residual)
    if jets_in(written.residual) or not used:
        raise InputError("it has no place", hint=f"End it like 'at {domain.axes[0].name} = 0' or 'on boundary'.")
    points = {
        s: entry for s, index in used.items() if isinstance(entry := scope.calls.gatherer.entries[index], Elsewhere)
    }
    if not points:
        return written, Named({})
    first = next(iter(points.values()))
    fixed = {axis: coordinate(domain, axis, float(at)) for axis, at in enumerate(first.at) if at.is_Number}
    here = {s: entry.operand for s, entry in points.items() if entry.at == first.at}
    if any(axis not in fixed and at != axis_symbol(axis) for axis, at in enumerate(first.at)):
        raise InputError("it has no place", hint=f"End it like 'at {domain.axes[0].name} = 0'.")
    return Written(written.text, written.left.xreplace(here), written.residual.xreplace(here)), Named(fixed)


def _face(patch: Patch) -> tuple[int, float] | None:
    if patch.domain.region is not None or patch.pieces is not None or patch.without or len(patch.fixed) != 1:
        return None
    ((index, value),) = patch.fixed.items()
    axis = patch.domain.axes[index]
    return (index, value) if value in (axis.low, axis.high) and not axis.periodic else None
