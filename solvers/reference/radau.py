"""Steps in time by three-stage Radau IIA, of order five, on equations that need not be solved for any derivative."""

import numpy as np

from solvers.problem.algebra.symbols import Jet, axis_symbol, jet_symbol, jets_in
from solvers.problem.problem import Array, Problem
from solvers.reference.effort import Diverged, Effort, Unsolved
from solvers.reference.grid import Grid, Slope, Solver
from solvers.reference.residuals import INSET, Residuals, Values, setting

_STAGES = np.array([4 - 6**0.5, 4 + 6**0.5, 10]) / 10
_POWERS = np.arange(1, 4)
# The slopes, at the stages, of the cubic that is zero at the start and has given values at the stages.
_SLOPES = (_POWERS * _STAGES[:, None] ** (_POWERS - 1)) @ np.linalg.inv(_STAGES[:, None] ** _POWERS)
_SHIFTS, _MODES = np.linalg.eig(_SLOPES)
_REAL, _COMPLEX = np.argmin(np.abs(_SHIFTS.imag)), np.argmax(_SHIFTS.imag)
_TO_MODES = np.linalg.inv(_MODES)
_TOLERANCE = 1e-11


class Stepper:
    """The state is [time derivative, unknown, node], from the values up to the highest derivative."""

    def __init__(self, problem: Problem, grid: Grid, effort: Effort) -> None:
        self._problem, self._grid, self._effort = problem, grid, effort
        (self._space,) = problem.space
        self._time = 1 - self._space
        self._residuals = Residuals(grid.expressions, effort)
        self._order = max(jet.orders[self._time] for jet in self._residuals.jets.values())
        if not self._order:
            raise Unsolved("nothing has a derivative in time")
        self._solvers: tuple[float, Solver, Solver] | None = None

    def start(self, time: float) -> Array:
        """The state that the conditions at the first time give. An unknown without a derivative in time is guessed."""
        problem, grid = self._problem, self._grid
        lower = {
            jet_symbol(jet.unknown, tuple(level * (axis == self._time) for axis in (0, 1))): (level, jet.unknown)
            for jet in jets_in(*(equation.residual for equation in problem.equations)).values()
            for level in range(jet.orders[self._time])
        }
        stated = [c.residual for c in problem.conditions if self._time in c.place.fixed and c.residual.has(*lower)]
        conditions = Residuals(stated, self._effort, list(lower))
        orders = [jet.orders[self._time] for jet in conditions.jets.values()]
        if len(stated) != len(lower) or max(orders) >= self._order:
            raise Unsolved("the conditions do not give the state")
        state = np.zeros((self._order + 1, len(problem.unknowns), len(grid.nodes)))
        fixed = setting(problem, {self._space: grid.middles, self._time: time})
        fixed |= {axis_symbol(self._space): grid.nodes, axis_symbol(self._time): np.full(len(grid.nodes), time)}
        for _ in range(self._order + len(problem.unknowns)):  # One condition may use the slope of another's result.
            known = {symbol: self._jet(state[..., None], jet)[:, 0] for symbol, jet in conditions.jets.items()}
            state[tuple(np.transpose(list(lower.values())))] = conditions.solve(fixed | known, len(grid.nodes))
        return state

    def advance(self, state: Array, times: Array) -> Array:
        """The state at the last of even times with no switch between them."""
        switches = setting(self._problem, {self._space: self._grid.middles[:, None], self._time: times.mean()})
        for time in times[:-1]:
            state = self._step(switches, state, time, times[1] - times[0])
        return state

    def _step(self, switches: Values, state: Array, time: float, step: float, halvings: int = 0) -> Array:
        times = time + step * _STAGES * (1 - 1e3 * INSET)
        fixed = switches | {axis_symbol(self._space): self._grid.nodes[:, None], axis_symbol(self._time): times}
        if self._solvers is not None and abs(self._solvers[0] / step - 1) > 1e-6:
            self._solvers = None
        for _ in range(1 + (self._solvers is not None)):
            if (result := self._newton(fixed, state, step)) is not None:
                return result
            self._solvers = None
        if halvings == 6:
            raise Diverged
        halfway = self._step(switches, state, time, step / 2, halvings + 1)
        return self._step(switches, halfway, time + step / 2, step / 2, halvings + 1)

    def _newton(self, fixed: Values, state: Array, step: float) -> Array | None:
        """Simplified Newton: the factors are kept from step to step until convergence slows."""
        stages = state[0, ..., None] + step * _STAGES * state[1, ..., None]
        change = np.inf
        for iteration in range(20):
            self._effort.spend(60 + stages.size / 50)
            levels = self._levels(state, stages, step)
            values = fixed | {symbol: self._jet(levels, jet) for symbol, jet in self._residuals.jets.items()}
            residual = self._grid.assemble(self._residuals(values, stages.shape[1:]))
            _, real, paired = self._solvers = self._solvers or self._factorise(values, step)
            correction = real(residual @ _TO_MODES[_REAL].real).real[..., None] * _MODES[:, _REAL].real
            correction += 2 * (paired(residual @ _TO_MODES[_COMPLEX])[..., None] * _MODES[:, _COMPLEX]).real
            stages = stages - correction
            size = np.abs(stages).max(axis=(1, 2))
            before, change = change, np.max(np.abs(correction).max(axis=(1, 2)) / (size + 1e-14 * size.max() + 1e-300))
            rate = change / before if iteration else 1.0
            if change * min(2 * rate, 1) < _TOLERANCE or (iteration and rate > 0.8 and change < 1e-8):
                if iteration > 4:
                    self._solvers = None
                return self._levels(state, stages, step)[..., -1]
            if not np.isfinite(change) or (iteration > 1 and rate > 1):
                break
        return None

    def _levels(self, state: Array, stages: Array, step: float) -> Array:
        levels = [stages]
        for start in state[:-1]:
            levels.append((levels[-1] - start[..., None]) @ (_SLOPES.T / step))
        return np.array(levels)

    def _jet(self, levels: Array, jet: Jet) -> Array:
        values, order = levels[jet.orders[self._time], jet.unknown], jet.orders[self._space]
        return self._grid.derivative(values, order) if order else values

    def _factorise(self, values: Values, step: float) -> tuple[float, Solver, Solver]:
        shape = (len(self._grid.nodes), len(_STAGES))
        slopes = [
            (row, self._residuals.jets[symbol], np.broadcast_to(slope, shape)[:, 1])
            for (row, symbol), slope in zip(self._residuals.entries, self._residuals.slopes(values), strict=True)
        ]

        def solver(shift: complex) -> Solver:
            return self._grid.solver(
                [Slope(row, u, orders[self._space], v * shift ** orders[self._time]) for row, (u, orders), v in slopes]
            )

        return step, solver(_SHIFTS[_REAL].real / step), solver(_SHIFTS[_COMPLEX] / step)
