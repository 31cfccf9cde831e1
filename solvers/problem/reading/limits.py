"""Where a problem would read a table beyond its range."""

from collections.abc import Iterable, Iterator

import sympy

from solvers.problem.algebra.calculus import finish
from solvers.problem.algebra.nodes import rewrite
from solvers.problem.algebra.symbols import axis_symbol, switch_symbol
from solvers.problem.algebra.tables import Tabulated, tabulated
from solvers.problem.nonlocals import Aggregate, Integral
from solvers.problem.problem import Constraint, Place, Problem


def limits_of(problem: Problem, stepped: Iterable[sympy.Expr]) -> tuple[Constraint, ...]:
    sides = {switch_symbol(index): switch.level for index, switch in enumerate(problem.switches)}
    found = {}
    for expression, place in (*_uses(problem), *((finish(node), problem.interior) for node in stepped)):
        for table, excess in _excesses(expression):
            excess = rewrite(excess, sympy.Piecewise, lambda *pieces: _by_position(pieces, sides))
            ranges = " and ".join(f"{low:g} to {high:g}" for low, high in table.law.ranges)
            if not any(symbol.name.startswith(("nonlocal", "variable")) for symbol in excess.free_symbols):
                text = f"the table {table.name} is read outside its range, {ranges}"
                found[excess, id(place)] = Constraint(text, excess, place)
    return tuple(found.values())


def _uses(problem: Problem) -> Iterator[tuple[sympy.Expr, Place]]:
    yield from ((constraint.residual, constraint.place) for constraint in (*problem.equations, *problem.conditions))
    yield from ((output.expression, problem.interior) for output in problem.outputs)
    for entry in problem.nonlocals:
        if isinstance(entry, Aggregate):
            yield entry.operand, entry.place
        elif isinstance(entry, Integral):
            ends = (entry.low, entry.high) if entry.operand.has(Tabulated) else ()
            yield from ((entry.operand.xreplace({entry.variable: end}), problem.interior) for end in ends)
        elif all(at == axis_symbol(axis) for axis, at in enumerate(entry.at)):
            yield entry.operand, problem.interior


def _excesses(node: sympy.Expr) -> Iterator[tuple[Tabulated, sympy.Expr]]:
    """A table in one branch of a choice counts only where that branch is taken."""
    if not node.has(Tabulated):
        return
    if isinstance(node, sympy.Piecewise):
        for taken, (value, test) in enumerate(node.args):
            yield from _excesses(test)
            for table, excess in _excesses(value):
                pieces = ((excess if index == taken else -1, piece[1]) for index, piece in enumerate(node.args))
                yield table, sympy.Piecewise(*pieces)
        return
    if isinstance(node, Tabulated):
        yield node, tabulated(node.law, None)(*node.args)
    for argument in node.args:
        yield from _excesses(argument)


def _by_position(pieces: tuple[sympy.Tuple, ...], levels: dict[sympy.Symbol, sympy.Expr]) -> sympy.Expr:
    steps = {symbol: sympy.Heaviside(level, 0, evaluate=False) for symbol, level in levels.items()}
    return sympy.Piecewise(*((value, test.xreplace(steps)) for value, test in pieces))
