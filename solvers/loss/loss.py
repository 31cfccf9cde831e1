"""The loss of one network: its terms, their weights and the points that they are taken on."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from solvers.compute.work import Meter, host_cost
from solvers.loss.batch import Batch
from solvers.loss.chunks import Fields
from solvers.loss.partition import Partition
from solvers.loss.sampling import Sampler
from solvers.loss.scaling import Balance
from solvers.loss.terms import Rows, Term, row_counts, terms_of
from solvers.network.protocol import Network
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
        self.terms = terms_of(self.balance.frame, self.balance.constants)
        self._partitions: dict[Term, Partition | None] = {}
        self._scored: tuple[Tensor, Batch, list[Array]] | None = None

    def score(self, weights: Tensor) -> float:
        """How well the weights do on a pool of points that they have never seen. The points in use stay."""
        pool = self.pool(max(1, min(_POOL, _LARGEST_POOL // self.points)))
        self._scored = weights, pool, pool.by_term(pool.residuals(weights))
        return validation_score(pool.rows, self._scored[2])

    def redraw(self, weights: Tensor) -> None:
        """Replace the points in use. Right after `score` of the same weights, they come from its pool."""
        if self._scored is None or self._scored[0] is not weights:
            self.score(weights)
        assert self._scored is not None
        self.batch, self._scored = self.batch_of(self.adapt(*self._scored[1:])), None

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
            self._scored = None
            self.redraw(weights)
        return crowded

    def pool(self, factor: int) -> Batch:
        """Fresh points, `factor` times as many as are in use."""
        spent = self.sampler.work
        rows = [
            term.draw(self.sampler, count * factor if count > 1 else 1, self.before, self._partitions.get(term))
            for term, count in self._counts().items()
        ]
        self.meter.add(host_cost(sum(each.points.size for each in rows) * 20, 200 * len(rows)))
        self.meter.add(self.sampler.work - spent)
        return self.batch_of([each for each in rows if len(each)])

    def adapt(self, pool: Batch, residuals: list[Array]) -> list[Rows]:
        """Choose from a pool where the residual is large, and make later pools denser there."""
        chosen, counts = [], self._counts()
        for rows, values in zip(pool.rows, residuals, strict=True):
            # A field may stray out of a root's domain here and there; the other points can still pull it back.
            if (finite := np.isfinite(values)).any():
                rows, values = rows.take(finite), values[finite]
            masses, count = rows.term.masses(rows, values), counts[rows.term]
            self._partitions[rows.term] = rows.term.partition(rows, masses)
            if rows.focused is not None:
                # Small things keep their points while the residual is small there, or it would not stay so.
                masses = masses + rows.focused * masses.sum() / len(rows)
                count += round(count * rows.focused.mean())
            if count < len(rows):
                picked, chances = self.sampler.choose(masses, count)
                rows = rows.take(picked, rows.shares[picked] / chances)
            chosen.append(rows)
        return chosen

    def _counts(self) -> dict[Term, int]:
        return dict(zip(self.terms, row_counts(self.terms, self.points), strict=True))

    def batch_of(self, rows: list[Rows]) -> Batch:
        self.meter.add(sum(map(self.balance.cost, rows)))
        weighted = list(map(self.balance, rows))
        return Batch(self.balance.frame, self.network, weighted, self.dtype, self.device, self.meter)


def validation_score(rows: list[Rows], residuals: list[Array]) -> float:
    """The mean absolute residual, which ranks errors better than the mean square. Noisy data call for squares.

    A residual that is not a number counts as a miss by the field's whole scale.
    """
    residuals = [np.where(np.isfinite(r), r, np.sqrt(each.shares)) for each, r in zip(rows, residuals, strict=True)]
    if any(each.term.measured for each in rows):
        return float(np.sqrt(sum(values @ values for values in residuals)))
    return float(np.linalg.norm([np.abs(r) @ np.sqrt(each.shares) for each, r in zip(rows, residuals, strict=True)]))
