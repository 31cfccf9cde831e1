"""Expressions of the fields at fixed points of some parts, with their slopes in the fields' derivatives."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import numpy as np
import sympy
import torch
from torch import Tensor

from solvers.cells.basis import Basis
from solvers.cells.mesh.parts import Parts
from solvers.cells.mesh.tree import Indices
from solvers.compute.device import uploaded
from solvers.loss.residual import Residual
from solvers.problem.algebra.symbols import axis_symbol, inferred_symbol
from solvers.problem.problem import Array

Known = Mapping[sympy.Symbol, "Array | float"]

_WAVENUMBER = 5.0
"""Of a typical error on a cell mapped to [-1, 1]."""


class Probe:
    """Its points come in groups of equal size, each within one part."""

    def __init__(
        self,
        laws: Sequence[Residual],
        basis: Basis,
        parts: Parts,
        owners: Indices,
        points: Array,
        known: Known,
        units: Tensor | None = None,
    ) -> None:
        """`points` is [groups, axes, points]; without `units` at them, they are the basis's own in each part."""
        self.laws, self.basis, self.owners = laws, basis, uploaded(owners, basis.device)
        self.jets = list(dict.fromkeys(jet for law in laws for jet in law.jets.values()))
        self.orders = np.array([jet.orders for jet in self.jets])
        self.stretch = basis.tensor(np.prod(parts.half[owners, None] ** -self.orders, axis=2))
        """[groups, jets]: from derivatives on [-1, 1] to the problem's own."""
        self.units = basis.values if units is None else units
        self._shape = len(owners), points.shape[-1]
        given = {axis_symbol(axis): points[:, axis] for axis in range(points.shape[1])} | dict(known)
        materials = parts.materials[owners, None]
        given |= {symbol: (materials >> index & 1).astype(float) for symbol, index in _switches(tuple(laws)).items()}
        with np.errstate(all="ignore"):
            self._fixed = [
                {symbol: basis.tensor(part) for symbol, part in zip(law.fixed_symbols, law.fixed(given), strict=True)}
                for law in laws
            ]

    def fields(self, weights: Tensor) -> Tensor:
        """[groups, jets, n, points] for n sets of weights, [parts, unknowns, n, units]."""
        weights, count = weights.index_select(0, self.owners), weights.shape[-1]
        jets = [
            weights[:, jet.unknown] @ self.basis.derivative(jet.orders)[:count, :count].T
            if any(jet.orders)
            else weights[:, jet.unknown]
            for jet in self.jets
        ]
        scaled = torch.stack(jets, 1).mul_(self.stretch[..., None, None])
        return (scaled.flatten(1, 2) @ self.units[..., :count, :]).unflatten(1, scaled.shape[1:3])

    def values(self, weights: Tensor, constants: Sequence[float]) -> Tensor:
        """[groups, laws, points] for weights [parts, unknowns, units]."""
        given = self._given(weights, constants)
        return torch.stack(
            [law.value(each)[0].expand(self._shape) for law, each in zip(self.laws, given, strict=True)], 1
        )

    def slopes(self, weights: Tensor, constants: Sequence[float]) -> dict[tuple[int, int], Tensor]:
        """For each law and jet that it uses: [groups, points], or [groups, 1] if it is the same at all the points."""
        found = {}
        for index, (law, given) in enumerate(zip(self.laws, self._given(weights, constants), strict=True)):
            for jet, slope in zip(law.jets.values(), law.linearised(given)[1:], strict=False):
                slope = self.basis.tensor(slope)
                found[index, self.jets.index(jet)] = slope.expand(self._shape[0], slope.shape[-1] if slope.ndim else 1)
        return found

    def changes(self, slopes: dict[tuple[int, int], Tensor], moves: Tensor) -> Tensor:
        """[groups, laws, n, points]: the linear answer to n moves of the weights, shaped as for `fields`."""
        fields = self.fields(moves)
        out = fields.new_zeros(len(fields), len(self.laws), *fields.shape[2:])
        for (law, jet), slope in slopes.items():
            out[:, law].addcmul_(slope[:, None], fields[:, jet])
        return out

    def responses(self, slopes: dict[tuple[int, int], Tensor], scales: Array) -> Tensor:
        """[groups, laws, jets]: how far each term answers an error of its field's own scale."""
        out = self.stretch.new_zeros(self._shape[0], len(self.laws), len(self.jets))
        for (law, jet), slope in slopes.items():
            out[:, law, jet] = slope.norm(dim=1) / slope.shape[1] ** 0.5
        sizes = scales[[jet.unknown for jet in self.jets]] * _WAVENUMBER ** self.orders.sum(axis=1)
        return out * (self.stretch * self.basis.tensor(sizes))[:, None]

    def _given(self, weights: Tensor, constants: Sequence[float]) -> list[dict]:
        fields = dict(zip(self.jets, self.fields(weights[:, :, None])[:, :, 0].unbind(1), strict=True))
        inferred = {inferred_symbol(index): self.basis.tensor(value) for index, value in enumerate(constants)}
        return [
            fixed | inferred | {symbol: fields[jet] for symbol, jet in law.jets.items()}
            for law, fixed in zip(self.laws, self._fixed, strict=True)
        ]


@lru_cache(maxsize=256)
def _switches(laws: tuple[Residual, ...]) -> dict[sympy.Symbol, int]:
    symbols = {symbol for law in laws for symbol in law.fixed.symbols if symbol.name.startswith("switch")}
    return {symbol: int(symbol.name.removeprefix("switch")) for symbol in symbols}
