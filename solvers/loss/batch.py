"""The weighted residuals of all terms on one set of points."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from solvers.compute.graphs import Replay
from solvers.compute.work import Meter
from solvers.loss.chunks import Summands
from solvers.loss.sums import Sums
from solvers.loss.terms import Rows
from solvers.model.frame import Frame
from solvers.network.protocol import Network
from solvers.problem.problem import Array


class Batch(Sums):
    def __init__(
        self,
        frame: Frame,
        network: Network,
        rows: Sequence[tuple[Rows, Array]],
        dtype: torch.dtype,
        device: torch.device,
        meter: Meter,
    ) -> None:
        """`rows` pairs each term's points with their weights; the residuals come in the same order."""
        super().__init__(frame, network, [_summands(*pair) for pair in rows], dtype, device, meter)
        self.rows = [each for each, _ in rows]
        self._replay_residuals, self._replay_gradient = Replay(meter), Replay(meter)

    def residuals(self, weights: Tensor) -> Tensor:
        plain = super().residuals
        return self._replay_residuals(lambda at: (plain(at),), weights)[0] if weights.ndim == 1 else plain(weights)

    def value_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        value, gradient = self._replay_gradient(super().value_and_gradient, weights)
        return value, gradient

    def by_term(self, values: Tensor) -> list[Array]:
        return np.split(values.cpu().numpy(), np.cumsum([len(rows) for rows in self.rows])[:-1])


def _summands(rows: Rows, weights: Array) -> Summands:
    factors, sides = zip(*rows.term.sides(rows), strict=True)
    if len(factors) == 1:
        return Summands(rows.term.residual, rows.sites, sides[0], factors[0] * weights, len(rows), before=rows.before)
    owners = np.repeat(np.arange(len(rows)), len(factors))
    interleaved = np.stack(sides, axis=-1).reshape(-1, len(owners))
    weights = np.outer(weights, factors).ravel()
    return Summands(rows.term.residual, rows.sites.take(owners), interleaved, weights, len(rows), owners, rows.before)
