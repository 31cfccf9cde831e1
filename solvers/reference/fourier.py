"""Fourier collocation on a periodic axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from solvers.problem.problem import Array, Problem
from solvers.reference.effort import Effort, Unsolved
from solvers.reference.grid import Slope, Solver
from solvers.reference.residuals import crossings


class Fourier:
    def __init__(self, problem: Problem, cells: int, effort: Effort) -> None:
        (index,) = problem.space
        if crossings(problem, index) or any(index in condition.place.fixed for condition in problem.conditions):
            raise Unsolved("a switch or a condition on a periodic axis")
        axis = problem.axes[index]
        self.nodes = self.middles = np.linspace(axis.low, axis.high, cells, endpoint=False)
        self.expressions = [equation.residual for equation in problem.equations]
        self._waves = 2 * np.pi * fft.fftfreq(cells, (axis.high - axis.low) / cells)
        self._effort = effort

    def derivative(self, values: Array, order: int) -> Array:
        self._effort.spend(25 + values.size / 80)
        spectrum = fft.rfft(values, axis=0)
        return fft.irfft(spectrum * self._factors(order)[: len(spectrum), None], axis=0)

    def interpolate(self, values: Array, positions: Array) -> Array:
        spectrum = fft.rfft(values, axis=0, norm="forward")
        spectrum[1:-1] *= 2
        return np.array(
            [
                (np.exp(1j * np.abs(self._waves[: len(spectrum)]) * (x - self.nodes[0])) @ spectrum).real
                for x in positions
            ]
        )

    def assemble(self, residuals: Array) -> Array:
        return residuals

    def solver(self, slopes: Sequence[Slope]) -> Solver:
        """With each coefficient frozen at the middle of its range, the modes come apart."""
        count = len(self.expressions)
        self._effort.spend(100 + len(self.nodes) * count**2 / 5)
        matrix = np.zeros((len(self.nodes), count, count), dtype=complex)
        for slope in slopes:
            middle = (slope.values.max() + slope.values.min()) / 2
            matrix[:, slope.expression, slope.unknown] += middle * self._factors(slope.order)
        try:
            inverse = np.linalg.inv(matrix)
        except np.linalg.LinAlgError:
            raise Unsolved("a mode is left free") from None

        def solve(right: NDArray[Any]) -> NDArray[Any]:
            self._effort.spend(25 + right.size / 40)
            return fft.ifft(np.einsum("kue,ek->uk", inverse, fft.fft(right)))

        return solve

    def _factors(self, order: int) -> NDArray[np.complex128]:
        factors = 1j**order * self._waves**order + 0j
        factors[len(factors) // 2] *= 1 - order % 2  # The shortest wave has no odd derivative on the grid.
        return factors
