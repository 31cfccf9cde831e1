"""Coefficients, sources and boundary values must be finite, and wide enough for sampled points to meet them."""

from collections.abc import Iterator

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.nodes import exp
from solvers.problem.algebra.probe import evaluate, evaluate_in
from solvers.problem.algebra.symbols import axis_symbol, jets_in, switch_symbol
from solvers.problem.describe import in_words
from solvers.problem.geometry.domain import domain_of, spread
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.surface import Surface
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Constraint, Problem

_NARROW = 1e-4
_MOST_FEATURES = 12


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
        if patch.pieces is not None or not patch.dimension:
            continue
        if (where := _pole(problem, constraint)) is not None:
            yield f"{constraint.text!r} is infinite inside the domain, near {patch.domain.label(where)}."
        if (where := _spike(problem, constraint)) is not None:
            yield (
                f"{constraint.text!r} has a feature near {patch.domain.label(where)} that fills less than "
                f"{_NARROW:.2%} of its place: sampled points miss it, as they miss a point source. Widen it."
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
    return sorted(found, key=sympy.default_sort_key)[:_MOST_FEATURES]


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


def _spike(problem: Problem, constraint: Constraint) -> Array | None:
    """The middle of a bell or of a branch that hardly any point of the place falls in."""
    patch = patch_of(constraint)
    residual = constraint.residual
    levels = {test.gts - test.lts for test in residual.atoms(sympy.StrictGreaterThan, sympy.StrictLessThan)}
    levels |= {switch.level for index, switch in enumerate(problem.switches) if residual.has(switch_symbol(index))}
    bells = _placed({node.args[0] for node in residual.atoms(exp)})
    for feature, is_bell in [
        *((bell, True) for bell in bells),
        *((s * e, False) for e in _placed(levels) for s in (1, -1)),
    ]:
        values = evaluate(feature, patch.probe[0])
        if np.mean(values > (-5 if is_bell else 0)) > 0.005:
            continue
        summit, height = _climb(feature, patch)
        if not height > (-5 if is_bell else 1e-9 * np.nanmax(np.abs(values))):
            continue
        unit = (summit - patch.domain.low) / patch.domain.length
        at_edge = any(
            abs(unit[axis] - 0.5) > 0.5 - _NARROW
            for axis in range(len(unit))
            if axis not in patch.fixed and feature.has(axis_symbol(axis))
        )
        many = evaluate(feature, patch.locate(spread(int(10 / _NARROW), len(unit)))[0])
        if np.mean(many > (height - 5 if is_bell else 0)) < _NARROW and not (at_edge and patch.fixed):
            return summit
    return None


def _climb(height: sympy.Expr, patch: Patch) -> tuple[Array, float]:
    """The highest point of a section, by sampling ever closer round the best one so far."""
    domain, points = patch.domain, patch.probe[0]
    free = [axis not in patch.fixed for axis in range(len(domain.axes))]
    offsets = np.vstack([np.zeros(len(free)), 2 * spread(127, len(free)) - 1]) * domain.length * free
    for reach in 0.2 * 0.5 ** np.arange(36):
        heights = np.nan_to_num(evaluate(height, points), nan=-np.inf)
        best = points[np.argmax(heights)]
        points = np.clip(best + reach * offsets, domain.low, domain.high)
        points = points[domain.inside(points) | (np.arange(len(points)) == 0)]
    return best, float(heights.max())
