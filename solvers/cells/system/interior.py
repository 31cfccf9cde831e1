"""The equations inside the parts, tested against the units of the basis."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from solvers.cells.basis import Basis, multiplying
from solvers.cells.mesh.mesh import Mesh
from solvers.cells.system.probe import Known, Probe
from solvers.loss.residual import Residual
from solvers.problem.problem import Array

_THINNEST_LAYER = 1e-6


class Interior:
    """A part that does not fill its box carries its equations on into the rest of it, which needs no special points."""

    def __init__(self, mesh: Mesh, equations: Sequence[Residual], basis: Basis, known: Known) -> None:
        parts, self.basis = mesh.parts, basis
        problem = mesh.outlines.problem
        self.time = problem.time if problem.time in mesh.coupled else None
        self.uniform = (basis.exponents[:, list(problem.space)].sum(axis=1) == 0) & bool(problem.space)
        """The units that do not vary in space."""
        self.points = parts.centre[:, None] + parts.half[:, None] * basis.points
        """[parts, points, axes]"""
        self.inside, cut = np.ones(self.points.shape[:2], dtype=bool), mesh.cut_parts
        labels = mesh.outlines.labels(self.points[cut].reshape(-1, basis.axes))
        self.inside[cut] = labels.reshape(-1, len(basis.points)) == parts.materials[cut, None]
        self._outside = torch.as_tensor(~self.inside, device=basis.device) if cut.any() else None
        self.probe = Probe(equations, basis, parts, np.arange(len(parts)), self.points.transpose(0, 2, 1), known)

    def residuals(self, weights: Tensor, constants: Sequence[float]) -> Tensor:
        """[parts, equations, points]"""
        return self._defined(self.probe.values(weights, constants).transpose(0, 1)).transpose(0, 1)

    def slopes(self, weights: Tensor, constants: Sequence[float]) -> dict[tuple[int, int], Tensor]:
        slopes = self.probe.slopes(weights, constants)
        return {key: self._defined(slope) if slope.shape[1] > 1 else slope for key, slope in slopes.items()}

    def _defined(self, values: Tensor) -> Tensor:
        return values if self._outside is None else values.masked_fill(self._outside & ~values.isfinite(), 0)


class LinearInterior:
    def __init__(self, interior: Interior, weights: Tensor, constants: Sequence[float], scales: Array) -> None:
        probe, basis = interior.probe, interior.basis
        self._probe, self._slopes = probe, interior.slopes(weights, constants)
        self._responses = responses = probe.responses(self._slopes, scales)
        self.gains = 1 / responses.norm(dim=2).clamp(min=1e-150)
        """[parts, equations]: each residual is measured by the error of the fields that would cause it."""
        shares, orders = (responses * self.gains[..., None]).amax(1), basis.tensor(probe.orders)
        depths = (shares[..., None] ** (1 / orders.clamp(min=1)) * (orders > 0)).amax(1)
        self.depths = depths.clamp(min=_THINNEST_LAYER)
        """[parts, axes]: how far into a part, as a share of it, a miss on a face would reach."""
        time = interior.time
        self.stiffness = 1 / (self.depths[:, time] if time is not None else 0 * self.depths[:, 0] + _THINNEST_LAYER)
        """For each part, how much more an imbalance that lasts would move the fields than the gains allow for."""

        count, units = len(weights), len(basis)
        self.jacobian = weights.new_zeros(count, len(probe.laws), units, weights.shape[1], units)
        for (equation, index), slope in self._slopes.items():
            jet, block = probe.jets[index], self.jacobian[:, equation, :, probe.jets[index].unknown]
            slope, derivative = (
                slope * (self.gains[:, equation] * probe.stretch[:, index])[:, None],
                basis.derivative(jet.orders),
            )
            if slope.shape[1] == 1:
                block.addcmul_(slope[..., None], derivative)
            else:
                product = multiplying(basis, slope)
                block += product @ derivative if any(jet.orders) else product
        self.varying = sum(slope.shape[1] > 1 for slope in self._slopes.values())

    def changes(self, move: Tensor) -> Tensor:
        return self._probe.changes(self._slopes, move[:, :, None])[:, :, 0]

    def strengths(self, lengths: Array) -> Tensor:
        """[parts, equations]: how far each equation answers fields that change by their scales over these lengths."""
        probe = self._probe
        return (
            self._responses
            / probe.stretch[:, None]
            * probe.basis.tensor(np.prod(lengths ** -probe.orders.astype(float), axis=1))
        ).norm(dim=2)

    def diffusions(self) -> dict[int, tuple[int, Tensor]]:
        """For each equation of even order, the field that diffuses most by it, and the coefficient of that."""
        found, jets = {}, self._probe.jets
        for equation, law in enumerate(self._probe.laws):
            order = max(sum(jet.orders) for jet in law.jets.values())
            pure = [jets.index(jet) for jet in law.jets.values() if max(jet.orders) == order in (2, 4)]
            if pure:
                top = max(pure, key=lambda index: float(self._responses[:, equation, index].median()))
                signs = {
                    float(self._slopes[equation, i].median().sign())
                    for i in pure
                    if jets[i].unknown == jets[top].unknown
                }
                # Second derivatives of opposite signs make waves, which neither grow nor die.
                if len(signs) == 1:
                    found[equation] = jets[top].unknown, self._slopes[equation, top] * (1 if order == 2 else -1)
        return found
