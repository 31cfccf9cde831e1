"""A patchwork as a torch module of fixed shapes, which autograd can differentiate and ONNX can hold."""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from solvers.cells.basis import basis_for, units_at
from solvers.cells.mesh.parts import NUDGE
from solvers.cells.patchwork import Patchwork
from solvers.compute.device import CPU
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import axis_symbol


class CellModule(torch.nn.Module):
    def __init__(self, patchwork: Patchwork) -> None:
        super().__init__()
        parts, tree, domain = patchwork.parts, patchwork.parts.tree, patchwork.outlines.domain
        basis, leaf, nodes = (
            basis_for(patchwork.basis.degree, len(domain.axes), CPU),
            tree.axis < 0,
            np.arange(len(tree.axis)),
        )
        self._degree, self._depth = basis.degree, tree.depth
        self._levels = Formulas((switch.level for switch in patchwork.outlines.problem.switches), torch)
        # A point on the outline may fall into a cell outside the region, so the cells round it are tried too.
        signs = np.array([*product(*((-1, 1) if axis in domain.space else (0,) for axis in range(basis.axes)))])
        nudges = np.vstack([0 * signs[:1], *([signs, 100 * signs] if domain.region else [])]) * NUDGE * domain.length
        first = np.searchsorted(parts.cells, nodes)
        counts = np.searchsorted(parts.cells, nodes, side="right") - first
        places = np.arange(counts.max())
        candidates = parts.owners[(first[:, None] + places).clip(max=len(parts.owners) - 1)]
        buffers = {
            "axis": tree.axis.clip(min=0),
            "cut": np.where(leaf, np.inf, tree.cut),
            "child": np.where(leaf, nodes, tree.child),
            "inner_low": tree.low + NUDGE * tree.size,
            "inner_high": tree.high - NUDGE * tree.size,
            "nudges": nudges,
            "candidates": candidates,
            "penalties": np.where(places < counts[:, None], 0.0, 4.0),
            "materials": parts.materials.astype(float),
            "centre": parts.centre,
            "halves": parts.half,
            "exponents": basis.exponents.T.copy(),
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values))
        self.register_buffer("weights", torch.tensor(patchwork.weights.cpu().numpy()))

    def forward(self, points: Tensor) -> Tensor:
        held = dict(self.named_buffers())
        tried = points.detach()[:, None] + held["nudges"]
        nodes = torch.zeros_like(tried[..., 0], dtype=torch.long)
        for _ in range(self._depth):
            beyond = tried.gather(2, held["axis"][nodes][..., None])[..., 0] > held["cut"][nodes]
            nodes = held["child"][nodes] + beyond.long()
        inner = torch.minimum(torch.maximum(tried, held["inner_low"][nodes]), held["inner_high"][nodes])
        levels = self._levels({axis_symbol(axis): column for axis, column in enumerate(inner.unbind(2))})
        materials = sum(((level > 0).double() * 2.0**bit for bit, level in enumerate(levels)), 0 * inner[..., 0])
        candidates = held["candidates"][nodes]
        penalties = held["penalties"][nodes] + (held["materials"][candidates] != materials[..., None]).double()
        own = candidates.flatten(1).gather(1, penalties.flatten(1).argmin(1, keepdim=True))[:, 0]
        units = units_at(((points - held["centre"][own]) / held["halves"][own]).T, self._degree, held["exponents"])
        return (held["weights"][own] * units.T[:, None]).sum(2)
