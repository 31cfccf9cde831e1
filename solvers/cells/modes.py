"""What the linearised equations of a steady problem say of its resonances, its stability and its balance."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product

import numpy as np
import torch
from torch import Tensor

from solvers.cells.system.condensed import Condensed
from solvers.cells.system.newton import BALANCE
from solvers.cells.system.window import Residuals
from solvers.compute.arnoldi import slowest
from solvers.problem.geometry.domain import spread
from solvers.problem.problem import Array

_TOLERANCE, _AGREEMENT, _STAYS, _AMPLIFIED = 1e-4, 0.3, 0.02, 20.0
_SETTLED = 1e-9
"""For answers that are compared: a slender body's soft modes come in only after many small moves."""
_LIMITED_BY_ROUNDING = 1e10
"""An amplification at which both sizes are as exact as they can be, and may agree by chance."""
_UNMET, _EXPLAINED = 1e-4, 0.8
_ROUNDING = 2e-6
"""Of numbers as people type them."""


def nudge(solver: Condensed, rng: np.random.Generator) -> Tensor:
    """Random levels and slopes in every part, a tenth of the fields' scales."""
    window, scales = solver.linear.window, solver.linear.scales
    weights = np.zeros((len(window.mesh.parts), len(scales), len(window.basis)))
    lowest = weights[..., : 1 + window.basis.axes]
    lowest += rng.uniform(0, 0.2, lowest.shape) * scales[:, None]
    return window.basis.tensor(weights)


def forced(solver: Condensed, forcing: Tensor, like: Residuals, tolerance: float = _TOLERANCE) -> Tensor:
    """The weights that answer sources, [parts, equations, points], under homogeneous conditions."""
    return solver.step([-forcing, *map(torch.zeros_like, like[1:])], tolerance)


