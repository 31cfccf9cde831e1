"""From the entries of a problem file to a `Problem`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import sympy

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.problem.algebra.calculus import finish
from solvers.problem.algebra.complexes import parts, real
from solvers.problem.algebra.naming import did_you_mean, written
from solvers.problem.algebra.symbols import axis_symbol, jet_symbol, jets_in, switch_symbol
from solvers.problem.algebra.tensors import components, scalar, shape
from solvers.problem.geometry.places import Patch
from solvers.problem.problem import Constraint, Inferred, Problem, Source, Switch
from solvers.problem.reading.conditions import read_conditions
from solvers.problem.reading.continuity import continuous_across, continuous_along
from solvers.problem.reading.data.laws import read_laws
from solvers.problem.reading.data.samples import read_samples
from solvers.problem.reading.domains import read_geometry
from solvers.problem.reading.equations import Written, read_equations
from solvers.problem.reading.limits import limits_of
from solvers.problem.reading.outputs import read_outputs
from solvers.problem.reading.places import Geometry
from solvers.problem.reading.schema import DataFile, ProblemFile
from solvers.problem.reading.scope import Scope
from solvers.problem.reading.sources import Sources
from solvers.problem.reading.switches import Switchboard


def build(file: ProblemFile, source: Source) -> Problem:
    laws, notes = read_laws(file, source.files)
    scope, geometry, as_written = open_scope(file, source, laws)
    domain = geometry.domain
    interior, switchboard, sources = Patch(domain), Switchboard(domain), Sources(domain)
    switched = _switched(as_written, switchboard, sources)
    equations = tuple(_finished(text, residual, scope, interior) for text, _, residual in switched)
    residuals = tuple(equation.residual for equation in switched)
    conditions = read_conditions(scope, geometry, switchboard, sources, equations)
    problem = Problem(
        source=source,
        axes=domain.axes,
        unknowns=tuple(scope.fields.names),
        interior=interior,
        equations=equations,
        conditions=(*conditions, *_independences(scope, interior)),
        switches=tuple(_switches(switchboard, residuals, scope)),
        continuous_along=partial(continuous_along, interior.probe[0], residuals),
        inferred=tuple(_inferred(name, scope) for name in file.infer),
        exact=_exact(scope),
        space=domain.space,
        constants=dict(_constants(scope)),
        guesses=_closed_forms("guess", file.guess, scope),
        outputs=read_outputs(scope, geometry),
        nonlocals=tuple(scope.calls.gatherer.entries),
        lacking=scope.fields.lacking,
        vectors=dict(_vectors(scope)),
        units=file.units,
        remarks=(*notes, *sources.remarks),
    )
    return replace(
        problem,
        data=read_samples("data", file.data, problem, [_given(entry, scope) for entry in file.data]),
        reference=read_samples(
            "reference", file.reference, problem, [_given(entry, scope) for entry in file.reference]
        ),
        limits=limits_of(problem, scope.calls.stepped) if laws else (),
    )


def open_scope(file: ProblemFile, source: Source, laws: Mapping) -> tuple[Scope, Geometry, list[Written]]:
    """The equations decide which axes are space, and may themselves use shapes: then they are read twice."""
    scope = Scope(file, laws)
    as_written = read_equations(scope)
    geometry = read_geometry(scope, [equation.residual for equation in as_written], source.files)
    if not scope.calls.missed_geometry:
        scope.calls.settle(geometry)
        return scope, geometry, as_written
    scope = Scope(file, laws, geometry)
    return scope, geometry, read_equations(scope)


def _switched(as_written: Sequence[Written], switchboard: Switchboard, sources: Sources) -> list[Written]:
    """With their deltas resolved and their choices by position as switches."""

    def each(step: Callable[[sympy.Expr], sympy.Expr], equations: Sequence[Written]) -> Iterator[Written]:
        for equation in equations:
            with located(key=f"equation {equation.text!r}"):
                yield equation._replace(residual=step(equation.residual))

    resolved = list(each(sources.resolved, as_written))
    switchboard.claim([equation.residual for equation in resolved])
    return list(each(switchboard.in_equation, resolved))


def _finished(text: str, residual: sympy.Expr, scope: Scope, interior: Patch) -> Constraint:
    with located(key=f"equation {text!r}"):
        return Constraint(text, scope.fields.reduced(finish(residual)), interior)


def _switches(switchboard: Switchboard, equations: Sequence[sympy.Expr], scope: Scope) -> Iterator[Switch]:
    for index, surface in enumerate(switchboard.surfaces):
        continuous = continuous_across(surface, switch_symbol(index), equations)
        yield Switch(f"{written(surface.level, scope.axes)} = 0", finish(surface.level), surface, continuous)


def _independences(scope: Scope, interior: Patch) -> Iterator[Constraint]:
    """A field of fewer axes is one whose derivatives along the others vanish."""
    for unknown, lacking in scope.fields.lacking.items():
        for axis in lacking:
            orders = tuple(int(index == axis) for index in range(len(scope.axes)))
            text = f"{scope.fields.names[unknown]} does not depend on {scope.axes[axis]}"
            yield Constraint(text, jet_symbol(unknown, orders), interior)


def _inferred(name: str, scope: Scope) -> Inferred:
    entry = scope.file.infer[name]
    with located(key=f"infer.{name}"):
        if entry.modes and not entry.eigenvalue:
            raise InputError("only an eigenvalue has modes", hint="Add eigenvalue = true.")
        if entry.guess is None and not entry.eigenvalue:
            raise InputError("it needs a guess", hint=f"Write {name} = {{ guess = 1 }}.")
        # The checks try an eigenvalue at its guess, where a round number could cancel a term.
        guess = 0.7390851 if entry.eigenvalue else scope.number(entry.guess or "")
        if entry.positive and guess <= 0:
            raise InputError("the guess for a positive constant must be positive")
    return Inferred(name, guess, entry.positive, (entry.modes or 1) * entry.eigenvalue)


def _constants(scope: Scope) -> Iterator[tuple[str, float]]:
    for name in scope.file.constants:
        entries = list(components(scope.value(name)))
        for index, entry in enumerate(entries, 1):
            label, (first, second) = name + f"[{index}]" * (len(entries) > 1), map(float, parts(entry))
            yield from [(f"re({label})", first), (f"im({label})", second)] if second else [(label, first)]


def _vectors(scope: Scope) -> Iterator[tuple[str, tuple[int, ...]]]:
    for name in scope.file.define:
        value = scope.value(name)
        jets = [jets_in(component).get(component) for component in components(value)]
        if len(shape(value)) == 1 and len(jets) > 1 and all(jet and not any(jet.orders) for jet in jets):
            yield name, tuple(jet.unknown for jet in jets if jet)


def _exact(scope: Scope) -> tuple[sympy.Expr, ...] | None:
    forms = _closed_forms("exact", scope.file.exact, scope)
    if forms and len(forms) < len(scope.fields.names):
        raise InputError(f"it needs one entry for each unknown: {', '.join(scope.file.fields)}", key="exact")
    return tuple(form for _, form in sorted(forms.items())) or None


def _closed_forms(key: str, texts: Mapping[str, str], scope: Scope) -> dict[int, sympy.Expr]:
    """By the index of the real field. An entry may be named after a vector of unknowns."""
    vectors, forms = dict(_vectors(scope)), {}
    for name, text in texts.items():
        with located(key=f"{key}.{name}"):
            if name not in scope.fields.indices and name not in vectors:
                raise InputError(f"{name} is not an unknown", hint=did_you_mean(name, scope.fields.indices))
            value, indices = scope.expression(text), vectors.get(name) or scope.fields.indices[name]
            if name in vectors and shape(value) != (len(indices),):
                raise InputError(f"a vector of {len(indices)} is needed")
            whole = (
                parts(scalar(value))
                if name in scope.file.complex
                else (real(c, "it") for c in components(value if name in vectors else scalar(value)))
            )
            for index, form in zip(indices, map(finish, whole), strict=True):
                if not form.free_symbols <= set(map(axis_symbol, scope.fields.axes_of(index))):
                    raise InputError("a closed form may use only its field's axes and known constants")
                forms[index] = form
    return forms


def _given(entry: DataFile, scope: Scope) -> dict[str, float]:
    with located(key=f"{entry.key}: at"):
        for name in entry.at.keys() - set(scope.axes):
            raise InputError(f"{name} is not an axis", hint=did_you_mean(name, scope.axes))
        return {name: scope.number(text) for name, text in entry.at.items()}
