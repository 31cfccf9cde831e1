"""Problems in time that have no smooth answer: shocks, and diffusion run backwards."""

from collections.abc import Iterator

import numpy as np
import sympy

from solvers.problem.algebra.symbols import jets_in
from solvers.problem.geometry.domain import spread
from solvers.problem.operator import Operator
from solvers.problem.problem import Array

_LINE = 4096


def doubts(operator: Operator) -> Iterator[str]:
    problem, time = operator.problem, operator.problem.time
    if time is None or time not in operator.axes or not problem.space:
        return
    if _steepens(operator, time):
        yield (
            "The equation has no viscosity and its solution has a jump or forms a shock, whose speed the equation "
            "as written does not settle. Add a small viscosity, or end the time range before the front forms."
        )
    if len(problem.unknowns) == 1 and _amplifies(operator, time):
        yield (
            "The equation amplifies short waves without limit, like diffusion run backwards, so its solution "
            "does not depend steadily on its start. Check the sign of the highest derivative."
        )


def _steepens(operator: Operator, time: int) -> bool:
    problem = operator.problem
    derived = [entry for entry in operator.entries if any(entry.jet.orders)]
    if any(sum(entry.jet.orders) > 1 for entry in derived) or not any(jets_in(entry.coefficient) for entry in derived):
        return False
    speeds = {entry.jet.orders.index(1): entry.coefficient for entry in derived}
    value = operator.value_symbol(0)
    resting = {symbol: 0.0 for symbol in jets_in(problem.equations[0].residual) if symbol != value}
    # Only without a source do characteristics run straight, so that the time of the first crossing is known.
    straight = (
        len(problem.unknowns) == 1
        and not operator.values(problem.equations[0].residual, operator.points, resting).any()
    )
    straight = straight and all(speed.free_symbols <= {value} for speed in speeds.values())
    for axis in problem.space:
        for line in _lines(operator, axis):
            starts = [operator.starting_value(unknown, line) for unknown in range(len(problem.unknowns))]
            if any(start is not None and np.abs(np.diff(start)).max() > 0.05 * np.ptp(start) for start in starts):
                return True
            if straight and starts[0] is not None:
                closing = sum(_slope(operator, speeds[other] / speeds[time], line, other) for other in problem.space)
                if np.min(closing) * operator.domain.length[time] < -1:
                    return True
    return False


def _lines(operator: Operator, axis: int) -> Iterator[Array]:
    domain = operator.domain
    for through in domain.low + spread(8 if len(domain.axes) > 2 else 1, len(domain.axes)) * domain.length:
        line = np.tile(through, (_LINE, 1))
        line[:, axis] = np.linspace(domain.low[axis], domain.high[axis], _LINE)
        yield line


def _slope(operator: Operator, speed: sympy.Expr, points: Array, axis: int) -> Array:
    """How a speed that depends on the one unknown changes along an axis, at the start."""
    step = 1e-6 * operator.domain.length * (np.arange(points.shape[1]) == axis)
    behind, ahead = (
        operator.values(speed, at, {operator.value_symbol(0): operator.starting_value(0, at)})
        for at in (points - step, points + step)
    )
    return np.nan_to_num((ahead - behind) / (2 * step[axis]))


def _amplifies(operator: Operator, time: int) -> bool:
    """Whether the growth rate of a wave keeps rising as the wave gets shorter, in the direction that time runs."""
    problem = operator.problem
    stated_at = {condition.place.fixed[time] for condition in problem.conditions if time in condition.place.fixed}
    order = max(sum(entry.jet.orders) - entry.jet.orders[time] for entry in operator.entries)
    leading = [e for e in operator.entries if e.jet.orders[time] or sum(e.jet.orders) == order]
    if len(stated_at) != 1 or order < 2 or not all(entry.is_known for entry in leading):
        return False
    direction = -1 if stated_at == {problem.axes[time].high} else 1
    coefficients = np.array([operator.values(entry.coefficient, operator.points[:16]) for entry in leading])

    def growth(axis: int, waves: float, at: int) -> float:
        wave = 1j * waves / operator.domain.length * (np.arange(len(problem.axes)) == axis)
        wave[time] = 1
        polynomial = np.zeros(5, dtype=complex)
        for entry, coefficient in zip(leading, coefficients[:, at], strict=True):
            polynomial[4 - entry.jet.orders[time]] += coefficient * np.prod(wave ** np.array(entry.jet.orders))
        rates = np.roots(polynomial) if np.isfinite(polynomial).all() else np.zeros(0)
        return max((direction * rate.real for rate in rates if abs(rate.real) > 1e-6 * abs(rate)), default=0.0)

    return any(
        growth(axis, 1e6, at) > 5 * growth(axis, 1e5, at) > 0
        for axis in problem.space
        for at in range(coefficients.shape[1])
    )
