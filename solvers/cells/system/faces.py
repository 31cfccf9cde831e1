"""Rows on faces: a condition on one part, or the jump of something continuous between two."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from torch import Tensor

from solvers.cells.basis import Basis, basis_for
from solvers.cells.mesh.outlines import Outlines
from solvers.cells.mesh.parts import Parts
from solvers.cells.mesh.quadrature import Cloud
from solvers.cells.mesh.tree import Indices
from solvers.cells.system.interior import LinearInterior
from solvers.cells.system.probe import Known, Probe
from solvers.loss.residual import Residual
from solvers.problem.algebra.symbols import normal_symbol
from solvers.problem.problem import Array

_FREE_PADDING = 4000
_INSIDE = 1e-11
_FIRST_MOMENTS = 0.3
# A single field has no torque to balance, and only its flux can leak. Its other moments weigh this much less.
_SPARED = 0.02
# Bending amplifies a leak of force far more than any body amplifies one of heat.
_FORCES = 100.0


class Faces:
    """Faces with equally many points. A side in an earlier window is given, and only this window's parts move."""

    def __init__(
        self,
        laws: Sequence[Residual],
        cloud: Cloud,
        groups: Indices,
        sides: Sequence[Parts],
        basis: Basis,
        known: Known,
        outlines: Outlines,
    ) -> None:
        """`groups` numbers the cloud's points, [faces, points], with -1 for padding."""
        domain = outlines.domain
        shares, rows = np.where(groups < 0, 0, cloud.shares[groups]), np.where(groups < 0, groups[:, :1], groups)
        points, normals = cloud.points[rows].transpose(0, 2, 1), cloud.normals[rows].transpose(0, 2, 1)
        known = {**known, **{normal_symbol(axis): normals[:, axis] for axis in range(basis.axes)}}
        owners = [cloud.behind[rows[:, 0]], cloud.ahead[rows[:, 0]]]
        self.probes, periods = [], domain.length * [axis.periodic for axis in domain.axes]
        for parts, own in zip(sides, owners, strict=False):
            offsets = points - parts.centre[own, :, None]
            if periods.any():
                offsets -= periods[:, None] * np.round(offsets / np.where(periods, periods, np.inf)[:, None])
            units = basis.at(basis.tensor(offsets / parts.half[own, :, None]))
            # A coefficient that jumps on the face is taken from each side's own.
            within = parts.centre[own, :, None] + offsets * (1 - _INSIDE * (len(sides) - 1))
            self.probes.append(Probe(laws, basis, parts, own, within, known, units))
        self.moving = self.probes[: 1 + (len(sides) > 1 and sides[1] is sides[0])]
        self.owners = np.transpose(owners[: len(self.moving)])

        half, total = sides[0].half[owners[0], :, None], shares.sum(axis=1)[:, None, None].clip(min=1e-300)
        facing = ((normals / half) ** 2 * shares[:, None]).sum(axis=2)
        self.facing = basis.tensor(facing / facing.sum(axis=1, keepdims=True).clip(min=1e-300))
        """[faces, axes]: how far each face lies across each axis. Zero for a condition on a line or a point."""
        local = (points - (points * shares[:, None]).sum(axis=2, keepdims=True) / total) / half
        reach = np.abs(local).max(axis=2, keepdims=True).clip(min=0.1)
        first = _FIRST_MOMENTS * local / reach.max(axis=1, keepdims=True)
        moments = basis.tensor(np.concatenate([np.ones_like(local[:, :1]), first], axis=1))
        moments *= self.facing.sum(1)[:, None, None]
        slanted = (np.abs(normals).max(axis=1) < 1 - 1e-9).any(axis=1) & normals.any(axis=(1, 2))
        self.inexact = basis.tensor(slanted * (len(sides) > 1 or not outlines.exact))
        """Whether a face's points are merely counted in or out of its cell, so that a little can leak through it."""
        self.in_space = self.facing[:, domain.space].sum(1)
        others = [axis for axis in range(basis.axes) if axis not in domain.space]
        self.fluxes = basis.tensor(np.array([any(any(jet.orders) for jet in law.jets.values()) for law in laws]))
        if others and self.fluxes.any() and facing[:, domain.space].any():
            courses = basis_for(basis.degree, len(others), basis.device).at(basis.tensor((local / reach)[:, others]))
            moments = torch.cat([moments, courses[:, 1:] * self.in_space[:, None, None]], 1)
        self.roots, self.moments = basis.tensor(np.sqrt(shares)), (moments * basis.tensor(shares[:, None])).mT
        """[faces, points, moments]: to a residual's mean, its first moments, and how its mean in space varies."""

    def residuals(self, weights: Tensor, earlier: Tensor | None, constants: Sequence[float]) -> Tensor:
        """[faces, laws, points]"""
        values = self.probes[0].values(weights, constants)
        if len(self.probes) == 1:
            return values
        return values - self.probes[1].values(
            weights if earlier is None or len(self.moving) == 2 else earlier, constants
        )


