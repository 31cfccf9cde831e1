"""What is asked of a model at each point: unknowns, derivatives, or any expression of the problem."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.naming import jet_name, jet_named
from solvers.problem.algebra.symbols import Jet, axis_symbol, inferred_symbol, jet_symbol, jets_in
from solvers.problem.load import expression_of
from solvers.problem.problem import Array, Problem


class Fields(Protocol):
    @property
    def problem(self) -> Problem: ...
    @property
    def inferred(self) -> Mapping[str, float]: ...
    def fields(self, points: Array, wanted: Sequence[Jet]) -> list[Array]: ...


def columns_named(problem: Problem, derivatives: Sequence[str] = (), fields: str = "") -> dict[str, sympy.Expr]:
    """The `fields`, or else the unknowns, and then the derivatives. No spreadsheet takes a name for a formula."""
    columns: dict[str, sympy.Expr] = {}
    for text in _split(fields) or problem.unknowns:
        if named := re.fullmatch(r"(?s)([^\W\d]\w*)\s*=(?!=)(.*)", text):
            found = {named[1]: quantity(problem, named[2])}
        elif text in problem.vectors:
            found = {
                problem.unknowns[each]: quantity(problem, problem.unknowns[each]) for each in problem.vectors[text]
            }
        else:
            found = {f"({text})" if text.startswith(("+", "-")) else text: quantity(problem, text)}
        for name, expression in found.items():
            if columns.setdefault(name, expression) != expression or name in (axis.name for axis in problem.axes):
                raise InputError(f"there is already a column {name}", key="--fields", hint="Choose another name.")
    jets = [jet_named(problem, name) for name in derivatives]
    return columns | {jet_name(problem, jet): jet_symbol(*jet) for jet in jets}


def quantity(problem: Problem, text: str) -> sympy.Expr:
    try:
        return jet_symbol(*jet_named(problem, text))
    except InputError:
        return expression_of(problem, text)


def evaluated(model: Fields, expressions: Iterable[sympy.Expr], points: Array) -> Array:
    """[points, expressions]"""
    expressions = list(expressions)
    jets = jets_in(*expressions)
    values = dict(zip(jets, model.fields(points, list(jets.values())), strict=True)) if jets else {}
    values |= {axis_symbol(axis): column for axis, column in enumerate(points.T)}
    values |= {
        inferred_symbol(index): np.full(len(points), value) for index, value in enumerate(model.inferred.values())
    }
    with np.errstate(all="ignore"):
        return np.column_stack([np.broadcast_to(each, len(points)) for each in Formulas(expressions)(values)])


def _split(text: str) -> list[str]:
    """At the commas that no bracket holds."""
    parts, depth = [""], 0
    for character in " ".join(text.split()):
        depth += (character in "([{") - (character in ")]}")
        if character in ",;" and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]
