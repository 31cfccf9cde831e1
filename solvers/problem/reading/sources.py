"""Point and line sources.

One delta in an equation is the derivative of a step, so it becomes a switch across which a flux jumps: that is exact.
A product of deltas, and a delta in a condition, becomes a narrow bell with the same integral.
"""

import math

import numpy as np
import sympy

from solvers.errors import InputError
from solvers.problem.algebra.calculus import expand, partial
from solvers.problem.algebra.functions import ONE, ZERO, power, reciprocal
from solvers.problem.algebra.naming import written
from solvers.problem.algebra.nodes import Choice, Delta, Derivative, exp, number
from solvers.problem.algebra.probe import evaluate
from solvers.problem.algebra.symbols import axis_symbol
from solvers.problem.geometry.domain import Domain, spread
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.surface import Surface
from solvers.problem.reading.switches import MAX_SWITCHES

_MOST_TRIED = 1000
WIDTH = 1 / 400
"""A bell's standard deviation, as a share of the longest axis of space, or of the range of time."""
_FINER_IN_A_PLANE = 5
"""With two axes cells can afford a bell whose difference from a point stays far under 1%."""


class Sources:
    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._names = [axis.name for axis in domain.axes]
        self.remarks: dict[str, None] = {}

    def resolved(self, node: sympy.Expr, place: Patch | None = None) -> sympy.Expr:
        """The expression without deltas. `place` is that of a condition."""
        if not node.has(Delta):
            return node
        factors = sympy.Mul.make_args(node)
        if train := next((f for f in factors if isinstance(f, Delta) and f.has(sympy.floor)), None):
            return self.resolved(self._one_by_one(train.args[0], [f for f in factors if f is not train]), place)
        if isinstance(node, Delta):
            return self._step(node.args[0]) if place is None else self._bells([node], place)
        if node.is_Mul and sum(factor.has(Delta) for factor in node.args) > 1:
            return self._product(list(node.args), place or Patch(self._domain))
        if node.is_Add or node.is_Mul or (isinstance(node, Choice) and not node.args[0].has(Delta)):
            return node.func(*(self.resolved(argument, place) for argument in node.args))
        raise InputError("delta may stand only as a factor of a term, once for each direction")

    def _one_by_one(self, level: sympy.Expr, factors: list[sympy.Expr]) -> sympy.Expr:
        """A train such as delta(mod(t, 8)), as a sum. Tests beside it, as in (t > 0)*delta(...), pick among them."""
        step, *others = level.atoms(sympy.floor)
        whole, axes = sympy.Dummy(real=True), [a for a in range(len(self._names)) if level.has(axis_symbol(a))]
        axis, line = axis_symbol(axes[0] if axes else 0), level.xreplace({step: whole})
        slopes = [partial(line, axis), partial(line, whole), partial(step.args[0], axis)]
        if others or line.free_symbols != {axis, whole} or not all(slope.is_Number and slope != 0 for slope in slopes):
            raise InputError("a train of deltas must be evenly spaced", hint="Write it like delta(mod(t - 1, 8)).")
        low, high = self._domain.low[axes[0]], self._domain.high[axes[0]]
        first, last = sorted(math.floor(step.args[0].xreplace({axis: number(end)})) for end in (low, high))
        if last - first > _MOST_TRIED:
            raise InputError(f"a train may have {MAX_SWITCHES} deltas", hint="Shorten the range, or use a mean rate.")
        terms, hair = [], 1e-9 * (high - low)
        for count in range(first, last + 1):
            at = float(-line.xreplace({whole: number(count), axis: ZERO}) / slopes[0])
            at = low if abs(at - low) < hair else at
            beside = sympy.Mul(*(f.xreplace({axis: number(at)}) if isinstance(f, Choice) else f for f in factors))
            within = -1e-9 < float(step.args[0].xreplace({axis: number(at)})) - count < 1 - 1e-9
            # An impulse at the very end changes nothing before it.
            if within and low <= at < high + hair * (-1 if self._names[axes[0]] == "t" else 1) and beside != 0:
                if at == low:
                    name = self._names[axes[0]]
                    hint = f"Add its jump to the condition there, and write ({name} > {low:g})*delta(mod(...))."
                    raise InputError(f"the train of deltas has one at the very start, {name} = {low:g}", hint=hint)
                terms.append(beside * Delta(slopes[0] * (axis - number(at))))
        return sympy.Add(*terms)

    def _product(self, factors: list[sympy.Expr], place: Patch) -> sympy.Expr:
        for index, factor in enumerate(factors):
            if factor.has(Delta) and (factor.is_Add or factor.is_Mul):
                rest = factors[:index] + factors[index + 1 :]
                choices = [[term] for term in factor.args] if factor.is_Add else [list(factor.args)]
                return sympy.Add(*(self._product(rest + choice, place) for choice in choices))
        others = (self.resolved(factor, place) for factor in factors if not isinstance(factor, Delta))
        return sympy.Mul(*others, self._bells([factor for factor in factors if isinstance(factor, Delta)], place))

    def _slopes(self, level: sympy.Expr) -> dict[int, sympy.Expr]:
        """Its gradient in space, or else along time."""
        if not level.free_symbols <= set(map(axis_symbol, range(len(self._names)))):
            hint = "To infer where a source is, write it as a bell: exp(-((x - a)/w)^2)/(w*sqrt(pi))."
            raise InputError("what delta takes may use only axes and known constants", hint=hint)
        for axes in (self._domain.space, [index for index, name in enumerate(self._names) if name == "t"]):
            if found := [axis for axis in axes if level.has(axis_symbol(axis))]:
                return {axis: partial(expand(level), axis_symbol(axis)) for axis in found}
        raise InputError("what delta takes must change along an axis of space or time")

    def _step(self, level: sympy.Expr) -> sympy.Expr:
        slopes = self._slopes(level)
        if not len(Surface(self._domain, level).probe[0]):
            raise self._outside([level])
        scale = reciprocal(sympy.Add(*(slope**2 for slope in slopes.values())))
        return sympy.Add(
            *(scale * slope * Derivative(Choice(level, ONE, ZERO), axis) for axis, slope in slopes.items())
        )

    def _bells(self, deltas: list[sympy.Expr], place: Patch) -> sympy.Expr:
        domain, bell, widths = self._domain, ONE, []
        levels = [delta.args[0] for delta in deltas]
        for level in levels:
            slopes = self._slopes(level)
            axes = list(domain.space if slopes.keys() & domain.space else slopes)
            share = WIDTH / (_FINER_IN_A_PLANE if len(self._names) <= 2 else 1)
            widths.append(share * min(domain.length[axes].max(), 10 * domain.length[axes].min()))
            width = number(widths[-1]) * power(sympy.Add(*(slope**2 for slope in slopes.values())), sympy.S.Half)
            bell *= exp(-((level * reciprocal(width)) ** 2) / 2) * reciprocal(width * math.sqrt(2 * math.pi))
        if levels:
            self._require_room(levels, max(widths), place)
            self.remarks[
                f"{self._written(levels)} is spread over a bell of standard deviation {widths[0]:.3g}: within three "
                "times that distance the answer is the bell's, not the point's"
            ] = None
        return bell

    def _require_room(self, levels: list[sympy.Expr], width: float, place: Patch) -> None:
        """A bell that an edge cuts short would lose part of its strength."""
        domain, axes = self._domain, range(len(self._names))
        points = place.probe[0][:: max(1, len(place.probe[0]) // 64)]
        free = np.array([axis not in place.fixed for axis in axes])
        for _ in range(20):
            values = np.column_stack([evaluate(level, points) for level in levels])
            slopes = [
                [evaluate(partial(expand(level), axis_symbol(axis)), points) for axis in axes] for level in levels
            ]
            inverse = np.linalg.pinv(np.nan_to_num(np.transpose(slopes, (2, 0, 1))) * free)
            points = points - np.einsum("nij,nj->ni", inverse, values)
        across = inverse / np.maximum(np.linalg.norm(inverse, axis=1, keepdims=True), 1e-300)
        room = np.ones(len(points), dtype=bool)
        for turn in 2 * spread(32, len(levels)) - 1 if place.pieces is None else np.zeros((1, len(levels))):
            room &= domain.contains(points + 4 * width * across @ (turn / max(np.linalg.norm(turn), 1e-300)))
        if np.linalg.matrix_rank(inverse[0]) < len(levels):
            raise InputError(
                f"{self._written(levels)} must pin down a different direction with each delta, along its place"
            )
        if not room.any():
            raise self._outside(levels)

    def _written(self, levels: list[sympy.Expr]) -> str:
        return "*".join(f"delta({written(level, self._names)})" for level in levels)

    def _outside(self, levels: list[sympy.Expr]) -> InputError:
        hint = "Write a source on the boundary as a flux in a condition, and an impulse at the start as a condition."
        return InputError(f"the source {self._written(levels)} lies outside the domain, or at its edge", hint=hint)
