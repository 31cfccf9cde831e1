"""Nine-point finite differences on a bounded axis, cut into stretches at its switches."""

import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.linalg import splu

from solvers.problem.algebra.symbols import jets_in
from solvers.problem.problem import Array, Problem
from solvers.reference.effort import Effort, Unsolved
from solvers.reference.grid import Slope, Solver
from solvers.reference.residuals import INSET, crossings

WIDTH = 9


class Differences:
    """At an end or a joint, conditions take the rows of the equations at the nearest nodes."""

    def __init__(self, problem: Problem, cells: int, effort: Effort) -> None:
        self._problem, self._effort, self._size = problem, effort, cells + 1
        (self._axis,) = problem.space
        axis, joints = problem.axes[self._axis], crossings(problem, self._axis)
        self._ends = np.array([axis.low, *joints, axis.high])
        self.nodes = np.concatenate([low + (high - low) * _spacing(cells) for low, high in pairwise(self._ends)])
        self.middles = np.repeat((self._ends[1:] + self._ends[:-1]) / 2, self._size)
        self._columns, self._weights = self._stencils(np.arange(len(self.nodes)), self.nodes)
        self._matrices = [self._matrix(self._columns, weights) for weights in self._weights]

        self.expressions = [equation.residual for equation in problem.equations]
        count, last = len(self.expressions), len(self.nodes) - 1
        sums = {(e, node): [(e, node, 1)] for e in range(count) for node in range(last + 1)}
        stated = [(c.residual, c.place.fixed[self._axis]) for c in problem.conditions if self._axis in c.place.fixed]
        if any(at not in (axis.low, axis.high) for _, at in stated):
            raise Unsolved("a condition inside the domain")
        edges = [(0, 1, axis.low), (last, -1, axis.high)]
        groups = [(node, inward, [r for r, at in stated if at == end], {node: 1}) for node, inward, end in edges]
        for node, kept in zip(range(self._size, last, self._size), joints.values(), strict=True):
            across = {node: 1, node - 1: -1}
            groups += [(node, 1, list(kept[::2]), across), (node - 1, -1, list(kept[1::2]), across)]
        for node, inward, rules, signs in groups:
            for rule, (equation, depth) in zip(rules, self._rows_for(rules), strict=True):
                sums[equation, node + inward * depth] = [(len(self.expressions), *term) for term in signs.items()]
                self.expressions.append(rule)
        terms = np.array([(node * count + e, *term) for (e, node), parts in sums.items() for term in parts])
        self._rows, self._sources, self._at, self._signs = terms.T
        shape = (count * (last + 1), len(self.expressions) * (last + 1))
        self._assembly = sparse.csr_array(
            (self._signs * 1.0, (self._rows, self._sources * (last + 1) + self._at)), shape
        )

    def derivative(self, values: Array, order: int) -> Array:
        self._effort.spend(10 + values.size / 150)
        return self._matrices[order] @ values

    def interpolate(self, values: Array, positions: Array) -> Array:
        columns, weights = self._stencils(
            np.minimum(np.searchsorted(self.nodes, positions), len(self.nodes) - 1), positions
        )
        return self._matrix(columns, weights[0]) @ values

    def assemble(self, residuals: Array) -> Array:
        stages = residuals.shape[-1]
        return (self._assembly @ residuals.reshape(-1, stages)).reshape(len(self.nodes), -1, stages).swapaxes(0, 1)

    def solver(self, slopes: Sequence[Slope]) -> Solver:
        count, size = len(self._problem.unknowns), self._assembly.shape[0]
        self._effort.spend(500 + 2.5 * size * count)
        rows, columns, entries = [], [], []
        for slope in slopes:
            own = self._sources == slope.expression
            at = self._at[own]
            rows.append(np.repeat(self._rows[own], WIDTH))
            columns.append((self._columns[at] * count + slope.unknown).ravel())
            entries.append(((self._signs[own] * slope.values[at])[:, None] * self._weights[slope.order][at]).ravel())
        row, entry = np.concatenate(rows), np.concatenate(entries)
        scale = 1 / np.bincount(row, np.abs(entry), size)
        try:
            factors = splu(
                sparse.csc_array((entry * scale[row], (row, np.concatenate(columns))), (size, size)), "NATURAL"
            )
        except RuntimeError:
            raise Unsolved("the rows are singular") from None

        def solve(right: NDArray[Any]) -> NDArray[Any]:
            self._effort.spend(10 + size * count / 15)
            return factors.solve(right.T.ravel() * scale).reshape(-1, count).T

        return solve

    def _rows_for(self, rules: list[sympy.Expr]) -> Iterator[tuple[int, int]]:
        """For each rule, the equation that gives way and how many nodes in: one of high order, on the same unknown."""
        slots, costs = [], []
        for index, equation in enumerate(self._problem.equations):
            jets = jets_in(equation.residual).values()
            order = max(jet.orders[self._axis] for jet in jets)
            driven = {jet.unknown for jet in jets if jet.orders[1 - self._axis]}
            for depth in range(4):
                slots.append((index, depth))
                excess = max(2 * depth + 2 - order, 0)
                costs.append(
                    [
                        10 * excess**2 + depth + 2 * driven.isdisjoint(j.unknown for j in jets_in(r).values())
                        for r in rules
                    ]
                )
        return (slots[slot] for slot in linear_sum_assignment(np.array(costs).T)[1])

    def _stencils(self, nearest: NDArray[np.int_], positions: Array) -> tuple[NDArray[np.int_], Array]:
        """The nodes round each position within its stretch, and their weights for each order of derivative."""
        start = nearest - nearest % self._size
        columns = np.clip(nearest - WIDTH // 2, start, start + self._size - WIDTH)[:, None] + np.arange(WIDTH)
        offsets = self.nodes[columns] - positions[:, None]
        reach = np.ptp(offsets, axis=1, keepdims=True) / 2
        taylor = np.linalg.inv((offsets / reach)[..., None] ** np.arange(WIDTH))
        weights = np.array([taylor[:, order] * math.factorial(order) / reach**order for order in range(5)])
        # Rounding must not give a constant a slope.
        weights[1:, :, WIDTH // 2] -= weights[1:].sum(axis=2)
        return columns, weights

    def _matrix(self, columns: NDArray[np.int_], weights: Array) -> sparse.csr_array:
        starts = WIDTH * np.arange(len(columns) + 1)
        return sparse.csr_array((weights.ravel(), columns.ravel(), starts), (len(columns), len(self.nodes)))


def _spacing(cells: int) -> Array:
    """Even but for the last few nodes, which crowd towards the ends to keep one-sided stencils stable."""
    bend = 1 / np.cosh(12 / cells)
    unit = np.arcsin(-bend * np.cos(np.linspace(0, np.pi, cells + 1))) / np.arcsin(bend)
    return np.clip((1 + unit) / 2, INSET, 1 - INSET)
