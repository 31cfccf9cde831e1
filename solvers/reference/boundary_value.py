"""Boundary value problems in one variable, by scipy's adaptive fourth-order difference scheme."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import sympy
from scipy.integrate import solve_bvp
from scipy.interpolate import CubicHermiteSpline

from solvers.problem.algebra.symbols import jet_symbol, jets_in
from solvers.problem.operator import Operator
from solvers.problem.problem import Array, Problem
from solvers.reference.effort import Effort, Unsolved
from solvers.reference.ordinary import FirstOrder, sizes
from solvers.reference.residuals import INSET, Residuals, Values, crossings, resolution, setting


def solutions(problem: Problem, positions: Array, effort: Effort) -> Iterator[Array]:
    """The fields at the positions, each time more exactly."""
    segments = _Segments(problem, effort)
    mesh = np.linspace(0, 1, 2 * resolution(problem, 0) + 1)
    found: list[tuple[Array, Array]] = []
    for level in (None, 0, 1, 1000):
        # The last is for temperatures: radiation has no slope near zero.
        if level != 1000 or not found:
            with suppress(Unsolved):
                found.append(segments.solve(mesh, segments.guess(mesh, level), 1e-3))
    if not found:
        raise Unsolved("no guess leads to a solution")
    fields = [segments.fields(positions, *solution) for solution in found]
    if np.any(np.ptp(fields, axis=0) > 0.05 * np.abs(fields).max(axis=(0, 1)) + 1e-8):
        raise Unsolved("there are several solutions")
    mesh, state = found[0]
    while True:
        # Halving every cell makes sure that two answers which agree are not one and the same.
        finer = np.sort(np.concatenate([mesh, (mesh[1:] + mesh[:-1]) / 2]))
        mesh, state = segments.solve(finer, np.array([np.interp(finer, mesh, row) for row in state]), 1e-4)
        yield segments.fields(positions, mesh, state)


class _Segments:
    """The axis, cut at switches and inner conditions. Each part is mapped to [0, 1], and their states are stacked."""

    def __init__(self, problem: Problem, effort: Effort) -> None:
        self.problem, self.effort, self.system = problem, effort, FirstOrder(problem, effort)
        (axis,) = problem.axes
        joints = {condition.place.fixed[0]: tuple(self.system.state) for condition in problem.conditions}
        joints = {at: state for at, state in (joints | crossings(problem, 0)).items() if axis.low < at < axis.high}
        self.ends = np.array([axis.low, *sorted(joints), axis.high])
        self.settings = [setting(problem, {0: middle}) for middle in (self.ends[1:] + self.ends[:-1]) / 2]
        self.count = len(self.settings)

        # A rule is an expression summed, with signs, over ends. Segment s has the ends 2s and 2s + 1.
        def end_at(position: float) -> int:
            return min(2 * int(np.argmin(np.abs(self.ends - position))), 2 * self.count - 1)

        self.rules = [(condition.residual, {end_at(condition.place.fixed[0]): 1}) for condition in problem.conditions]
        self.rules += [
            (kept, {end_at(at): 1, end_at(at) - 1: -1}) for at, all_kept in joints.items() for kept in all_kept
        ]
        if axis.periodic:
            if problem.switches:
                raise Unsolved("a switch on a periodic axis")
            self.rules += [(symbol, {0: 1, end_at(axis.high): -1}) for symbol in self.system.state]
        self.rules += [(slope, {end_at(at): 1}) for slope, at in self._regularity()]
        if len(self.rules) != self.count * len(self.system.state):
            raise Unsolved("the conditions do not match the order")
        self.residuals = Residuals((expression for expression, _ in self.rules), effort)

    def _regularity(self) -> Iterator[tuple[sympy.Expr, float]]:
        """At a singular end with no condition, a level start keeps the singular solution out."""
        operator, (axis,) = Operator(self.problem), self.problem.axes
        for end in (axis.low, axis.high):
            stated = any(condition.place.fixed[0] == end for condition in self.problem.conditions)
            if not stated and operator.degenerates(operator.entries, 0, end):
                slopes = (jet_symbol(unknown, (1,)) for unknown in range(len(self.problem.unknowns)))
                yield from ((slope, end) for slope in slopes if slope in self.system.state)

    def guess(self, mesh: Array, level: float | None) -> Array:
        """Constant fields: at a level, or else at the mean of the values that conditions give outright."""
        state = np.zeros((len(self.system.state), len(mesh)))
        for row, symbol in zip(state, self.system.state, strict=True):
            direct = [c.residual for c in self.problem.conditions if c.residual.free_symbols == {symbol}]
            stated = [float(-r.subs(symbol, 0) / r.diff(symbol)) for r in direct if r.diff(symbol).is_Number]
            if jets_in(symbol)[symbol].orders == (0,):
                row[:] = np.mean(stated or 0) if level is None else level
        return np.tile(state, (self.count, 1))

    def solve(self, mesh: Array, guess: Array, tolerance: float) -> tuple[Array, Array]:
        """scipy's tolerances are absolute, so states are scaled by the guess and the rules by their slopes."""
        scale = sizes(guess)[:, None]

        def rules(left: Array, right: Array) -> Array:
            both = np.column_stack([left, right]) * scale
            at_ends = np.hstack(
                [self.residuals(self.system.values(*part), (2,)) for part in self._parts(np.array([0.0, 1.0]), both)]
            )
            return np.array(
                [
                    sum(sign * at_ends[row, end] for end, sign in ends.items())
                    for row, (_, ends) in enumerate(self.rules)
                ]
            )

        def rates(unit: Array, state: Array) -> Array:
            self.effort.spend(50 + state.size)
            parts = zip(np.diff(self.ends), self._parts(unit, state * scale), strict=True)
            return np.vstack([length * self.system.rates(*part) for length, part in parts]) / scale

        ends = (guess / scale)[:, [0, -1]].T
        weights = np.abs([rules(*(ends + 1e-3 * unit)) - rules(*ends) for unit in np.eye(len(guess))]).max(axis=0) * 1e3
        weights = np.where(weights > 0, weights, 1)
        found = solve_bvp(
            rates,
            lambda a, b: rules(a, b) / weights,
            mesh,
            guess / scale,
            tol=tolerance,
            bc_tol=1e-9,
            max_nodes=100_000,
        )
        if not found.success:
            raise Unsolved(found.message)
        return found.x, found.y * scale

    def fields(self, positions: Array, mesh: Array, state: Array) -> Array:
        fields = np.empty((len(positions), len(self.problem.unknowns)))
        for switches, along, part in self._parts(mesh, state):
            spline = CubicHermiteSpline(along, part, self.system.rates(switches, along, part), axis=1)
            slack = 1e-9 * (along[-1] - along[0])
            if (here := (positions >= along[0] - slack) & (positions <= along[-1] + slack)).any():
                inside = np.clip(positions[here], along[0], along[-1])
                fields[here] = self.system.fields(switches, inside, spline(inside))
        return fields

    def _parts(self, unit: Array, state: Array) -> Iterator[tuple[Values, Array, Array]]:
        inset = INSET + unit * (1 - 2 * INSET)
        for index, part in enumerate(np.split(state, self.count)):
            yield self.settings[index], self.ends[index] + inset * (self.ends[index + 1] - self.ends[index]), part
