"""The values of expressions for given fields, with their integrals, extremes and values at other points."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

import numpy as np
import sympy

from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import (
    Jet,
    inferred_symbol,
    jets_in,
    nonlocals_in,
    switch_symbol,
    varies_with,
)
from solvers.problem.geometry.domain import domain_of
from solvers.problem.geometry.places import Patch, whole_boundary
from solvers.problem.integrals.cubature import Accuracy, Indices, Rule, integrate
from solvers.problem.integrals.extremes import greatest
from solvers.problem.integrals.integrands import AlongVariable, OverPlace
from solvers.problem.integrals.sites import Sites
from solvers.problem.nonlocals import Aggregate, Elsewhere, Integral
from solvers.problem.problem import Array, Problem

Fields = Callable[[Array, Sequence[Jet]], Sequence[Array]]
"""These derivatives of the unknowns at some points."""

# A rule's own estimate of its error is far too high for smooth integrands.
_FOR_RESIDUALS = Accuracy(tolerance=1e-6, nodes=1 << 15)


@dataclass(frozen=True)
class Expansion:
    """A nonlocal value as weighted sums of its operand. Points that ask for the same value share a sum."""

    operand: sympy.Expr
    sites: Sites
    rule: Rule
    picks: Indices
    """The sum that each asking point takes."""

    @property
    def values(self) -> Array:
        return self.rule.summed(self.rule.values)[self.picks]


@dataclass(frozen=True)
class Evaluator:
    problem: Problem
    fields: Fields
    constants: Sequence[float]
    accuracy: Accuracy = _FOR_RESIDUALS

    def values(self, expression: sympy.Expr, sites: Sites) -> Array:
        known = self.local(expression, sites)
        known |= {symbol: self.expand(symbol, sites).values for symbol in nonlocals_in(expression)}
        return np.zeros(len(sites)) + computed(expression, known)

    def local(self, expression: sympy.Expr, sites: Sites) -> dict[sympy.Symbol, Array]:
        """The values of its symbols, but for the nonlocal ones."""
        known = sites.known | {
            inferred_symbol(i): np.array(value, dtype=float) for i, value in enumerate(self.constants)
        }
        for index, switch in enumerate(self.problem.switches):
            if expression.has(switch_symbol(index)):
                known[switch_symbol(index)] = 1.0 * (computed(switch.level, known) > 0)
        if jets := jets_in(expression):
            known |= dict(zip(jets, self.fields(sites.points, list(jets.values())), strict=True))
        return known

    def expand(self, symbol: sympy.Symbol, sites: Sites) -> Expansion:
        entry, (askers, picks) = self.problem.nonlocals[nonlocals_in(symbol)[symbol]], self._distinct(symbol, sites)
        with np.errstate(all="ignore"):
            if isinstance(entry, Elsewhere):
                return Expansion(entry.operand, *self._elsewhere(entry, askers), picks)
            if isinstance(entry, Aggregate):
                return Expansion(entry.operand, *self._aggregate(entry, askers), picks)
            integrand = AlongVariable(self.problem, entry, askers, self.inner.values)
            rule = integrate(integrand, len(askers), 1, self.accuracy)
            return Expansion(entry.operand, integrand.sites(rule.owners, rule.nodes), rule, picks)

    @property
    def inner(self) -> "Evaluator":
        """For the operands of integrals and extremes."""
        return self

    def integral(self, function: OverPlace, count: int, mean: bool) -> Rule:
        return integrate(function, count, len(function.axes), self.accuracy)

    def hints(self, function: OverPlace, count: int) -> Array:
        """Where an extreme may lie that even points would miss."""
        return function.hints

    def _distinct(self, symbol: sympy.Symbol, sites: Sites) -> tuple[Sites, Indices]:
        axes, needs = sorted(varies_with(symbol)), _needs(self.problem, symbol)
        columns = [values for name, values in sites.known.items() if name in needs and not name.name.startswith("axis")]
        if len(axes) + len(columns) >= sites.points.shape[1]:
            return sites, np.arange(len(sites))
        keys = np.column_stack([np.zeros(len(sites)), sites.points[:, axes], *columns])
        _, first, picks = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        return sites.take(first), picks

    def _elsewhere(self, entry: Elsewhere, askers: Sites) -> tuple[Sites, Rule]:
        points, time = np.column_stack([self.values(each, askers) for each in entry.at]), self.problem.time
        if time is not None and not self.problem.axes[time].periodic:
            points[:, time] = points[:, time].clip(min=self.problem.axes[time].low)
        sites, count = replace(askers, points=domain_of(self.problem).wrap(points)), len(points)
        return sites, Rule(np.arange(count), points, np.ones(count), self.values(entry.operand, sites), np.zeros(count))

    def _aggregate(self, entry: Aggregate, askers: Sites) -> tuple[Sites, Rule]:
        patch, count = cast(Patch, entry.place), len(askers)
        function = OverPlace(self.problem, entry.operand, patch, entry.over, askers, self.inner.values)
        if entry.kind in ("integral", "mean") or not function.axes:
            rule = self.integral(function, count, entry.kind == "mean")
            if entry.kind != "integral":
                measures = rule.summed(np.ones(len(rule.weights)))
                rule = replace(rule, weights=rule.weights / measures[rule.owners], errors=rule.errors / measures)
            return function.sites(rule.owners, rule.nodes), rule
        sign = 1.0 if entry.kind == "max" else -1.0
        rule = greatest(function, count, self.hints(function, count), self.accuracy, sign)
        sites, domain = function.sites(rule.owners, rule.nodes), patch.domain
        if domain.region is None or patch.pieces is not None or patch.within or set(domain.space) - set(function.axes):
            return sites, rule
        # A search from inside crawls along a slanted or curved boundary, and overlooks a small piece of it.
        edge = replace(function, patch=whole_boundary(domain, patch.fixed))
        other = greatest(edge, count, self.hints(edge, count), self.accuracy, sign)
        wins, there = sign * other.values > sign * rule.values, edge.sites(other.owners, other.nodes)
        values, errors = np.where(wins, [other.values, other.errors], [rule.values, rule.errors])
        points = np.where(wins[:, None], there.points, sites.points)
        return replace(sites, points=points), replace(rule, values=values, errors=errors)


_compiled = lru_cache(maxsize=1024)(Formulas)


def computed(expression: sympy.Expr, known: dict[sympy.Symbol, Array]) -> Array:
    with np.errstate(all="ignore"):
        return _compiled((expression,))(known)[0]


def _needs(problem: Problem, expression: sympy.Expr) -> set[sympy.Symbol]:
    """The symbols that it takes from the point that asks."""
    needs = set(expression.free_symbols)
    for entry in (problem.nonlocals[index] for index in nonlocals_in(expression).values()):
        inner = _needs(problem, entry.operand)
        if isinstance(entry, Aggregate):
            needs |= {symbol for symbol in inner if symbol.name.startswith("variable")}
        else:
            others = entry.at if isinstance(entry, Elsewhere) else (entry.low, entry.high)
            needs |= inner.union(*(_needs(problem, each) for each in others))
            needs -= {entry.variable} if isinstance(entry, Integral) else set()
    return needs


def entries_in(problem: Problem, *expressions: sympy.Expr) -> list[Elsewhere | Integral | Aggregate]:
    """The nonlocal values in the expressions, and those inside them."""
    direct = [problem.nonlocals[index] for index in nonlocals_in(*expressions).values()]
    return direct + (entries_in(problem, *(entry.operand for entry in direct)) if direct else [])
