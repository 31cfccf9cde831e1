"""The checks count derivatives point by point. This gives them a problem that has nothing else."""

from dataclasses import replace

import sympy

from solvers.problem.algebra.symbols import jet_symbol, jets_in, nonlocals_in
from solvers.problem.nonlocals import ends_of
from solvers.problem.problem import Constraint, Problem


def localised(problem: Problem) -> Problem:
    """Each nonlocal value gives way to a made-up one in the same unknowns. Fields of fewer axes lose their rows."""
    stand_ins: list[sympy.Expr] = []

    def local(expression: sympy.Expr) -> sympy.Expr:
        return expression.xreplace({symbol: stand_ins[index] for symbol, index in nonlocals_in(expression).items()})

    for index, entry in enumerate(problem.nonlocals):
        operand = local(entry.operand)
        parts = (operand, *ends_of(entry))
        inferred = {symbol for part in parts for symbol in part.free_symbols if symbol.name.startswith("inferred")}
        values = {jet_symbol(jet.unknown, (0,) * len(problem.axes)) for jet in jets_in(operand).values()}
        stand_ins.append(0.3 + sympy.Add(*values, *inferred) / (index + 2.718))

    def is_stated(condition: Constraint) -> bool:
        return condition.place is not problem.interior

    def each(constraints: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
        return tuple(replace(constraint, residual=local(constraint.residual)) for constraint in constraints)

    if not problem.nonlocals and not problem.lacking:
        return problem
    return replace(
        problem, equations=each(problem.equations), conditions=each(tuple(filter(is_stated, problem.conditions)))
    )
