"""Turns the choices that equations make by position into switches."""

from collections.abc import Iterator, Sequence

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.nodes import Choice, Derivative
from solvers.problem.algebra.probe import is_continuous
from solvers.problem.algebra.symbols import axis_symbol, switch_symbol
from solvers.problem.geometry.domain import Domain
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.surface import Surface

MAX_SWITCHES = 32


class Switchboard:
    def __init__(self, domain: Domain) -> None:
        self.surfaces: list[Surface] = []
        self._domain = domain
        self._inside = Patch(domain).probe[0]
        self._coordinates = set(map(axis_symbol, range(len(domain.axes))))

    def claim(self, equations: Sequence[sympy.Expr]) -> None:
        """Give a switch to each surface across which an equation changes; those under a derivative come first."""
        found = dict.fromkeys(test for equation in equations for test in _tests(equation))
        for level, _ in sorted(found, key=lambda test: not test[1]):
            if not level.free_symbols <= self._coordinates or level.has(sympy.floor):
                continue
            surface = Surface(self._domain, level)
            if len(surface.probe[0]) and not any(_overlap(surface, other) > 0.05 for other in self.surfaces):
                if len(self.surfaces) == MAX_SWITCHES:
                    raise InputError(f"the equations may change across {MAX_SWITCHES} surfaces", key="equations")
                self.surfaces.append(surface)

    def in_equation(self, expression: sympy.Expr) -> sympy.Expr:
        """The expression in switch symbols. A jump that a derivative would drop unnoticed is refused."""
        result = self._rewritten(expression, decide=True)
        for operand in (node.args[0] for node in result.atoms(Derivative)):
            levels = {level for level, _ in _tests(operand)} - set(map(switch_symbol, range(len(self.surfaces))))
            moving = {level for level in levels if not level.free_symbols <= self._coordinates}
            # One derivative of a kink is a jump, which is kept. One of a jump, or two of a kink, would be a spike.
            jumping = {c.args[0] for c in operand.atoms(Choice) if c.args[0] in moving and not _is_kink(c)}
            if any(level in moving and twice for level, twice in _tests(operand)) or not all(
                is_continuous(operand, level, self._inside) for level in jumping
            ):
                raise InputError(
                    "a jump in something unknown stands under a derivative, or a kink under two",
                    hint="Make the branches meet where the test changes, or smooth it: "
                    "abs(a) as sqrt(a^2 + 1e-6), a step as (1 + tanh(a/0.01))/2.",
                )
            if levels - moving or operand.has(sympy.floor):
                raise InputError(
                    "a jump stands under a derivative, and the surface where it jumps cannot be told apart",
                    hint="Use one test for each surface, without floor or mod; write a band as abs(x - 0.5) < 0.1.",
                )
        return result

    def in_condition(self, expression: sympy.Expr) -> sympy.Expr:
        return self._rewritten(expression, decide=False)

    def _rewritten(self, expression: sympy.Expr, decide: bool) -> sympy.Expr:
        """With `decide`, a test that comes out the same all over the domain gives way to its outcome."""
        outcomes = {level: self._outcome(level, decide) for level in {level for level, _ in _tests(expression)}}

        def visit(node: sympy.Expr) -> sympy.Expr:
            if not node.has(Choice):
                return node
            if not isinstance(node, Choice):
                return node.func(*map(visit, node.args))
            level, agrees = outcomes[node.args[0]]
            yes, no = map(visit, node.args[1:])
            return Choice(level, yes, no) if agrees else Choice(level, no, yes)

        return visit(expression)

    def _outcome(self, level: sympy.Expr, decide: bool) -> tuple[sympy.Expr, bool]:
        """What to test in the level's place, and whether it has the level's sign or the opposite one."""
        if not level.free_symbols <= self._coordinates or level.has(sympy.floor):
            return level, True
        surface = Surface(self._domain, level)
        positive = surface.positive(self._inside)
        for index, other in enumerate(self.surfaces):
            agree = positive == other.positive(self._inside)
            if (agree.all() or not agree.any()) and min(_overlap(surface, other), _overlap(other, surface)) > 0.99:
                return switch_symbol(index), bool(agree[0])
        if decide and not len(surface.probe[0]) and (positive.all() or not positive.any()):
            return sympy.S.One, bool(positive[0])
        return level, True


def _tests(node: sympy.Expr, derived: bool = False) -> Iterator[tuple[sympy.Expr, bool]]:
    """The level of each choice, and whether it stands under a derivative. Choices inside a level are part of it."""
    if isinstance(node, Choice):
        yield node.args[0], derived
    for argument in node.args[isinstance(node, Choice) :]:
        yield from _tests(argument, derived or isinstance(node, Derivative))


def _is_kink(choice: Choice) -> bool:
    """Whether its branches meet where it changes, as those of abs, min and max do."""
    level, yes, no = choice.args
    return yes - no in (level, -level, 2 * level)


def _overlap(surface: Surface, other: Surface) -> float:
    """The share of the other surface across which this one's level changes sign too."""
    behind, ahead = other.sides(*other.probe)
    return float(np.mean(surface.positive(behind) != surface.positive(ahead))) if len(behind) else 0.0
