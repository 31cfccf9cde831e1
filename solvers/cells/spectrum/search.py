"""Finding the end of the spectrum, so that the eigenvalues nearest to the shift are the lowest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from solvers.cells.outcome import DEGREES_LOWER, LOOSER_BALANCE
from solvers.cells.spectrum.krylov import Pairs, ShiftedInverse, Subspace
from solvers.cells.system.condensed import Condensed
from solvers.cells.system.newton import BALANCE
from solvers.cells.system.window import Linearisation, Window
from solvers.problem.pencil import Pencil
from solvers.problem.problem import Array

_SPARES, _SPARES_RESIDUAL = 2, 1e-2
"""Modes beyond the wanted ones, found roughly. They show the gap, and any that finer cells would move below them."""
_ROUNDS, _MOST_SHIFTS, _PROBE_ROUNDS = 10, 12, 9
_MARGIN, _NEAREST, _DECADE = 0.2, 0.03, 10.0
_SHORT_WAVES, _ZERO, _FAINTEST = 1e5, 1e-9, 1e-3


@dataclass(frozen=True)
class Found:
    inverse: ShiftedInverse
    pairs: Pairs
    """The lowest first, with the spares."""
    wanted: list[int]
    check: Pairs
    """The same by smaller networks."""


class Search:
    def __init__(self, pencil: Pencil, count: int, check_budget: Callable[[], None], rng: np.random.Generator) -> None:
        problem = pencil.problem
        self._pencil, self._wanted, self._check, self._rng = pencil, count, check_budget, rng
        self._count, longest = count, np.pi / max(high - low for low, high in problem.box)
        long, shorter, short = (pencil.of_waves(factor * longest) for factor in (1, 2, _SHORT_WAVES))
        signs = np.sign(short.real) * (np.abs(short.imag) < np.abs(short.real))
        self.direction = int(signs[0]) if len(signs) and (signs == signs[0]).all() else 0
        """Which way the spectrum runs on for ever. With 0 it has no one end, and the smallest in size come first."""
        rises = np.abs(np.sort(shorter) - np.sort(long)) if len(long) == len(shorter) else np.zeros(0)
        self.scale = float(np.median(rises)) / 3 if rises.any() else pencil.typical(longest)
        self._shift = -(self.direction * _MARGIN or 1e-3) * self.scale
        self._positive = problem.inferred[0].positive and self.direction >= 0
        self.scales = np.ones(len(problem.unknowns))

    def prepare(self, window: Window) -> None:
        """Learn the fields' sizes from their answer to a random source, and move the shift below every eigenvalue."""
        for _ in range(2 if len(self.scales) > 1 else 0):
            inverse = self._inverse(window, self._shift)
            sizes = self._sizes(window, [inverse(inverse.random(1, self._rng)[0], 1e-6)])
            self.scales = np.where(sizes > 0, sizes / sizes.max(), 1.0)
        self._least = _FAINTEST * self.scales
        if not self.direction:
            return
        # An eigenvalue far below a shift hides among the highest ones, so every decade that the cells resolve is tried.
        finest = self._pencil.of_waves(window.basis.degree / 2 / window.mesh.parts.half.min())
        depth, deepest = self.scale, np.abs(finest).max(initial=0)
        while depth < _DECADE * deepest:
            inverse = self._inverse(window, -self.direction * depth)
            pairs = Subspace(inverse, inverse.random(1, self._rng), 1e-5).nearest(np.full(2, 1e-2), _PROBE_ROUNDS)
            below = -self.direction * pairs.values.real[pairs.residuals < 0.1]
            if below.max(initial=0) > _MARGIN * depth:
                self._shift = -self.direction * max((1 + _MARGIN) * below.max(), -self.direction * self._shift)
            depth *= _DECADE

    def lowest(self, window: Window, starts: Sequence[Tensor], tolerance: float) -> Found:
        """From the modes of coarser cells, if there are any."""
        for _ in range(_MOST_SHIFTS):
            inverse = self._inverse(window, self._shift)
            goals = np.r_[np.full(self._count, tolerance), np.full(_SPARES, _SPARES_RESIDUAL)]
            fresh = inverse.random(max(1, len(goals) - len(starts)), self._rng)
            pairs = self._ordered(Subspace(inverse, [*starts, *fresh], tolerance / 30).nearest(goals, _ROUNDS))
            starts, wanted = list(pairs.vectors), self._chosen(pairs)
            below_all = not self.direction or self.direction * (pairs.values[0].real - self._shift) > 0
            self._move_shift(pairs)
            if len(wanted) < self._wanted and len(starts) == len(goals):
                self._count += self._wanted - len(wanted)
            elif below_all and (pairs.residuals[wanted] <= 3 * tolerance).all():
                break
        smaller = Condensed(inverse.solver.linear, window.basis.degree - DEGREES_LOWER, BALANCE * LOOSER_BALANCE)
        other = ShiftedInverse(smaller, inverse.shift, self.scale, self._pencil.moving, self._check)
        check = self._ordered(Subspace(other, starts, tolerance / 3).nearest(10 * goals, _ROUNDS))
        sizes = self._sizes(window, starts)
        self.scales = np.maximum(sizes / (sizes / self.scales).max(), self._least)
        return Found(inverse, pairs, wanted, check)

    def _inverse(self, window: Window, shift: float) -> ShiftedInverse:
        self._check()
        rest = window.basis.tensor(np.zeros((len(window.mesh.parts), len(self.scales), len(window.basis))))
        solver = Condensed(Linearisation(window, rest, [shift], self.scales), window.basis.degree, BALANCE)
        return ShiftedInverse(solver, shift, self.scale, self._pencil.moving, self._check)

    def _sizes(self, window: Window, vectors: Sequence[Tensor]) -> Array:
        volumes = window.basis.tensor(window.volumes / window.volumes.sum())[:, None]
        squares = [((each @ window.basis.values).square() * volumes).sum((0, 2)).cpu().numpy() for each in vectors]
        means = np.mean(squares, axis=0)
        return np.sqrt(means.reshape(-1, 2).mean(axis=1).repeat(2) if self._pencil.paired else means)

    def _ordered(self, pairs: Pairs) -> Pairs:
        keys = self.direction * pairs.values.real if self.direction else np.abs(pairs.values)
        order = np.argsort(keys, kind="stable")
        return Pairs(pairs.values[order], pairs.vectors[order.tolist()], pairs.residuals[order])

    def _chosen(self, pairs: Pairs) -> list[int]:
        values = pairs.values.real
        usable = values > _ZERO * np.abs(values - self._shift).max() if self._positive else np.isfinite(values)
        return np.flatnonzero(usable[: self._count])[: self._wanted].tolist()

    def _move_shift(self, pairs: Pairs) -> None:
        """Near the lowest eigenvalue the iteration is quickest, and too near it the others are lost in rounding."""
        values, side = pairs.values.real, self.direction or 1
        lowest = values[0] if self.direction else 0.0
        distance = _MARGIN * np.ptp(values) if self.direction else 1e-3 * np.abs(values).max()
        self._shift = lowest - side * max(distance, _NEAREST * abs(lowest - self._shift), 1e-12 * self.scale)
