"""Fields are asked for only inside the domain, and tables only inside their ranges."""

from collections.abc import Iterator, Mapping
from typing import cast

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.io.textfile import located
from solvers.problem.algebra.probe import evaluate_in
from solvers.problem.algebra.symbols import nonlocals_in
from solvers.problem.geometry.domain import ROUNDING, domain_of, spread
from solvers.problem.geometry.places import Patch
from solvers.problem.nonlocals import Aggregate, Elsewhere, Nonlocal, ends_of
from solvers.problem.operator import patch_of
from solvers.problem.problem import Array, Constraint, Problem
from solvers.problem.reading.places import with_normals


def check(problem: Problem) -> None:
    outputs = (Constraint(f"outputs.{output.name}", output.expression, problem.interior) for output in problem.outputs)
    for constraint in (*problem.equations, *problem.conditions, *outputs):
        if nonlocals_in(constraint.residual):
            with located(key=constraint.text):
                for entry in _used(problem, constraint.residual):
                    if isinstance(entry, Aggregate):
                        with_normals(entry.operand, cast(Patch, entry.place))
            _follow(problem, constraint.text, constraint.residual, patch_of(constraint).probe[0][:256], {})
    for constraint in (*problem.equations, *problem.conditions):
        for entry in _used(problem, constraint.residual):
            if any(symbol.name.startswith("inferred") for end in ends_of(entry) for symbol in end.free_symbols):
                hint = "Compare a few values of it with `pinnsmith sweep`, or rescale the axis by it."
                cause = "a delay, a coordinate or the end of an integral cannot be inferred"
                raise InputError(cause, key=constraint.text, hint=hint)
            if isinstance(entry, Aggregate) and entry.kind in ("max", "min"):
                hint = f"For the larger or smaller of two values, write {entry.kind}(a, b)."
                raise InputError(
                    f"{entry.kind} over a place may stand only in [outputs]", key=constraint.text, hint=hint
                )


def doubts(problem: Problem) -> Iterator[str]:
    """Tables whose arguments are known beforehand. The verdict looks at the others."""
    for limit in problem.limits:
        if all(symbol.name.startswith(("axis", "normal")) for symbol in limit.residual.free_symbols):
            points, normals = patch_of(limit).probe
            excess = evaluate_in(problem, limit.residual, points, normals)
            if excess.max() > ROUNDING:
                yield f"At {domain_of(problem).label(points[excess.argmax()])}, {limit.text}."


def _used(problem: Problem, expression: sympy.Expr) -> Iterator[Nonlocal]:
    for index in nonlocals_in(expression).values():
        yield problem.nonlocals[index]
        yield from _used(problem, problem.nonlocals[index].operand)


def _follow(problem: Problem, key: str, expression: sympy.Expr, points: Array, variables: Mapping) -> None:
    """What stands in a choice may not be asked for everywhere, and is let be."""
    domain = domain_of(problem)
    chosen = nonlocals_in(*expression.atoms(sympy.Piecewise))
    for entry in (
        problem.nonlocals[index] for symbol, index in nonlocals_in(expression).items() if symbol not in chosen
    ):
        if isinstance(entry, Elsewhere):
            asked = np.column_stack([evaluate_in(problem, at, points, given=variables) for at in entry.at])
            if (time := problem.time) is not None and not problem.axes[time].periodic and not entry.at[time].is_Number:
                asked[:, time] = np.maximum(asked[:, time], problem.axes[time].low)
            if not (inside := domain.contains(asked)).all():
                raise InputError(
                    f"it asks for a field at {domain.label(asked[~inside][0])}, outside the domain", key=key
                )
            _follow(problem, key, entry.operand, asked, variables)
        elif not isinstance(entry, Aggregate):
            low, high = (evaluate_in(problem, end, points, given=variables) for end in (entry.low, entry.high))
            between = low + (high - low) * spread(len(points), 16 + len(variables))[:, -1]
            _follow(problem, key, entry.operand, points, {**variables, entry.variable: between})
