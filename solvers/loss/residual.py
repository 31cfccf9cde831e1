"""A residual, compiled for numpy and torch."""

from functools import lru_cache

import sympy
import torch

from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import jets_in, nonlocals_in

TARGET = sympy.Symbol("target", real=True)
"""The measured or handed-over value that a row is to meet."""


class Residual:
    """A residual, split into what the points alone decide and what changes with the weights."""

    def __init__(self, expression: sympy.Expr) -> None:
        self.expression, self.jets, self.nonlocals = expression, jets_in(expression), nonlocals_in(expression)
        inferred = sorted((s for s in expression.free_symbols if s.name.startswith("inferred")), key=str)
        self.inferred = {symbol: int(symbol.name.removeprefix("inferred")) for symbol in inferred}
        moving = (*self.jets, *inferred, *self.nonlocals)
        self._moving = set(moving)
        self._names: dict[sympy.Basic, sympy.Symbol] = {}
        rest = self._without_fixed_parts(expression)
        slopes = [rest.diff(s).replace(sympy.DiracDelta, lambda *_: sympy.S.Zero) for s in moving]
        self.nonlinear = any(slope.free_symbols & {*self.jets, *self.nonlocals} for slope in slopes)
        coefficients = [part for part, name in self._names.items() if any(slope.has(name) for slope in slopes)]
        names = {symbol.name for part in coefficients for symbol in part.free_symbols}
        self.materials = sorted(int(name.removeprefix("switch")) for name in names if name.startswith("switch"))
        """The switches that change a coefficient, and not just a source."""
        self.fixed_symbols = list(self._names.values())
        self.fixed = Formulas(self._names)
        self.value = Formulas([rest], torch)
        self.linearised = Formulas([rest, *slopes], torch)
        """The value, then the slope for each jet, each inferred constant and each nonlocal value."""
        self.linearised_on_host = Formulas([rest, *slopes])

    def _without_fixed_parts(self, node: sympy.Basic) -> sympy.Basic:
        if not node.free_symbols or node in self._moving:
            return node
        if isinstance(node, sympy.Expr) and not node.free_symbols & self._moving:
            return self._names.setdefault(node, sympy.Symbol(f"fixed{len(self._names)}", real=True))
        parts = node.args
        if node.is_Add or node.is_Mul:
            parts = node.as_independent(*self._moving, as_Add=node.is_Add)
            parts = (parts[0], *node.func.make_args(parts[1]))
        return node.func(*map(self._without_fixed_parts, parts))


compiled = lru_cache(maxsize=1024)(Residual)
