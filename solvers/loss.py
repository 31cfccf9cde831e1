"""The loss of one network: its terms, their weights and the points that they are taken on."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from solvers.batch import Batch
from solvers.network.layers import Network
from solvers.sampling import Rows, Sampler, row_counts
from solvers.scaling import Balance
from solvers.terms import Fields, terms_of
from solvers.work import Meter, host_cost

K = dict(pool=4)
_LARGEST_POOL = 1 << 16


@dataclass
class Loss:
    network: Network
    balance: Balance
    points: int
    dtype: torch.dtype
    device: torch.device
    sampler: Sampler
    meter: Meter
    before: Fields | None = None
    """The fields of the window that hands over to this one."""
    free_precision: bool = False
    """Whether float32 may give way to float64."""
    batch: Batch = field(init=False)
    """The points in use. Phases notice a redraw by its being another object."""

    def __post_init__(self) -> None:
        self.terms = terms_of(self.balance.frame)

    def validate(self, weights: Tensor, redraw: bool = False) -> float:
        """Score the weights on a pool of points that they have never seen; `redraw` takes the next points from it."""
        pool = self.pool(max(1, min(K["pool"], _LARGEST_POOL // self.points)))
        residuals = pool.by_term(pool.residuals(weights))
        if redraw:
            self.batch = self.batch_of(self.choose(pool, residuals))
        return _validation_score(pool.rows, residuals)

    def raise_precision(self) -> bool:
        """Ask for float64 from the next draw on. True if that is a change."""
        changed = self.free_precision and self.dtype != torch.float64
        if changed:
            self.dtype = torch.float64
        return changed

    def limit_rows(self, most: int, weights: Tensor) -> bool:
        """Draw no more rows than this from now on. True if that is fewer than before."""
        crowded = self.batch.size > most
        if crowded:
            self.points = max(16, self.points * most // self.batch.size)
            self.validate(weights, redraw=True)
        return crowded

    def pool(self, factor: int) -> Batch:
        counts = row_counts(self.terms, self.points)
        rows = [
            self.sampler.rows(self.balance.frame, term, count * factor if count > 1 else 1, self.before)
            for term, count in zip(self.terms, counts, strict=True)
        ]
        self.meter.add(host_cost(sum(each.points.size for each in rows) * 6, 100 * len(rows)))
        return self.batch_of([each for each in rows if len(each)])

    def choose(self, pool: Batch, residuals: list[np.ndarray], unbiased: bool = False) -> list[Rows]:
        counts = dict(zip(self.terms, row_counts(self.terms, self.points), strict=True))
        return [
            # Measurements are chosen without bias: favouring the outliers would skew the fit.
            self.sampler.by_residual(rows, values, counts[rows.term], unbiased or rows.term.kind == "data")
            for rows, values in zip(pool.rows, residuals, strict=True)
        ]

    def batch_of(self, rows: list[Rows]) -> Batch:
        return Batch(
            self.balance.frame, self.network, list(map(self.balance, rows)), self.dtype, self.device, self.meter
        )


def _validation_score(rows: list[Rows], residuals: list[np.ndarray]) -> float:
    """The mean absolute residual, which ranks errors better than the mean square. Noisy data call for squares."""
    if any(each.term.kind == "data" for each in rows):
        return float(np.sqrt(sum(values @ values for values in residuals)))
    return float(np.linalg.norm([np.abs(values).sum() / np.sqrt(len(values)) for values in residuals]))
