"""The loss of one network: its terms, their weights and the points that they are taken on."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from solvers.compute.work import Meter, host_cost
from solvers.loss.batch import Batch
from solvers.loss.partition import Partition
from solvers.loss.sampling import Rows, Sampler, row_counts
from solvers.loss.scaling import Balance
from solvers.loss.terms import Fields, Term, terms_of
from solvers.network.mlp import Network
from solvers.problem.problem import Array

_POOL = 2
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
        self._partitions: dict[Term, Partition] = {}

    def validate(self, weights: Tensor, redraw: bool = False) -> float:
        """Score the weights on a pool of points that they have never seen; `redraw` takes the next points from it."""
        pool = self.pool(max(1, min(_POOL, _LARGEST_POOL // self.points)))
        residuals = pool.by_term(pool.residuals(weights))
        if redraw:
            self.batch = self.batch_of(self.adapt(pool, residuals))
        return validation_score(pool.rows, residuals)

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

    def pool(self, factor: int, dense: int = 0) -> Batch:
        """Fresh points. A term whose given data could hide a spike gets at least `dense` over its whole place."""
        frame, rows = self.balance.frame, []
        for term, count in self._counts().items():
            if count > 1:
                given = term.residual.fixed_symbols or (frame.built_in and term.kind == "equation")
                at_least = dense * frame.share_of(term.place) if given and term.kind != "handover" else 0
                count = max(count * factor, round(at_least))
            if term in self._partitions:
                rows.append(self.sampler.adapted_rows(frame, term, count, self._partitions[term]))
            else:
                rows.append(self.sampler.rows(frame, term, count, self.before))
        self.meter.add(host_cost(sum(each.points.size for each in rows) * 20, 200 * len(rows)))
        return self.batch_of([each for each in rows if len(each)])

    def adapt(self, pool: Batch, residuals: list[Array]) -> list[Rows]:
        """Choose from a pool where the residual is large, and make later pools denser there."""
        chosen, counts = [], self._counts()
        for rows, values in zip(pool.rows, residuals, strict=True):
            # A field may stray out of a root's domain here and there; the other points can still pull it back.
            if (finite := np.isfinite(values)).any():
                rows, values = rows.take(finite), values[finite]
            size = np.nan_to_num(np.abs(values) * np.sqrt(rows.shares), nan=0, posinf=0)
            masses = rows.shares + size / (size.sum() or 1)
            if rows.term.kind == "equation":
                self._partitions[rows.term] = Partition.of(rows.points, masses, *np.transpose(self.balance.frame.box))
            elif rows.term.kind == "data":
                # Favouring the outliers would skew the fit.
                masses = rows.shares
            chosen.append(self.sampler.choose(rows, masses, counts[rows.term]))
        return chosen

    def _counts(self) -> dict[Term, int]:
        return dict(zip(self.terms, row_counts(self.terms, self.points), strict=True))

    def batch_of(self, rows: list[Rows]) -> Batch:
        return Batch(
            self.balance.frame, self.network, list(map(self.balance, rows)), self.dtype, self.device, self.meter
        )


def validation_score(rows: list[Rows], residuals: list[Array]) -> float:
    """The mean absolute residual, which ranks errors better than the mean square. Noisy data call for squares.

    A residual that is not a number counts as a miss by the field's whole scale.
    """
    residuals = [np.where(np.isfinite(r), r, np.sqrt(each.shares)) for each, r in zip(rows, residuals, strict=True)]
    if any(each.term.kind == "data" for each in rows):
        return float(np.sqrt(sum(values @ values for values in residuals)))
    return float(np.linalg.norm([np.abs(r) @ np.sqrt(each.shares) for each, r in zip(rows, residuals, strict=True)]))