class LinearFaces:
    def __init__(
        self,
        faces: Faces,
        weights: Tensor,
        constants: Sequence[float],
        scales: Array,
        interior: LinearInterior,
        solid: bool,
    ) -> None:
        self.faces, self._slopes = faces, [probe.slopes(weights, constants) for probe in faces.moving]
        pairs = list(zip(faces.moving, self._slopes, strict=True))
        strength = torch.cat([probe.responses(slopes, scales) for probe, slopes in pairs], 2).norm(dim=2)
        depth = torch.stack([interior.depths[probe.owners] for probe in faces.moving]).amax(0)
        reach = (depth * faces.facing).sum(1) + 1 - faces.facing.sum(1)
        self._gains = (reach.sqrt()[:, None] / strength).nan_to_num(posinf=0)[..., None, None]
        stiffness = torch.stack([interior.stiffness[probe.owners] for probe in faces.moving]).amin(0)
        self._needs = faces.roots.new_ones(len(depth), len(faces.fluxes), 1, 1 + faces.facing.shape[1])
        if len(scales) == 1:
            self._needs[..., 1:] = _SPARED
            self._needs[..., 0, 0] = (faces.fluxes + 1 - faces.in_space[:, None]).clamp(_SPARED, 1)
        elif solid:
            self._needs *= (1 + (_FORCES - 1) * faces.fluxes)[:, None, None]
        self._stiffness = (stiffness[:, None] * faces.fluxes)[..., None, None]

    def changes(self, moves: Tensor) -> list[Tensor]:
        """For each side, [faces, laws, n, points]."""
        found = [probe.changes(slopes, moves) for probe, slopes in zip(self.faces.moving, self._slopes, strict=True)]
        return [found[0], *(other.neg_() for other in found[1:])]

    def rows(self, residuals: Tensor, balance: float) -> Tensor:
        """[faces, laws, n, points + moments] from [faces, laws, n, points].

        The mean and the first moments get rows of their own, weighted by `balance`, so that what leaves one part
        enters the next. Plain least squares would let a little leak near a corner, which a slender body amplifies.
        """
        moments = (residuals.flatten(1, 2) @ self.faces.moments).unflatten(1, residuals.shape[1:3])
        first = 1 + self.faces.facing.shape[1]
        moments[..., :first] *= balance * self._needs
        if moments.shape[-1] > first:
            moments[..., first:] *= self._stiffness.clamp(max=balance)
        return torch.cat([residuals * self.faces.roots[:, None, None], moments], -1).mul_(self._gains)


def grouped(cloud: Cloud) -> Iterator[Indices]:
    """The points of each face as rows of tables, padded with -1. Faces of very unequal size get different tables."""
    if not len(cloud):
        return
    order = np.lexsort([cloud.facet, cloud.ahead, cloud.behind])
    keys = np.stack([cloud.facet[order], cloud.ahead[order], cloud.behind[order]])
    starts = np.flatnonzero(np.r_[True, np.diff(keys).any(axis=0)])
    counts = np.diff(starts, append=len(order))
    while len(counts):
        ranked = np.sort(counts)
        padding = ranked * np.arange(1, len(ranked) + 1) - ranked.cumsum()
        chosen = counts <= ranked[padding <= _FREE_PADDING + ranked.cumsum() / 2].max()
        steps = np.arange(counts[chosen].max())
        places = (starts[chosen, None] + steps).clip(max=len(order) - 1)
        yield np.where(steps < counts[chosen, None], order[places], -1)
        starts, counts = starts[~chosen], counts[~chosen]
