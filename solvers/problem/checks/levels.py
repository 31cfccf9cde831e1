"""Something must fix the level of each unknown, and a single point can fix nothing more than that."""

from collections.abc import Iterator, Sequence

import numpy as np

from solvers.errors import InputError
from solvers.problem.algebra.calculus import partial
from solvers.problem.algebra.probe import evaluate_in
from solvers.problem.algebra.symbols import jets_in
from solvers.problem.operator import Operator, patch_of
from solvers.problem.problem import Constraint


def check(operator: Operator) -> None:
    problem = operator.problem
    if free := _floating(operator, problem.conditions):
        names = [problem.unknowns[unknown] for unknown in free]
        corner = patch_of(problem.equations[0]).probe[0][0]
        if operator.domain.region is None:
            corner = operator.domain.low
        place = ", ".join(f"{problem.axes[axis].name} = {corner[axis]:.6g}" for axis in problem.space or operator.axes)
        raise InputError(
            f"nothing fixes the level of {' and '.join(names)}: with a constant added, a solution is still one",
            key="conditions",
            hint=f"Pin it, for example with '{names[0]} = 0 at {place}'.",
        )


def doubts(operator: Operator) -> Iterator[str]:
    problem = operator.problem
    for condition in problem.conditions:
        if patch_of(condition).pieces is not None and not patch_of(condition).on_boundary and len(problem.space) > 1:
            yield (
                f"{condition.text!r} holds on an outline inside the domain, where it acts as a source and leaves a "
                "kink. Cut the shape out of the domain with `region`."
            )
    thin = [c for c in problem.conditions if c.place.dimension < len(problem.axes) - 1]
    if problem.inferred or problem.data is not None or not thin:
        return
    free = _floating(operator, [c for c in problem.conditions if c not in thin])
    for condition in thin:
        for unknown in {jet.unknown for jet in jets_in(condition.residual).values()}:
            orders = [entry.jet.orders for entry in operator.entries if entry.jet.unknown == unknown]
            # A plate rests on a point, and a membrane does not. Rigid turns are stopped at points too.
            scalar = any(group == {unknown} for group in operator.groups)
            if scalar and max(map(sum, orders)) <= 2 and unknown not in free:
                yield (
                    f"{condition.text!r} holds on a place too thin to bear a condition: it either says nothing new "
                    "or acts as a point source. Remove it, or state it on a small hole."
                )
                return
            free = [other for other in free if other != unknown]


def _floating(operator: Operator, conditions: Sequence[Constraint]) -> list[int]:
    """The unknowns that can be shifted together by constants unnoticed by equations, conditions and data."""
    problem = operator.problem
    count = len(problem.unknowns)
    timeless = [
        problem.time is not None and not any(e.jet.orders[problem.time] for e in operator.entries if e.jet.unknown == u)
        for u in range(count)
    ]
    rows = [np.zeros((1, count))]
    if problem.data is not None:
        rows.append(np.diag(np.isfinite(problem.data.values).any(axis=0).astype(float)))
    for constraint in (*problem.equations, *conditions):
        points, normals = patch_of(constraint).probe
        picked = np.linspace(0, len(points) - 1, 128).astype(int)
        block = np.zeros((len(picked), count))
        for unknown in range(count):
            symbol = operator.value_symbol(unknown)
            # An unknown that has no memory, such as a pressure, must be pinned at all times.
            if constraint.residual.has(symbol) and not (timeless[unknown] and problem.time in constraint.place.fixed):
                slope = partial(constraint.residual, symbol)
                block[:, unknown] = evaluate_in(problem, slope, points[picked], normals[picked])
                if jets_in(slope) and not block[:, unknown].any():
                    block[0, unknown] = 1  # It may wake at values other than the trial ones.
        rows.append(block)
    matrix = np.vstack(rows)
    matrix = np.where(np.isfinite(matrix), matrix, np.random.default_rng(0).uniform(1, 2, matrix.shape))
    for axis in (1, 0, 1):
        matrix = matrix / np.maximum(np.abs(matrix).max(axis=axis, keepdims=True), 1e-300)
    _, sizes, directions = np.linalg.svd(matrix, full_matrices=False)
    return np.flatnonzero(np.abs(directions[sizes <= 1e-12 * sizes[0]]).sum(axis=0) > 1e-6).tolist()
