"""The axes and their roles, the shapes and the region."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import expand
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.algebra.symbols import axis_symbol, jets_in
from solvers.problem.geometry.domain import Domain
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.region import parse_region
from solvers.problem.geometry.shapes.mesh import Mesh
from solvers.problem.nonlocals import Aggregate, Elsewhere
from solvers.problem.problem import Axis
from solvers.problem.reading.places import Geometry
from solvers.problem.reading.scope import Scope

MAX_SPACE = 10
DECADES = 100
"""The ratio of its ends from which a parameter is taken by its logarithm."""


def read_geometry(scope: Scope, equations: Sequence[sympy.Expr], files: Mapping[str, str]) -> Geometry:
    file, space = scope.file, _space(scope, equations)
    for key, names in (("periodic", file.periodic), ("logarithmic", file.logarithmic or [])):
        for name in set(names) - file.domain.keys():
            raise InputError(f"{name} is not an axis", key=key, hint=did_you_mean(name, file.domain))
    axes = tuple(_axis(name, scope, name != "t" and index not in space) for index, name in enumerate(file.domain))
    shapes = {}
    for name, entry in file.shapes.items():
        with located(key=f"shapes.{name}"):
            if name == "boundary":
                raise InputError("this name means the whole boundary", hint="Rename the shape.")
            shapes[name] = entry.shape(len(space), np.vectorize(scope.number, otypes=[float]), files)
            if isinstance(shape := shapes[name], Mesh):
                shape.require_size(Domain(axes, space).box)
    texts = [*file.equations, *file.conditions, *file.define.values(), *file.outputs.values()]
    if shapes and file.region is None and not shapes.keys() & re.findall(r"\w+", plain(" ".join(texts))):
        hint = f'Add a line such as region = "{next(iter(shapes))}" above the first [table].'
        raise InputError("no region or condition uses them", key="shapes", hint=hint)
    with located(key="region"):
        domain = Domain(axes, space, None if file.region is None else parse_region(file.region, shapes))
        if not len(Patch(domain).probe[0]):
            raise InputError("it is empty, or too small a part of the box in [domain]")
    return Geometry(domain, shapes)


def _space(scope: Scope, equations: Sequence[sympy.Expr]) -> tuple[int, ...]:
    """The axes along which the equations join one point to others, by a derivative or an integral."""
    expanded = [scope.fields.reduced(expand(equation)) for equation in equations]
    gathered = scope.calls.gatherer.within(*expanded)
    jets = jets_in(*expanded, *(entry.operand for entry in gathered)).values()
    joined = {axis for jet in jets for axis in np.flatnonzero(jet.orders).tolist()}
    for entry in gathered:
        if isinstance(entry, Elsewhere):
            joined |= {axis for axis, at in enumerate(entry.at) if at != axis_symbol(axis)}
        elif isinstance(entry, Aggregate):
            joined |= set(entry.over)
    space = tuple(axis for axis in sorted(joined) if scope.axes[axis] != "t")
    if len(space) > MAX_SPACE:
        raise InputError(f"there may be {MAX_SPACE} axes of space", key="domain", hint="Time is the axis named t.")
    return space


def _axis(name: str, scope: Scope, is_parameter: bool) -> Axis:
    file = scope.file
    with located(key=f"domain.{name}"):
        low, high = map(scope.number, file.domain[name])
        if not low < high:
            raise InputError(f"the range from {low:g} to {high:g} is empty", hint="Write it as [low, high].")
        if not max(1e-8 * max(abs(low), abs(high)), 1e-60) < high - low < 1e60:
            raise InputError(
                "the range is too short or too long for floating point", hint="Shift it or change its unit."
            )
    axis = Axis(name, low, high, name in file.periodic)
    may_be = is_parameter and low > 0 and not axis.periodic
    if file.logarithmic is None:
        return replace(axis, logarithmic=may_be and high >= DECADES * low * (1 - 1e-12))
    if name in file.logarithmic and not may_be:
        raise InputError(f"{name} is not a parameter with a positive range", key="logarithmic")
    return replace(axis, logarithmic=name in file.logarithmic)
