"""From the entries of a problem file to a `Problem`."""

import re
from collections.abc import Mapping

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import expand, finish, partial
from solvers.problem.algebra.naming import did_you_mean, written
from solvers.problem.algebra.symbols import axis_symbol, jets_in, normal_symbol, switch_symbol
from solvers.problem.geometry.domain import Domain
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.region import parse_region
from solvers.problem.geometry.shapes.protocol import Shape
from solvers.problem.notation.parser import Parser, scalar
from solvers.problem.problem import Axis, Constraint, Inferred, Problem, Source, Switch
from solvers.problem.reading.conditions import read_conditions
from solvers.problem.reading.continuity import continuous_across
from solvers.problem.reading.samples import read_samples
from solvers.problem.reading.schema import ProblemFile
from solvers.problem.reading.scope import RADII, Scope
from solvers.problem.reading.switches import Switchboard

MAX_SPACE = 3


def build(file: ProblemFile, source: Source, strict: bool) -> Problem:
    scope = Scope(file, strict)
    as_written = [_equation(text, scope) for text in file.equations]
    _refuse_flat_radius(scope, as_written)
    domain, shapes = _domain(file, scope, as_written)
    interior = Patch(domain)
    if not len(interior.probe[0]):
        raise InputError("it is empty, or too small a part of the box in [domain]", key="region")

    switchboard = Switchboard(domain)
    switchboard.claim(as_written)
    switched, equations = [], []
    for text, residual in zip(file.equations, as_written, strict=True):
        with located(key=f"equation {text!r}"):
            switched.append(switchboard.in_equation(residual))
            equations.append(Constraint(text, finish(switched[-1]), interior))
    switches = tuple(
        Switch(
            f"{written(surface.level, scope.axes)} = 0",
            finish(surface.level),
            surface,
            continuous_across(surface, switch_symbol(index), switched),
        )
        for index, surface in enumerate(switchboard.surfaces)
    )

    return Problem(
        source=source,
        axes=domain.axes,
        unknowns=tuple(file.unknowns),
        interior=interior,
        equations=tuple(equations),
        conditions=read_conditions(file.conditions, scope, domain, shapes, switchboard),
        switches=switches,
        inferred=tuple(_inferred(name, file, scope) for name in file.infer),
        data=read_samples("data", file, source, domain),
        reference=read_samples("reference", file, source, domain),
        exact=_exact(file, scope),
        space=domain.space,
        constants={name: float(scalar(scope.value(name))) for name in file.constants},
    )


def _equation(text: str, scope: Scope) -> sympy.Expr:
    with located(key=f"equation {text!r}"):
        parser = Parser(text, scope)
        left, right = parser.equation()
        parser.end()
        if expand(left - right).has(*map(normal_symbol, range(len(scope.axes)))):
            raise InputError("there is no normal inside the domain", hint="dn belongs in conditions.")
        if not jets_in(expand(left - right)):
            raise InputError("no unknown is left in it")
        return left - right


def _refuse_flat_radius(scope: Scope, equations: list[sympy.Expr]) -> None:
    """Whoever writes lap(T) along an axis named r means a curved geometry, unless they add its terms themselves."""
    for axis in scope.diverged_along:
        if (r := scope.axes[axis]).lower() in RADII and not any(
            partial(partial(equation, symbol), axis_symbol(axis)) != 0
            for equation in map(expand, equations)
            for symbol, jet in jets_in(equation).items()
            if jet.orders[axis]
        ):
            raise InputError(
                f"lap and div are Cartesian, and {r} looks like a radius",
                key="equations",
                hint=f"Write d{r}({r}*k*u_{r})/{r} for a cylinder or d{r}({r}^2*k*u_{r})/{r}^2 for a sphere. "
                "If the axis is straight, name it x.",
            )


def _domain(file: ProblemFile, scope: Scope, equations: list[sympy.Expr]) -> tuple[Domain, Mapping[str, Shape]]:
    axes = tuple(_axis(name, file, scope) for name in file.domain)
    for name in file.periodic:
        if name not in file.domain:
            raise InputError(f"{name} is not an axis", key="periodic", hint=did_you_mean(name, file.domain))
    jets = jets_in(*map(expand, equations)).values()
    space = tuple(i for i, axis in enumerate(axes) if axis.name != "t" and any(jet.orders[i] for jet in jets))
    if len(space) > MAX_SPACE:
        raise InputError(f"there may be {MAX_SPACE} axes of space", key="domain", hint="Time is the axis named t.")
    shapes = {}
    for name, entry in file.shapes.items():
        with located(key=f"shapes.{name}"):
            if name == "boundary":
                raise InputError("this name means the whole boundary", hint="Rename the shape.")
            shapes[name] = entry.shape(len(space), np.vectorize(scope.number, otypes=[float]))
    named = set(re.findall(r"\w+", plain(" ".join(file.conditions))))
    if shapes and file.region is None and not named & shapes.keys():
        hint = f'Add a line such as region = "{next(iter(shapes))}" above the first [table].'
        raise InputError("no region or condition uses them", key="shapes", hint=hint)
    with located(key="region"):
        return Domain(axes, space, None if file.region is None else parse_region(file.region, shapes)), shapes


def _axis(name: str, file: ProblemFile, scope: Scope) -> Axis:
    with located(key=f"domain.{name}"):
        low, high = map(scope.number, file.domain[name])
        if not low < high:
            raise InputError(f"the range from {low:g} to {high:g} is empty", hint="Write it as [low, high].")
        if not max(1e-8 * max(abs(low), abs(high)), 1e-60) < high - low < 1e60:
            raise InputError(
                "the range is too short or too long for floating point", hint="Shift it or change its unit."
            )
    return Axis(name, low, high, name in file.periodic)


def _inferred(name: str, file: ProblemFile, scope: Scope) -> Inferred:
    entry = file.infer[name]
    with located(key=f"infer.{name}"):
        guess = scope.number(entry.guess)
        if entry.positive and guess <= 0:
            raise InputError("the guess for a positive constant must be positive")
    return Inferred(name, guess, entry.positive)


def _exact(file: ProblemFile, scope: Scope) -> tuple[sympy.Expr, ...] | None:
    if not file.exact:
        return None
    if file.exact.keys() != set(file.unknowns):
        raise InputError(f"it needs one entry for each unknown: {', '.join(file.unknowns)}", key="exact")
    solution = []
    for name in file.unknowns:
        with located(key=f"exact.{name}"):
            solution.append(finish(scalar(scope.expression(file.exact[name]))))
            if not solution[-1].free_symbols <= set(map(axis_symbol, range(len(scope.axes)))):
                raise InputError("a closed form may use only axes and known constants")
    return tuple(solution)
