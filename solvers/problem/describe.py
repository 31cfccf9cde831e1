"""A problem in words, as it was understood."""

import re
from collections.abc import Iterator
from itertools import groupby

import numpy as np
import sympy

from solvers.problem.algebra.naming import jet_name, written
from solvers.problem.algebra.symbols import inferred_symbol, jets_in, nonlocals_in, normal_symbol, switch_symbol
from solvers.problem.geometry.domain import domain_of
from solvers.problem.nonlocals import Aggregate, Integral, Nonlocal
from solvers.problem.problem import Array, Inferred, Output, Place, Problem, Samples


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
        "To infer": (map(_inferred, problem.inferred)),
        "Start from": (f"{problem.unknowns[i]} = {in_words(problem, form)}" for i, form in problem.guesses.items()),
        "Outputs": (_output(problem, output) for output in problem.outputs),
        "Data": _samples(problem, problem.data),
        "Reference": _samples(problem, problem.reference),
        "Exact solution": (
            f"{name} = {in_words(problem, form)}"
            for name, form in zip(problem.unknowns, problem.exact or (), strict=False)
        ),
        "Remarks": iter(problem.remarks),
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
    names |= {
        s: f"s{s.name.removeprefix('variable')}" for s in expression.free_symbols if s.name.startswith("variable")
    }
    names |= {
        symbol: _nonlocal(problem, problem.nonlocals[index]) for symbol, index in nonlocals_in(expression).items()
    }
    return written(expression, axes, names)


def _nonlocal(problem: Problem, entry: Nonlocal) -> str:
    operand = in_words(problem, entry.operand)
    if isinstance(entry, Aggregate):
        over = " and ".join(problem.axes[axis].name for axis in entry.over)
        return f"{entry.kind}({operand} over {over} {_place(problem, entry.place)}".strip() + ")"
    if isinstance(entry, Integral):
        return (
            f"integral({operand}, {', '.join(in_words(problem, e) for e in (entry.variable, entry.low, entry.high))})"
        )
    operand = operand if entry.operand in jets_in(entry.operand) else f"({operand})"
    return f"{operand}({', '.join(in_words(problem, at) for at in entry.at)})"


def _inferred(constant: Inferred) -> str:
    if constant.modes:
        return f"{constant.name}, an eigenvalue: the lowest {constant.modes}"
    return f"{constant.name}{', positive' * constant.positive}, from the guess {constant.guess:g}"


def _output(problem: Problem, output: Output) -> str:
    along = " and ".join(problem.axes[axis].name for axis in output.axes)
    words = in_words(problem, output.expression)
    # An extreme within a range is written out as choices, which say less than its own text.
    ranged = re.search(r"\b(max|min)\(.*,.*,.*,", output.text) and "where(" in words
    return f"{output.name} = {output.text if ranged else words}" + f", a curve along {along}" * bool(along)


def _axes(problem: Problem) -> Iterator[str]:
    for index, axis in enumerate(problem.axes):
        role = "time" if index == problem.time else "space" if index in problem.space else "a parameter"
        role += ", periodic" * axis.periodic + ", taken by its logarithm" * axis.logarithmic
        unit = f" {problem.units[axis.name]}" if axis.name in problem.units else ""
        yield f"{axis.name} from {axis.low:.10g} to {axis.high:.10g}{unit}: {role}"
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
    elif getattr(place, "within", None):
        words.append("in its shape")
    return " ".join(words) + ", except where a narrower condition holds" * bool(getattr(place, "without", ()))


def _samples(problem: Problem, samples: Samples | None) -> Iterator[str]:
    if samples is None:
        return
    yield from samples.notes
    for index, name in enumerate(problem.unknowns):
        if not (known := np.isfinite(samples.values[:, index])).any():
            continue
        yield f"{known.sum():,} values of {name}, from {_range(samples.values[known, index])}"
        if samples.sigmas is not None and np.isfinite(samples.sigmas[known, index]).all():
            yield f"  with standard deviations from {_range(samples.sigmas[known, index])}"
        for axis in (axis for axis in range(len(problem.axes)) if axis not in problem.lacking.get(index, ())):
            at, (low, high) = samples.points[known, axis], problem.box[axis]
            yield f"  at {problem.axes[axis].name} from {_range(at)}: {np.ptp(at) / (high - low):.0%} of its range"


def _range(values: Array) -> str:
    return f"{values.min():.6g} to {values.max():.6g}"
