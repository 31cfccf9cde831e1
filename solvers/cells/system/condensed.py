"""The Gauss-Newton step of a window.

Inside each part the equations are met exactly, against all the units of low enough degree, so heat, mass and force
balance there. That leaves a few free directions in each part, about a third of its weights. Only those meet in the
sparse least-squares problem of the faces.
"""

import numpy as np
import torch
from torch import Tensor

from solvers.cells.basis import unit_count
from solvers.cells.system.sparse import BlockLeastSquares, Blocks, undamped_step
from solvers.cells.system.window import Linearisation, Residuals
from solvers.compute import work
from solvers.compute.device import uploaded

_DAMPINGS = (1e-16, 1e-14, 1e-12, 1e-9)
"""As shares of the mean of the Gram matrix's diagonal."""
_DEGENERATE = 1e-12


class Unsolvable(Exception):
    """The linearised equations are not finite, or rounding defeats them."""


class Condensed:
    def __init__(self, linear: Linearisation, degree: int, balance: float) -> None:
        """Only units up to `degree` move. `balance` weighs the mean of a face's residual against the rest of it."""
        window, basis, self.linear = linear.window, linear.window.basis, linear
        self.units = units = unit_count(degree, basis.axes)
        self._balance = balance
        jacobian = linear.interior.jacobian[:, :, :units, :, :units]
        if not jacobian.sum().isfinite():
            raise Unsolvable
        # A pressure matters the less the smaller a cell is, so each part scales each field for itself.
        sizes = jacobian.square().sum((1, 2, 4)).sqrt()
        self._columns = (units**0.5 / sizes).nan_to_num(posinf=1)[..., None]
        jacobian = (jacobian * self._columns[:, None, None]).flatten(3).flatten(1, 2)
        exact = np.concatenate(
            [np.arange(units) < unit_count(degree - order, basis.axes) for order in window.laws.orders]
        )
        self._exact, self._rest = (uploaded(np.flatnonzero(each), basis.device) for each in (exact, ~exact))

        count, free = len(self._exact), len(self._rest)
        directions, triangle = torch.linalg.qr(jacobian.index_select(1, self._exact).mT, mode="complete")
        self._triangle, self._bound = triangle[:, :count].mT, directions[..., :count]
        diagonal = self._triangle.diagonal(dim1=1, dim2=2)
        diagonal.copy_(torch.where(diagonal.abs() < _DEGENERATE, 1, diagonal))
        uniform = basis.tensor(np.tile(window.interior.uniform[:units], len(window.laws.orders))[~exact])
        self._emphasis = (linear.interior.stiffness.clamp(max=balance)[:, None] * uniform).clamp(min=1)
        self._leftover = jacobian.index_select(1, self._rest) * self._emphasis[..., None]
        self._free = directions[..., count:]
        window.meter.add(
            work.batched_cost(6 * jacobian.numel() * count, 10 * jacobian.numel(), 60 + 10 * len(jacobian))
        )

        moves = (self._free.unflatten(1, (-1, units)) * self._columns[..., None]).mT.contiguous()
        blocks = [Blocks(np.arange(len(jacobian))[:, None], self._leftover @ self._free)]
        for faces in linear.faces:
            rows = faces.rows(torch.cat(faces.changes(moves), 2), self._balance)
            blocks.append(Blocks(faces.faces.owners, rows.mT.flatten(1, 2)))
        window.count_pass(free)
        self.system = BlockLeastSquares(blocks, window.dissection(free), window.meter)
        if not any(self.system.factorise(damping / (free * len(jacobian))) for damping in _DAMPINGS):
            raise Unsolvable

    def step(self, residuals: Residuals, tolerance: float, floor: float = 0.0) -> Tensor:
        """The move of the weights, [parts, unknowns, units], that best removes these residuals."""
        linear, basis = self.linear, self.linear.window.basis
        tested = (residuals[0] @ basis.projection[:, : self.units] * linear.interior.gains[..., None]).flatten(1)
        wanted = torch.linalg.solve_triangular(self._triangle, tested[:, self._exact, None], upper=False)
        local = -(self._bound @ wanted)
        rows = [(tested[:, self._rest] * self._emphasis + (self._leftover @ local)[..., 0]).flatten()]
        move = self._weights(local)[:, :, None]
        for faces, values in zip(linear.faces, residuals[1:], strict=True):
            rows.append(faces.rows(values[:, :, None] + sum(faces.changes(move)), self._balance).flatten())
        linear.window.count_pass(1)
        free = undamped_step(self.system, torch.cat(rows), tolerance, floor).view(len(local), -1, 1)
        return torch.nn.functional.pad(self._weights(local + self._free @ free), (0, len(basis) - self.units))

    def _weights(self, scaled: Tensor) -> Tensor:
        return scaled.view(len(scaled), -1, self.units) * self._columns
