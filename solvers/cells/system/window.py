"""All the rows of one window of cells."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from operator import add

import numpy as np
from torch import Tensor

from solvers.cells.basis import Basis
from solvers.cells.laws import SHARE, Laws
from solvers.cells.mesh.mesh import Mesh
from solvers.cells.mesh.parts import Parts
from solvers.cells.mesh.quadrature import Cloud
from solvers.cells.system.faces import Faces, LinearFaces, grouped
from solvers.cells.system.frontal import Dissection
from solvers.cells.system.interior import Interior, LinearInterior
from solvers.compute import work
from solvers.problem.problem import Array

Residuals = list[Tensor]
"""Unweighted, point by point: the interior's, then those of each set of faces."""


class Window:
    def __init__(
        self, mesh: Mesh, laws: Laws, basis: Basis, earlier: Parts | None, meter: work.Meter, share: float = 1.0
    ) -> None:
        """`earlier` are the parts of the window that hands over to this one. For `share`, see `Laws`."""
        self.mesh, self.laws, self.basis, self.meter = mesh, laws, basis, meter
        problem, parts, known = laws.problem, mesh.parts, {SHARE: np.float64(share)}
        self.interior = Interior(mesh, laws.equations, basis, known)
        stated = [
            (laws.across[switch or 0] if axis is None else laws.along[axis], cloud, [parts, parts])
            for axis, switch, cloud in mesh.joints()
        ]
        for law, patches in laws.conditions.items():
            clouds = [mesh.on(patch) for patch in patches]
            clouds = [replace(each, facet=each.facet * len(clouds) + index) for index, each in enumerate(clouds)]
            stated.append(([law], Cloud.joined(clouds), [parts]))
        if earlier is not None and (time := problem.time) is not None:
            cloud = mesh.handover(earlier, time, -laws.direction)
            changed = parts.materials[cloud.behind] ^ earlier.materials[cloud.ahead]
            # An impulse, or a jump of something under the derivative, may lie just between two windows.
            for bits in np.unique(changed).tolist():
                quantities = laws.across[(bits & -bits).bit_length() - 1] if bits else laws.along[time]
                stated.append((quantities, cloud.take(changed == bits), [parts, earlier]))
        self.faces = [
            Faces(quantities, cloud, groups, sides, basis, known, mesh.outlines)
            for quantities, cloud, sides in stated
            for groups in (grouped(cloud) if quantities else ())
        ]
        self._probes = [self.interior.probe, *(probe for faces in self.faces for probe in faces.probes)]
        self._entries = sum(probe.units.numel() for probe in self._probes)
        points = sum(len(cloud) for _, cloud, _ in stated) + self.interior.inside.size / 4
        meter.add(work.host_cost(40 * points, 600 + 40 * len(problem.conditions)))
        meter.add(work.batched_cost(0, 2 * basis.axes * self._entries, 130 * len(self._probes)))

    @cached_property
    def volumes(self) -> Array:
        """[parts, points]: the share of the domain's box that each interior point stands for."""
        shares = (2 * self.mesh.parts.half / self.mesh.tree.size[0]).prod(axis=1)
        return shares[:, None] * self.basis.weights * self.interior.inside

    @cached_property
    def shares(self) -> Tensor:
        """Of each part in the window."""
        return self.basis.tensor(self.volumes.sum(axis=1) / self.volumes.sum())

    def dissection(self, width: int) -> Dissection:
        if not hasattr(self, "_dissection"):
            pairs = [faces.owners for faces in self.faces if faces.owners.shape[1] == 2]
            positions = (self.mesh.parts.centre - self.mesh.tree.low[0]) / self.mesh.tree.size[0].max()
            self._dissection = Dissection(positions, np.vstack([np.empty((0, 2), dtype=np.int64), *pairs]).T, width)
            self.meter.add(work.host_cost(0, 170 * len(self._dissection.fronts)))
        return self._dissection

    def residuals(self, weights: Tensor, earlier: Tensor | None, constants: Sequence[float]) -> Residuals:
        self.count_pass(1)
        faces = (each.residuals(weights, earlier, constants) for each in self.faces)
        return [self.interior.residuals(weights, constants), *faces]

    def count_pass(self, moves: int) -> None:
        units, (interior, *others) = len(self.basis), self._probes
        jets = sum(len(probe.owners) * len(probe.jets) * (units + probe.units.shape[-1]) for probe in others)
        inner = len(interior.owners) * len(interior.jets) * (units + len(self.basis.points))
        calls = sum(16 + 7 * len(probe.jets) for probe in self._probes)
        self.meter.add(
            work.batched_cost(2 * units * (moves * jets + inner), self._entries + 3 * (moves * jets + inner), calls)
        )


class Linearisation:
    """A window's slopes at some weights, and the weight that they give each row."""

    def __init__(self, window: Window, weights: Tensor, constants: Sequence[float], scales: Array) -> None:
        self.window, self.scales = window, scales
        self.interior = LinearInterior(window.interior, weights, constants, scales)
        solid = all(window.laws.continuous) or not window.laws.nonlinear
        self.faces = [LinearFaces(each, weights, constants, scales, self.interior, solid) for each in window.faces]
        window.count_pass(2)
        blocks = len(weights) * len(window.basis) ** 2
        operations = 2 * blocks * self.interior.varying * (len(window.basis.points) + len(window.basis))
        window.meter.add(
            work.batched_cost(operations, 3 * self.interior.jacobian.numel() + 4 * blocks * self.interior.varying, 0)
        )

    def size(self, move: Tensor) -> float:
        """Its root mean square, in units of the fields' scales."""
        squares = self.window.shares @ move.square().sum(2) / self.window.basis.tensor(self.scales) ** 2
        return float(squares.sum().sqrt().nan_to_num(np.inf))

    def moved(self, residuals: Residuals, move: Tensor) -> Residuals:
        """What the residuals become, to first order, after a move of the weights."""
        self.window.count_pass(1)
        on_faces = (reduce(add, each.changes(move[:, :, None]))[:, :, 0] for each in self.faces)
        changes = [self.interior.changes(move), *on_faces]
        return [before + change for before, change in zip(residuals, changes, strict=True)]
