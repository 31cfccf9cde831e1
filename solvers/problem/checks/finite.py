"""Coefficients, sources and boundary values must be finite, and not too thin for sampled points to follow."""

from collections.abc import Iterator

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.probe import evaluate, evaluate_in
from solvers.problem.algebra.symbols import jets_in
from solvers.problem.describe import in_words
from solvers.problem.features import features_of
from solvers.problem.geometry.domain import domain_of
from solvers.problem.geometry.surface import Surface
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Constraint, Problem

_MOST_DENOMINATORS = 12


def check(problem: Problem) -> None:
    stated = [(f"equation {c.text!r}", c) for c in problem.equations]
    stated += [(f"condition {c.text!r}", c) for c in problem.conditions]
    stated += [("exact", Constraint("", form, problem.interior)) for form in problem.exact or ()]
    for key, constraint in stated:
        points, normals = patch_of(constraint).probe
        for part in dict.fromkeys(_known_parts(constraint.residual)):
            bad = ~np.isfinite(evaluate_in(problem, part, points, normals))
            if bad.any():
                where = domain_of(problem).label(points[bad][0])
                raise InputError(f"{in_words(problem, part)[:80]} is not a finite real number at {where}", key=key)


def doubts(problem: Problem) -> Iterator[str]:
    for constraint in (*problem.equations, *problem.conditions):
        patch = patch_of(constraint)
        if patch.pieces is None and patch.dimension and (where := _pole(problem, constraint)) is not None:
            yield f"{constraint.text!r} is infinite inside the domain, near {patch.domain.label(where)}."
        elif (where := features_of(problem, constraint).lost) is not None:
            yield (
                f"{constraint.text!r} has a feature near {patch.domain.label(where)} that is too thin for sampled "
                "points to follow. Widen it."
            )


def _known_parts(expression: sympy.Expr) -> Iterator[sympy.Expr]:
    """Its largest parts without an unknown; a branch of a choice counts only where it is taken."""
    if not jets_in(expression):
        if not expression.is_Symbol:
            yield expression
    elif isinstance(expression, sympy.Piecewise):
        tests = [test for _, test in expression.args]
        for taken, (value, _) in enumerate(() if jets_in(*tests) else expression.args):
            for part in _known_parts(value):
                yield sympy.Piecewise(*((part if index == taken else 0, test) for index, test in enumerate(tests)))
    else:
        for argument in expression.args:
            yield from _known_parts(argument)


def _placed(expressions: set[sympy.Expr]) -> list[sympy.Expr]:
    """Some of those that depend on position alone."""
    found = [e for e in expressions if e.free_symbols and all(s.name.startswith("axis") for s in e.free_symbols)]
    return sorted(found, key=sympy.default_sort_key)[:_MOST_DENOMINATORS]


def _pole(problem: Problem, constraint: Constraint) -> Array | None:
    """A point of a surface inside the domain where a denominator vanishes and the residual grows without bound."""
    residual, patch = constraint.residual, patch_of(constraint)
    below = {node.base for node in residual.atoms(sympy.Pow) if node.exp.is_negative}
    for denominator in _placed(below | {sympy.cos(node.args[0]) for node in residual.atoms(sympy.tan)}):
        signs = evaluate(denominator, patch.probe[0]) > 0
        if signs.all() or not signs.any():
            continue
        points, normals = Surface(patch.domain, denominator).probe
        if not len(points):
            continue
        for axis, value in patch.fixed.items():
            points[:, axis] = value
        step = normals * patch.domain.length.min()
        close, far = (np.abs(evaluate_in(problem, residual, points + gap * step)) for gap in (1e-10, 1e-4))
        if np.any(close > 1e3 * far):
            return points[np.argmax(close > 1e3 * far)]
    return None
