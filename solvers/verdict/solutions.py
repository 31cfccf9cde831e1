"""Whether a problem has no solution, one or many, in words."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import sympy

from solvers.model.model import Model
from solvers.problem.algebra.symbols import jets_in
from solvers.problem.operator import Operator, degree
from solvers.problem.problem import Problem
from solvers.verdict.advice import Circumstances, is_nonlinear
from solvers.verdict.record import Estimate, Freedom
from solvers.verdict.scatter import scatter
from solvers.verdict.smoothness import free_fields

_POINTS, _ZERO = 64, 1e-7
_SMALL_RESIDUAL, _SMALL_ERROR = 1e-3, 1e-2


def _is_solved(estimate: Estimate) -> bool:
    """Whether a nonlinear problem's linearisation is that at a solution."""
    return estimate.residual <= _SMALL_RESIDUAL or estimate.relative < _SMALL_ERROR


def none_or_endless(estimate: Estimate, run: Circumstances) -> str | None:
    """What the null spaces show.

    A residual that nothing removes could also be a layer too thin for the model. So it proves that there is no solution
    only beside a free mode or a spare condition, one of which goes with every true conflict.
    """
    problem, freedom, conflict = estimate.model.problem, estimate.freedom, estimate.conflict
    check = run.command(problem, "check")
    if conflict and (freedom or has_spare_condition(problem)):
        if not freedom:
            cause = "A condition is one too many, or the sources do not balance what leaves through the boundary."
        elif freedom.endless:
            cause = "Two equations say different things about the same quantity."
        else:
            cause = "It is at a critical load." if is_nonlinear(problem) else "It is driven at a resonance."
        return (
            f"The problem has no solution: {listed(map(repr, conflict.texts))} cannot all be met, and a miss of "
            f"{conflict.size:.1e} of the terms' size always remains. {cause} Change the statement, then run {check}."
        )
    freedom = freedom or _free_factor(problem)
    if not freedom or (is_nonlinear(problem) and not _is_solved(estimate) and problem.data is None):
        return None
    names = listed(problem.unknowns[unknown] for unknown in freedom.unknowns)
    if problem.data is not None:
        return (
            f"The problem has many solutions: {names} can change without the measurements or the equations noticing. "
            f"Add a condition that fixes its size, such as a known value or flux, then run {check}."
        )
    if freedom.endless:
        cause = "One equation follows from the others, or a condition is missing. Replace or add one"
    else:
        cause = (
            "A constant is at an eigenvalue (a resonance), or a rigid motion or a level is free. Change the constant, "
            "or add a condition that fixes the mode"
        )
    return (
        f"The problem has many solutions, if it has any: {names} can change without any equation or condition "
        f"noticing. {cause}, then run {check}."
    )


def _free_factor(problem: Problem) -> Freedom | None:
    """An unknown field that nothing measures, and for which zero meets all that it stands in."""
    stated = [each.residual for each in (*problem.equations, *problem.conditions)]
    for unknown in free_fields(problem):
        assert problem.data is not None
        zero = {symbol: sympy.S.Zero for symbol, jet in jets_in(*stated).items() if jet.unknown == unknown}
        unmeasured = np.isnan(problem.data.values[:, unknown]).all()
        if zero and unmeasured and all(each.xreplace(zero) == 0 for each in stated if each.has(*zero)):
            return Freedom((unknown,), endless=False)
    return None


def other_constants(problem: Problem, constants: Mapping[str, float], run: Circumstances) -> str:
    values = listed(f"{name} = {value:.4g}" for name, value in constants.items())
    check = run.command(problem, "check")
    return (
        f"The problem has several solutions: {values} fit the measurements as well, as when two rates are swapped. "
        f"Move a constant that you know to [constants], or measure another field; then run {check}."
    )


def choice(model: Model, stable: bool | None) -> Iterator[str]:
    """Notes on which of several solutions this is."""
    problem, others = model.problem, model.alternatives
    if others and problem.data is None:
        steady = sum(other.stable is True for other in others)
        found = f"The problem has at least {len(others) + 1} solutions"
        if problem.guesses:
            yield f"{found}. This is the one that [guess] led to."
        elif stable:
            yield f"{found}. This is {'a' if steady else 'the'} stable one among those found; [guess] chooses another."
        else:
            yield f"{found}; [guess] chooses among them."
    if stable is False and problem.guesses:
        yield "This solution is unstable: small disturbances of it would grow."


def unwanted(estimate: Estimate, run: Circumstances) -> Iterator[str]:
    """A solution of a nonlinear problem that is unlikely to be the one that was meant, unless [guess] says so."""
    problem = estimate.model.problem
    if problem.guesses or not _is_solved(estimate):
        return
    if problem.time is None and is_nonlinear(problem) and is_zero(estimate):
        yield (
            "This is the zero solution, which a problem without sources always has, and there may be others. Give a "
            f"rough shape of the one that you want under [guess], then run {run.longer(problem)}."
        )
    elif estimate.stable is False:
        yield (
            "This solution is unstable, like a rod that stays straight above its buckling load, so there is probably "
            f"another. Give a rough shape of the one that you want under [guess], then run {run.longer(problem)}."
        )


def is_zero(estimate: Estimate) -> bool:
    problem = estimate.model.problem
    values = estimate.model.values(scatter(problem, problem.interior, _POINTS)[0])
    return bool((np.abs(values) < _ZERO * estimate.scales).all())


def listed(words: Iterable[str]) -> str:
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def has_spare_condition(problem: Problem) -> bool:
    """A pin, or more conditions on an ordinary differential equation than its order and its constants take."""
    operator = Operator(problem)
    if len(operator.axes) > 1:
        return any(each.place.dimension < len(problem.axes) - 1 for each in problem.conditions)
    order = degree(operator.entries, lambda entry: sum(entry.jet.orders))
    closed = any(problem.axes[axis].periodic for axis in operator.axes)
    return len(problem.conditions) > order * (not closed) + len(problem.inferred) * (problem.data is None)
