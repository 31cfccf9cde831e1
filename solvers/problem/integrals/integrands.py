"""An operand as a function on the unit cube: along a variable, or over a place."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
import sympy

from solvers.problem.algebra.symbols import jets_in, nonlocals_in
from solvers.problem.features import features_in, features_of
from solvers.problem.geometry.places import Patch
from solvers.problem.geometry.shapes.protocol import Shape
from solvers.problem.integrals.cubature import Indices
from solvers.problem.integrals.sites import Sites
from solvers.problem.nonlocals import Elsewhere, Integral
from solvers.problem.problem import Array, Problem

Values = Callable[[sympy.Expr, Sites], Array]

_INWARD = 1e-11
_MOST_CUTS = 12


@dataclass(frozen=True)
class AlongVariable:
    problem: Problem
    integral: Integral
    askers: Sites
    evaluate: Values

    def sites(self, owners: Indices, nodes: Array) -> Sites:
        sites, (low, length) = self.askers.take(owners), self._range[:, owners]
        return Sites(sites.points, sites.normals, {**sites.others, self.integral.variable: low + nodes[:, 0] * length})

    def values(self, owners: Indices, nodes: Array) -> tuple[Array, Array]:
        return self.evaluate(self.integral.operand, self.sites(owners, nodes)), self._range[1, owners]

    def cuts(self, owners: Indices, outer: Array) -> Array:
        """Kernels peak, and tests turn, where a difference such as t - s vanishes."""
        variable, known = self.integral.variable, self.askers.known.keys()
        roots = [_root(each, variable) for each in dict.fromkeys(self._differences(self.integral.operand))]
        usable = [r for r in roots if r is not None and all(s in known or "inferred" in s.name for s in r.free_symbols)]
        found = [self.evaluate(root, self.askers) for root in list(dict.fromkeys(usable))[:_MOST_CUTS]]
        return ((np.reshape(found, (-1, len(self.askers))) - self._range[0]) / self._range[1]).T[owners]

    @cached_property
    def _range(self) -> Array:
        low, high = (self.evaluate(end, self.askers) for end in (self.integral.low, self.integral.high))
        return np.array([low, high - low])

    def _differences(self, expression: sympy.Expr) -> Iterator[sympy.Expr]:
        problem = self.problem
        yield from _sums_in(expression)
        for entry in (problem.nonlocals[index] for index in nonlocals_in(expression).values()):
            yield from self._differences(entry.operand)
            for axis, coordinate in enumerate(entry.at if isinstance(entry, Elsewhere) else ()):
                yield from (coordinate - value for value in [problem.axes[axis].low, *_planes(problem, axis)])


@lru_cache(maxsize=256)
def _sums_in(expression: sympy.Expr) -> list[sympy.Expr]:
    return sorted(expression.atoms(sympy.Add), key=sympy.default_sort_key)


@lru_cache(maxsize=1024)
def _root(difference: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr | None:
    rest, moving = difference.as_independent(variable, as_Add=True)
    slope, plain = moving.as_independent(variable, as_Add=False)
    return -rest / slope if plain == variable and not jets_in(difference) else None


def _planes(problem: Problem, axis: int) -> list[float]:
    return [switch.place.fixed[axis] for switch in problem.switches if axis in switch.place.fixed]


@dataclass(frozen=True)
class OverPlace:
    problem: Problem
    operand: sympy.Expr
    patch: Patch
    over: tuple[int, ...]
    askers: Sites
    evaluate: Values

    @cached_property
    def axes(self) -> list[int]:
        """Those of the place's unit cube that the nodes run along."""
        return self.patch.moving(self.over)

    @property
    def shapes(self) -> list[Shape]:
        """Those whose outlines bound it."""
        patch = self.patch
        return list(filter(None, [patch.domain.region, patch.within, *(other.within for other in patch.without)]))

    @property
    def hints(self) -> Array:
        """The middles of the small things on it, and of each piece of an outline."""
        small, breaks = self._boxes.mean(axis=1)[:, self.axes], self.patch.breaks
        middles = np.full((len(breaks) - 1, len(self.axes)), 0.5)
        middles[:, 0] = (breaks[1:] + breaks[:-1]) / 2
        return np.r_[small, middles]

    def sites(self, owners: Indices, nodes: Array) -> Sites:
        return self._mapped(owners, nodes)[0]

    def values(self, owners: Indices, nodes: Array) -> tuple[Array, Array]:
        (sites, keep), values = self._mapped(owners, nodes), np.zeros(len(nodes))
        if keep.any():
            values[keep] = self.evaluate(self.operand, sites.take(keep))
        domain, patch = self.patch.domain, self.patch
        in_space = patch.extent if set(self.over) & set(domain.space) else 1.0
        return values, keep * in_space * domain.length[[axis for axis in self.axes if axis not in domain.space]].prod()

    def cuts(self, owners: Indices, outer: Array) -> Array:
        patch, domain, axis = self.patch, self.patch.domain, self.axes[outer.shape[1]]
        edges = np.unique(self._boxes[..., axis])
        common = edges[np.unique(np.linspace(0, len(edges) - 1, min(len(edges), _MOST_CUTS)).round().astype(int))]
        if patch.pieces is not None:
            return np.r_[common, patch.joints if axis == domain.space[0] else []][None]
        found = [np.array([_planes(self.problem, axis)])]
        if axis in domain.space:
            points = self.askers.points[owners]
            points[:, self.axes] = np.nan
            points[:, self.axes[: outer.shape[1]]] = outer * domain.length[self.axes[: outer.shape[1]]]
            points[:, self.axes] += domain.low[self.axes]
            points[:, list(patch.fixed)] = list(patch.fixed.values())
            found += [shape.crossings(points[:, domain.space], domain.space.index(axis)) for shape in self.shapes]
        found = [common[None], *((each - domain.low[axis]) / domain.length[axis] for each in found)]
        return np.hstack([np.broadcast_to(each, (len(owners), each.shape[1])) for each in found])

    @cached_property
    def _boxes(self) -> Array:
        problem = self.problem
        found = [features_in(self.operand, self.patch)]
        if self.patch.pieces is None:
            found += [features_of(problem, equation) for equation in problem.equations]
        return np.concatenate([self.patch.slivers, *(np.stack([f.unit_low, f.unit_high], axis=1) for f in found)])

    def _mapped(self, owners: Indices, nodes: Array) -> tuple[Sites, np.ndarray]:
        askers, domain = self.askers.take(owners), self.patch.domain
        unit = (askers.points - domain.low) / domain.length
        unit[:, self.axes] = nodes
        points, normals, keep = self.patch.mapped(unit)
        keep |= not set(self.over) & set(domain.space)
        # Just inside, where a material ends at the boundary.
        return Sites(points - _INWARD * normals * domain.length, normals, askers.others), keep
