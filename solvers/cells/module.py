"""A patchwork as a torch module of fixed shapes, which autograd can differentiate and ONNX can hold."""

from itertools import product

import numpy as np
import torch
from torch import Tensor

from solvers.cells.basis import units_at
from solvers.cells.mesh.parts import NUDGE, REACHES, unpacked
from solvers.cells.patchwork import FARTHEST, Patchwork
from solvers.problem.algebra.formula import Formulas
from solvers.problem.algebra.symbols import axis_symbol

_NEVER = 2.0**60


class CellModule(torch.nn.Module):
    def __init__(self, patchwork: Patchwork) -> None:
        super().__init__()
        parts, tree, outlines = patchwork.parts, patchwork.parts.tree, patchwork.outlines
        basis, leaf = patchwork.basis, tree.axis < 0
        self._degree, self._depth, nodes = int(basis.exponents.max()), tree.depth, np.arange(len(leaf))
        self._levels = Formulas((switch.level for switch in outlines.problem.switches), torch)
        first = np.searchsorted(parts.cells, nodes)
        counts = np.searchsorted(parts.cells, nodes, side="right") - first
        places = np.arange(counts.max())
        keys = (first[:, None] + places).clip(max=len(parts.keys) - 1)
        buffers = {
            "axis": tree.axis.clip(min=0),
            "cut": np.where(leaf, np.inf, tree.cut),
            "child": np.where(leaf, nodes, tree.child),
            "inner_low": tree.low + NUDGE * tree.size,
            "inner_high": tree.high - NUDGE * tree.size,
            "reach": np.minimum(tree.size, 2 * np.median(parts.half, axis=0)),
            "candidates": parts.owners[keys],
            "materials": unpacked(parts.keys)[1][keys].astype(float),
            "penalties": np.where(places < counts[:, None], 0.0, _NEVER),
            "centre": parts.centre,
            "halves": parts.half,
            "exponents": basis.exponents.T.copy(),
            "weights": patchwork.weights.cpu().numpy(),
        }
        # A point on an outline may fall into a cell that has no part for it, so the cells round it are tried too.
        self._searches = outlines.domain.region is not None or bool(outlines.problem.switches)
        signs = np.array([*product(*((0,) if axis in outlines.uncut_axes else (-1, 1) for axis in range(basis.axes)))])
        buffers["steps"] = np.vstack([0 * signs[:1], *(reach * signs for reach in REACHES)])
        buffers["ranks"] = np.r_[0.0, np.repeat(2.0 ** (10 * np.arange(1, len(REACHES) + 1)), len(signs))][:, None]
        for name, values in buffers.items():
            self.register_buffer(name, torch.tensor(values))

    def forward(self, points: Tensor) -> Tensor:
        held = dict(self.named_buffers())
        own = self._owners(points.detach(), held)
        local = ((points - held["centre"][own]) / held["halves"][own]).clamp(-FARTHEST, FARTHEST)
        return (held["weights"][own] * units_at(local.T, self._degree, held["exponents"]).T[:, None]).sum(2)

    def _owners(self, points: Tensor, held: dict[str, Tensor]) -> Tensor:
        """As `Parts.at`: the cell's own part of the point's material, or else the nearest of the cells round it."""
        cells = self._leaves(points[:, None], held)[:, 0]
        if not self._searches:
            return held["candidates"][cells][:, 0]
        inner = torch.minimum(torch.maximum(points, held["inner_low"][cells]), held["inner_high"][cells])
        levels = self._levels({axis_symbol(axis): column for axis, column in enumerate(inner.unbind(1))})
        materials = sum(((level > 0).double() * 2.0**bit for bit, level in enumerate(levels)), 0 * inner[:, 0])
        near = self._leaves(points[:, None] + held["steps"] * held["reach"][cells][:, None], held)
        candidates = held["candidates"][near]
        distances = ((points[:, None, None] - held["centre"][candidates]) / held["halves"][candidates]).abs().amax(3)
        others = (held["materials"][near] != materials[:, None, None]).double()
        # Another material in the cell itself is no better than one beside it.
        ranks = torch.maximum(held["ranks"], others * 2.0**10)
        scores = held["penalties"][near] + ranks + others + distances.clamp(max=512.0)
        return candidates.flatten(1).gather(1, scores.flatten(1).argmin(1, keepdim=True))[:, 0]

    def _leaves(self, points: Tensor, held: dict[str, Tensor]) -> Tensor:
        rows = points.flatten(0, 1)
        nodes = torch.zeros_like(rows[:, 0], dtype=torch.long)
        flat, starts = rows.flatten(), torch.arange(rows.shape[0], device=rows.device) * rows.shape[1]
        for _ in range(self._depth):
            axis, cut, child = (held[name].index_select(0, nodes) for name in ("axis", "cut", "child"))
            nodes = child + (flat.index_select(0, starts + axis) > cut).long()
        return nodes.view(points.shape[:2])