@dataclass(frozen=True)
class Examination:
    solver: Condensed
    smaller: Condensed
    like: Residuals

    def is_free(self, rng: np.random.Generator) -> bool:
        """Whether a nudge of the fields can stay, since no equation or condition notices it."""
        linear, change = self.smaller.linear, nudge(self.smaller, rng)
        left = change + self.smaller.step(linear.moved([*map(torch.zeros_like, self.like)], change), 1e-8)
        return bool(linear.size(left) > _STAYS * linear.size(change))

    def resonates(self, pinned: bool, scales: Array) -> bool:
        """At a resonance only the networks' error limits the answer to a source: it is huge, and two sizes disagree."""
        linear, window = self.solver.linear, self.solver.linear.window
        basis, domain, orders = window.basis, window.mesh.outlines.domain, np.array(window.laws.orders)
        waves = 1 + 4 * spread(len(orders), basis.axes)
        shapes = np.sin((window.interior.points - domain.low) / domain.length @ waves.T + 1).transpose(0, 2, 1)
        sizes = linear.interior.strengths(domain.length) * basis.tensor(orders == orders.max())
        source = basis.tensor(shapes) * sizes[..., None]
        if pinned:  # Such a problem answers only sources that balance.
            source = source - sum(each * part for each, part in zip(*self._unbalanced(source), strict=True))
        own, other = (forced(each, source, self.like, _SETTLED) for each in (self.solver, self.smaller))
        measure = basis.tensor(window.laws.continuous / scales**2)
        size, gap = ((window.shares @ each.square().sum(2) @ measure).sqrt() for each in (own, own - other))
        return bool(size > _LIMITED_BY_ROUNDING or (size > _AMPLIFIED and gap > _AGREEMENT * size))

    def is_stable(self, rng: np.random.Generator) -> bool | None:
        """Whether no disturbance would grow if each field diffused by its own equation. None if that has no meaning."""
        window, masses = self.solver.linear.window, self.solver.linear.interior.diffusions()
        if not masses or len({unknown for unknown, _ in masses.values()}) < len(masses):
            return None
        basis, unknowns = window.basis, [unknown for unknown, _ in masses.values()]
        measure = basis.tensor(np.sqrt(window.volumes)[:, None] / self.solver.linear.scales[unknowns, None])

        def answer(solver: Condensed, shape: Tensor) -> Tensor:
            forcing = torch.zeros_like(self.like[0])
            values = (shape.view(measure.shape) / measure).nan_to_num(posinf=0, neginf=0)
            for (equation, (_, coefficient)), own in zip(masses.items(), values.unbind(1), strict=True):
                forcing[:, equation] = coefficient * own
            return (forced(solver, forcing, self.like)[:, unknowns] @ basis.values * measure).flatten()

        mode = slowest(
            partial(answer, self.solver), (basis.tensor(rng.standard_normal(measure.shape)) * measure).flatten()
        )
        if mode is None:
            return None
        # A mode of the problem, and not of the cells, is one of the smaller networks too.
        return not (mode.grows and (answer(self.smaller, mode.shape) / mode.time - mode.shape).norm() < _AGREEMENT)

    def imbalance(self) -> float:
        """How large a source, beside the equations' terms, no solution can take up; 0 if the misses show none.

        Where the conditions are too many, what the best answer leaves of any source is the same few patterns. If the
        solution's own misses are such a pattern, they come from the statement and no finer cells would remove them.
        """
        own, (_, directions, mixes) = self._rows(self.like), self._patterns
        along = own @ directions
        size = float(np.linalg.norm(along @ mixes))
        return size if along @ along > _EXPLAINED * own @ own and size > _ROUNDING else 0.0

    def _unbalanced(self, source: Tensor) -> tuple[list[Tensor], list[float]]:
        """The plain sources, and how much of each leaves the same misses as this one."""
        sources, directions, mixes = self._patterns
        return sources, (self._left_of(source) @ directions @ mixes).tolist()

    @cached_property
    def _patterns(self) -> tuple[list[Tensor], Array, Array]:
        """Plain sources, orthonormal columns for the misses that they leave, and the mix of them that leaves each."""
        sources = list(self._sources())
        directions, sizes, mixes = np.linalg.svd(np.transpose(list(map(self._left_of, sources))), full_matrices=False)
        whole = np.linalg.norm(self._rows([sources[0], *map(torch.zeros_like, self.like[1:])]))
        unmet = sizes > _UNMET * max(whole, sizes[0])
        return sources, directions[:, unmet], mixes[unmet] / sizes[unmet, None]

    def _left_of(self, source: Tensor) -> Array:
        residuals = [-source, *map(torch.zeros_like, self.like[1:])]
        return self._rows(self.solver.linear.moved(residuals, forced(self.solver, source, self.like)))

    def _sources(self) -> Iterator[Tensor]:
        """Even ones in each equation, and for several fields also those that turn a body."""
        linear, window = self.solver.linear, self.solver.linear.window
        domain, sizes = window.mesh.outlines.domain, linear.interior.strengths(window.mesh.outlines.domain.length)
        unit = window.basis.tensor(2 * (window.interior.points - domain.low) / domain.length - 1)
        shapes = [torch.ones_like(unit[..., 0]), *(unit[..., axis] for axis in domain.space if sizes.shape[1] > 1)]
        for equation, shape in product(range(sizes.shape[1]), shapes):
            source = torch.zeros_like(self.like[0])
            source[:, equation] = shape * sizes[:, equation, None]
            yield source

    def _rows(self, residuals: Residuals) -> Array:
        """Weighted as the solver weighs them."""
        linear, basis = self.solver.linear, self.solver.linear.window.basis
        inside = residuals[0] @ basis.projection * linear.interior.gains[..., None]
        faces = (each.rows(own[:, :, None], BALANCE) for each, own in zip(linear.faces, residuals[1:], strict=True))
        return torch.cat([each.flatten() for each in (inside, *faces)]).cpu().numpy()
