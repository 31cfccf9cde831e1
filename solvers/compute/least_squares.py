"""Damped linear least squares: what an optimiser or the verdict asks of a Jacobian, and the dense way to answer."""

from collections.abc import Callable
from typing import Protocol

import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.linalg import cholesky, lower_gram


class LeastSquares(Protocol):
    """Minimises |J step + residuals|² + λ |step|² for one Jacobian J, and counts its own work.

    Each argument is one vector, [n], or several as columns, [n, k]; the answer has the same form and dtype.
    """

    def factorise(self, damping: float) -> bool | Tensor:
        """Set λ to `damping` times the trace of JᵀJ. False where rounding defeats it; more damping may then do."""

    def step(self, residuals: Tensor) -> Tensor:
        """The minimiser, -(JᵀJ + λ)⁻¹ Jᵀ residuals."""

    def solve(self, right: Tensor) -> Tensor:
        """(JᵀJ + λ)⁻¹ right"""

    def apply(self, step: Tensor) -> Tensor:
        """J step"""


Solver = Callable[[Tensor, work.Meter], LeastSquares]
"""From a Jacobian, [weights, rows], and the meter to count on."""


class DenseLeastSquares:
    """By Cholesky on the smaller of JᵀJ and JJᵀ."""

    def __init__(self, jacobian: Tensor, meter: work.Meter) -> None:
        """`jacobian` is [weights, rows]."""
        self.jacobian, self._meter = jacobian, meter
        self._dual = jacobian.shape[1] < jacobian.shape[0]
        self._gram = lower_gram(jacobian.T.contiguous() if self._dual else jacobian)
        self._diagonal = self._gram.diagonal().clone()
        meter.add(work.gram_cost(len(jacobian), jacobian.shape[1], jacobian.dtype))

    def factorise(self, damping: float) -> bool | Tensor:
        self._meter.add(work.cholesky_cost(len(self._gram), self._gram.dtype))
        self._shift = damping * self._diagonal.sum()
        self._gram.diagonal().copy_(self._diagonal + self._shift)
        self._factor, failed = cholesky(self._gram)
        return ~failed

    def step(self, residuals: Tensor) -> Tensor:
        jacobian, columns = self.jacobian, self._columns(residuals)
        self._meter.add(work.stream_cost(1.5 * jacobian.numel(), jacobian.dtype) + work.host_cost(0, 40))
        return -_like(jacobian @ self._inverse(columns) if self._dual else self._inverse(jacobian @ columns), residuals)

    def solve(self, right: Tensor) -> Tensor:
        columns = self._columns(right)
        if not self._dual:
            return _like(self._inverse(columns), right)
        return _like((columns - self.jacobian @ self._inverse(self.jacobian.T @ columns)) / self._shift, right)

    def apply(self, step: Tensor) -> Tensor:
        return (step.to(self.jacobian.dtype).t() @ self.jacobian).t().to(step.dtype)

    def _columns(self, vectors: Tensor) -> Tensor:
        return vectors.to(self.jacobian.dtype).reshape(len(vectors), -1)

    def _inverse(self, columns: Tensor) -> Tensor:
        half = torch.linalg.solve_triangular(self._factor, columns, upper=False)
        return torch.linalg.solve_triangular(self._factor.T, half, upper=True)


def _like(columns: Tensor, given: Tensor) -> Tensor:
    return columns.to(given.dtype).reshape(-1, *given.shape[1:])
