"""The terms of the loss: each is one residual on one place, compiled for numpy and torch."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import sympy
import torch

from solvers.model.frame import Frame
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import Jet, jet_symbol, jets_in
from solvers.problem.problem import Array, Place, Problem

TARGET = sympy.Symbol("target", real=True)
Fields = Callable[[Array, Jet], Array]


class Residual:
    """A residual, split into what the points alone decide and what changes with the weights."""

    def __init__(self, expression: sympy.Expr) -> None:
        self.jets = jets_in(expression)
        inferred = sorted((s for s in expression.free_symbols if s.name.startswith("inferred")), key=str)
        self.inferred = {symbol: int(symbol.name.removeprefix("inferred")) for symbol in inferred}
        self._moving = {*self.jets, *inferred}
        self._names: dict[sympy.Basic, sympy.Symbol] = {}
        rest = self._without_fixed_parts(expression)
        slopes = [rest.diff(s).replace(sympy.DiracDelta, lambda *_: sympy.S.Zero) for s in (*self.jets, *inferred)]
        self.nonlinear = any(slope.free_symbols & self.jets.keys() for slope in slopes)
        self.fixed_symbols = list(self._names.values())
        self.fixed = Formulas(self._names)
        self.value = Formulas([rest], torch)
        self.linearised = Formulas([rest, *slopes], torch)
        """The value, then the slope for each jet and each inferred constant."""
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


@dataclass(frozen=True, eq=False)
class Term:
    kind: Literal["equation", "condition", "interface", "handover", "data"]
    text: str
    residual: Residual
    place: Place
    switch: int | None = None
    """An interface's residual is the difference between the two sides of this switch."""
    jet: Jet | None = None
    """What a handover or a measurement gives the value of."""


def time_orders(problem: Problem) -> list[int]:
    """Each unknown's highest derivative in time."""
    jets = jets_in(*(equation.residual for equation in problem.equations)).values()
    return [
        max(
            (jet.orders[problem.time] for jet in jets if jet.unknown == unknown and problem.time is not None), default=0
        )
        for unknown in range(len(problem.unknowns))
    ]


def terms_of(frame: Frame) -> list[Term]:
    """All that the network in a frame has to satisfy."""
    problem, time = frame.problem, frame.problem.time
    terms = [Term("equation", each.text, compiled(each.residual), each.place) for each in problem.equations]
    terms += [
        Term("condition", each.text, compiled(each.residual), each.place)
        for index, each in enumerate(problem.conditions)
        if index not in frame.built_in and frame.share_of(each.place)
    ]
    terms += [
        Term("interface", switch.text, compiled(quantity), switch.place, switch=index)
        for index, switch in enumerate(problem.switches)
        for quantity in switch.continuous
    ]
    if time is not None and frame.box[time][0] > problem.axes[time].low:
        for unknown, order in enumerate(time_orders(problem)):
            jets = [Jet(unknown, tuple(n * (axis == time) for axis in range(len(frame.box)))) for n in range(order)]
            terms += [given_term("handover", problem, jet) for jet in jets]
    if problem.data is not None:
        measured = np.flatnonzero(np.isfinite(problem.data.values).any(0))
        terms += [given_term("data", problem, Jet(int(unknown), (0,) * len(frame.box))) for unknown in measured]
    return terms


def given_term(kind: Literal["handover", "data"], problem: Problem, jet: Jet) -> Term:
    text = f"the {kind} of {problem.unknowns[jet.unknown]}"
    return Term(kind, text, compiled(jet_symbol(*jet) - TARGET), problem.interior, jet=jet)
