"""The eigenvalues nearest to a shift, by block Krylov iteration on the shifted inverse."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from solvers.cells.modes import nudge
from solvers.cells.system.condensed import Condensed, Unsolvable
from solvers.compute import work
from solvers.problem.problem import Array

_DEPENDENT, _INFINITE = 1e-9, 1e-11
_FEWEST_KEPT = 24


@dataclass(frozen=True)
class Pairs:
    """Nearest first. The two vectors of a complex pair are its real and its imaginary part."""

    values: np.ndarray
    vectors: Tensor
    """[pairs, parts, unknowns, units]"""
    residuals: Array
    """As shares of the vectors, times how sensitive each pair is where the problem is not symmetric."""


class ShiftedInverse:
    def __init__(
        self, solver: Condensed, shift: float, scale: float, moving: Sequence[int], check_budget: Callable[[], None]
    ) -> None:
        """`solver` has factorised A + shift B. `scale` is a typical eigenvalue. Only `moving` fields have a norm."""
        window, scales = solver.linear.window, solver.linear.scales
        self.solver, self.shift, self._check, self._window = solver, shift, check_budget, window
        # So far off that the rounding of A is lost beside B.
        self._far = 1e30 * max(scale, abs(shift))
        counted = np.isin(np.arange(len(scales)), moving) / scales**2
        self._measure = window.basis.tensor(window.volumes[:, None] / window.volumes.sum() * counted[:, None])

    def __call__(self, weights: Tensor, tolerance: float) -> Tensor:
        """A mode comes back divided by its eigenvalue's distance from the shift."""
        self._check()
        sources = [each / self._far for each in self._window.residuals(weights, None, [self._far])]
        image = self.solver.step(sources, tolerance)
        # Fourth derivatives on small cells lose many digits in the factor, which a second step wins back.
        if max(self._window.laws.orders) > 2:
            image += self.solver.step(self.solver.linear.moved(sources, image), 1e-3)
        if not image.sum().isfinite():
            raise Unsolvable
        return image

    def dual(self, weights: Tensor) -> Tensor:
        """What other weights are multiplied by, to give the mean product of the two functions."""
        values = self._window.basis.values
        return (weights @ values * self._measure) @ values.T

    def random(self, count: int, rng: np.random.Generator) -> list[Tensor]:
        """Functions that meet the conditions, and hold some of every mode."""
        rough = (nudge(self.solver, rng) for _ in range(count))
        return [self(each * each.new_tensor(rng.standard_normal(each.shape)), 1e-6) for each in rough]


class Subspace:
    """An orthonormal basis with its images. As many directions grow at once as are wanted, so twins are found too."""

    def __init__(self, inverse: ShiftedInverse, starts: Iterable[Tensor], tolerance: float) -> None:
        self._inverse, self._tolerance = inverse, tolerance
        self._basis: list[Tensor] = []
        self._duals: list[Tensor] = []
        self._images: list[Tensor] = []
        for start in starts:
            self._add(start)
        if not self._basis:
            raise Unsolvable

    def nearest(self, goals: Array, rounds: int) -> Pairs:
        """As many pairs as there are goals for their residuals, or all that there are."""
        while True:
            basis, duals, images = (torch.stack(each).flatten(1) for each in (self._basis, self._duals, self._images))
            self._inverse.solver.linear.window.meter.add(
                work.batched_cost(6 * basis.numel() * len(basis), 6 * basis.numel(), 60)
            )
            projected = duals @ images.T
            inverses, found = np.linalg.eig(projected.cpu().numpy())
            order = np.argsort(-np.abs(inverses), kind="stable")
            order = order[np.abs(inverses[order]) > _INFINITE * np.abs(inverses).max()]
            inverses, real = inverses[order], np.where(inverses.imag < 0, found.imag, found.real)[:, order]
            unit, count = real / np.linalg.norm(real, axis=0), min(len(goals), len(order))
            sensitivity, mixes = np.linalg.norm(np.linalg.pinv(unit)[:count], axis=1), basis.new_tensor(unit)
            vectors, shape = mixes[:, :count].T @ images, self._basis[0].shape
            left = (vectors - (projected @ mixes[:, :count]).T @ basis).unflatten(1, shape)
            residuals = sensitivity * [self._norm(each) for each in left] / np.abs(inverses[:count])
            if rounds and len(basis) > 2 * (kept := max(_FEWEST_KEPT, 2 * count)):
                turn = torch.linalg.qr(mixes[:, :kept])[0].T
                self._basis, self._duals, self._images = (
                    list((turn @ each).unflatten(1, shape)) for each in (basis, duals, images)
                )
            unsettled = np.flatnonzero(residuals > goals[:count]) if rounds else ()
            if not sum(self._add(left[index]) for index in unsettled):
                vectors = torch.stack([each / self._norm(each) for each in vectors.unflatten(1, shape)])
                return Pairs(self._inverse.shift + 1 / inverses[:count], vectors, residuals)
            rounds -= 1

    def _norm(self, weights: Tensor) -> float:
        return float((self._inverse.dual(weights) * weights).sum().abs().sqrt())

    def _add(self, direction: Tensor) -> bool:
        before = self._norm(direction)
        for _ in range(2):
            for vector, dual in zip(self._basis, self._duals, strict=True):
                direction = direction - (dual * direction).sum() * vector
        meter = self._inverse.solver.linear.window.meter
        meter.add(work.batched_cost(0, 8 * len(self._basis) * direction.numel(), 20 + 8 * len(self._basis)))
        if not (size := self._norm(direction)) > _DEPENDENT * before:
            return False
        self._images.append(self._inverse(direction / size, self._tolerance))
        self._basis.append(direction / size)
        self._duals.append(self._inverse.dual(direction / size))
        return True
