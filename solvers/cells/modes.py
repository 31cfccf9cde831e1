"""What the linearised equations of a steady problem say of its resonances and its stability."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from solvers.cells.system.condensed import Condensed
from solvers.cells.system.window import Residuals
from solvers.problem.geometry.domain import spread

_TOLERANCE, _AGREEMENT, _STAYS = 1e-4, 0.3, 0.02
_STEPS, _CONVERGED, _FARTHEST = 16, 0.1, 100.0


def nudge(solver: Condensed, rng: np.random.Generator) -> Tensor:
    """Random levels and slopes in every part, a tenth of the fields' scales."""
    window, scales = solver.linear.window, solver.linear.scales
    weights = np.zeros((len(window.mesh.parts), len(scales), len(window.basis)))
    lowest = weights[..., : 1 + window.basis.axes]
    lowest += rng.uniform(0, 0.2, lowest.shape) * scales[:, None]
    return window.basis.tensor(weights)


def forced(solver: Condensed, forcing: Tensor, like: Residuals) -> Tensor:
    """The weights that answer sources, [parts, equations, points], under homogeneous conditions."""
    return solver.step([-forcing, *map(torch.zeros_like, like[1:])], _TOLERANCE)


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

    def resonates(self) -> bool:
        """At a resonance only the networks' own error limits the answer to a source, so two sizes of them disagree."""
        linear, window = self.solver.linear, self.solver.linear.window
        basis, domain, orders = window.basis, window.mesh.outlines.domain, np.array(window.laws.orders)
        waves = 1 + 4 * spread(len(orders), basis.axes)
        shapes = np.sin((window.interior.points - domain.low) / domain.length @ waves.T + 1).transpose(0, 2, 1)
        sizes = linear.interior.strengths(domain.length) * basis.tensor(orders == orders.max())
        own, other = (
            forced(each, basis.tensor(shapes) * sizes[..., None], self.like) for each in (self.solver, self.smaller)
        )
        measure = basis.tensor(window.volumes.sum(axis=1)[:, None] * window.laws.continuous / linear.scales**2)
        return bool(
            ((own - other).square().sum(2) * measure).sum() > _AGREEMENT**2 * (own.square().sum(2) * measure).sum()
        )

    def is_stable(self, rng: np.random.Generator) -> bool | None:
        """Whether no disturbance would grow if each field diffused by its own equation. None if that has no meaning."""
        window, masses = self.solver.linear.window, self.solver.linear.interior.diffusions()
        if not masses or len({unknown for unknown, _ in masses.values()}) < len(masses):
            return None
        basis, unknowns = window.basis, [unknown for unknown, _ in masses.values()]
        measure = basis.tensor(np.sqrt(window.volumes)[:, None] / self.solver.linear.scales[unknowns, None])

        def answer(values: Tensor) -> Tensor:
            forcing = torch.zeros_like(self.like[0])
            for (equation, (_, coefficient)), own in zip(masses.items(), values.unbind(1), strict=True):
                forcing[:, equation] = coefficient * own
            return forced(self.solver, forcing, self.like)[:, unknowns] @ basis.values

        # Arnoldi's iteration on the inverse finds the rates nearest to zero.
        shapes, hessenberg = [], np.zeros((_STEPS + 1, _STEPS))
        shape = answer(basis.tensor(rng.standard_normal(measure.shape)))
        for step in range(_STEPS):
            shapes.append(shape / (shape * measure).norm())
            shape, earlier = answer(shapes[-1]), torch.stack(shapes)
            along = (earlier * measure).flatten(1) @ (shape * measure).flatten()
            shape = shape - torch.tensordot(along, earlier, 1)
            hessenberg[: step + 2, step] = [*along.tolist(), float((shape * measure).norm())]
        if not np.isfinite(hessenberg).all():
            return None
        inverses, vectors = np.linalg.eig(hessenberg[:-1])
        sizes = np.abs(inverses)
        found = (hessenberg[-1, -1] * np.abs(vectors[-1]) < _CONVERGED * sizes) & (sizes * _FARTHEST > sizes.max())
        return not (found & (inverses.real > 0) & (np.abs(inverses.imag) < _CONVERGED * sizes)).any()
