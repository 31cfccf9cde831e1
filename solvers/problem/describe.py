"""A problem in words, as it was understood."""

from collections.abc import Iterator
from itertools import groupby

import sympy

from solvers.problem.algebra.naming import jet_name, written
from solvers.problem.algebra.symbols import inferred_symbol, jets_in, normal_symbol, switch_symbol
from solvers.problem.geometry.domain import domain_of
from solvers.problem.problem import Place, Problem, Samples


def describe(problem: Problem) -> str:
    sections = {
        "Axes": _axes(problem),
        "Equations": (
            line for e in problem.equations for line in (e.text, f"  read as {in_words(problem, e.residual)} = 0")
        ),
        "Conditions": _conditions(problem),
        "Jumps": (
            f"across {s.text}; continuous: {', '.join(in_words(problem, q) for q in s.continuous) or 'nothing'}"
            for s in problem.switches
        ),
        "Constants": (f"{name} = {value:.10g}" for name, value in problem.constants.items()),
        "To infer": (f"{c.name}{', positive' * c.positive}, from the guess {c.guess:g}" for c in problem.inferred),
        "Data": _samples(problem, problem.data),
        "Reference": _samples(problem, problem.reference),
        "Exact solution": (
            f"{name} = {in_words(problem, form)}"
            for name, form in zip(problem.unknowns, problem.exact or (), strict=False)
        ),
        "No answer will be trusted": iter(problem.doubts),
    }
    blocks = {title: "".join(f"\n  {line}" for line in lines) for title, lines in sections.items()}
    head = f"{problem.name}: solve for {', '.join(problem.unknowns)}"
    return "\n\n".join([head, *(title + block for title, block in blocks.items() if block)])


def in_words(problem: Problem, expression: sympy.Expr) -> str:
    """An expression with the user's names."""
    axes = [axis.name for axis in problem.axes]
    names = {symbol: jet_name(problem, jet) for symbol, jet in jets_in(expression).items()}
    names |= {normal_symbol(index): f"n{name}" for index, name in enumerate(axes)}
    names |= {inferred_symbol(index): constant.name for index, constant in enumerate(problem.inferred)}
    names |= {switch_symbol(index): s.text.removesuffix(" = 0") for index, s in enumerate(problem.switches)}
    return written(expression, axes, names)


def _axes(problem: Problem) -> Iterator[str]:
    for index, axis in enumerate(problem.axes):
        role = "time" if index == problem.time else "space" if index in problem.space else "a parameter"
        yield f"{axis.name} from {axis.low:.10g} to {axis.high:.10g}: {role}{', periodic' * axis.periodic}"
    if domain_of(problem).region is not None:
        yield "space is cut down to the region"


def _conditions(problem: Problem) -> Iterator[str]:
    for text, parts in groupby(problem.conditions, key=lambda condition: condition.text):
        yield text
        for part in parts:
            yield f"  read as {in_words(problem, part.residual)} = 0 {_place(problem, part.place)}"


def _place(problem: Problem, place: Place) -> str:
    words = []
    if place.fixed:
        words.append("at " + ", ".join(f"{problem.axes[i].name} = {value:.10g}" for i, value in place.fixed.items()))
    if pieces := getattr(place, "pieces", None):
        where = "the boundary" if getattr(place, "on_boundary", False) else "an outline inside the domain"
        words.append(f"on {len(pieces)} piece{'s' * (len(pieces) > 1)} of {where}")
    return " ".join(words) + ", except where a narrower condition holds" * bool(getattr(place, "without", ()))


def _samples(problem: Problem, samples: Samples | None) -> Iterator[str]:
    if samples is not None:
        for name, column in zip(problem.unknowns, samples.values.T, strict=True):
            if len(known := column[column == column]):
                yield f"{len(known):,} values of {name}, from {known.min():.6g} to {known.max():.6g}"
