"""Points made ready for the network, in chunks that fit a cache."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import sympy
import torch
from torch import Tensor

from solvers.compute.device import uploaded
from solvers.loss.residual import Residual
from solvers.model.frame import Frame, Inputs
from solvers.network.jets import Jets
from solvers.problem.algebra.symbols import Jet, switch_symbol
from solvers.problem.integrals.sites import Sites
from solvers.problem.problem import Array

Fields = Callable[[Array, Jet], Array]
"""One derivative of one field at some points."""

_MOST_COMBINED = 2048
"""Points in a chunk whose rows combine them: each needs a column of the Jacobian for a while."""


@dataclass(frozen=True)
class Summands:
    """A residual's weighted values at some points, which add up to `rows` rows."""

    residual: Residual
    sites: Sites
    sides: Array
    """[switches, points]"""
    weights: Array
    rows: int
    owners: np.ndarray | None = None
    """The row of each point, in rising order; None where each point is a row."""
    before: Fields | None = None

    def __len__(self) -> int:
        return len(self.weights)


@dataclass(frozen=True, eq=False)
class Segment:
    residual: Residual
    sites: Sites
    columns: slice
    fixed: dict[sympy.Symbol, Tensor]
    before: Fields | None


@dataclass(frozen=True)
class Chunk:
    inputs: Inputs
    segments: list[Segment]
    weights: Tensor
    rows: slice
    owners: Tensor | None
    """Counted from the chunk's first row."""

    def fold(self, values: Tensor) -> Tensor:
        """From [..., points] to [..., rows]."""
        if self.owners is None:
            return values
        sums = values.new_zeros(*values.shape[:-1], self.rows.stop - self.rows.start)
        return sums.scatter_add_(-1, self.owners.expand_as(values), values)

    def unfold(self, values: Tensor) -> Tensor:
        return values if self.owners is None else values[self.owners]


def fixed_parts(residual: Residual, known: Mapping[sympy.Symbol, Array], sides: Array) -> dict[sympy.Symbol, Array]:
    """The parts of a residual that the weights do not change."""
    known = {**known, **{switch_symbol(index): side for index, side in enumerate(sides)}}
    with np.errstate(all="ignore"):
        return dict(zip(residual.fixed_symbols, residual.fixed(known), strict=True))


def chunks_of(
    frame: Frame, parts: Sequence[Summands], most: int, jets: Jets, dtype: torch.dtype, device: torch.device
) -> list[Chunk]:
    """Chunks of about equal size, with at most `most` points. Rows of two points are never cut apart."""

    def tensor(values: Array) -> Tensor:
        return uploaded(values, device, torch.float64)

    chunks, total = [], max(1, sum(map(len, parts)))
    for run in _runs(parts, -(-total // -(-total // most))):
        segments, start = [], 0
        for part, span, _ in run:
            sites = part.sites.take(span)
            fixed = fixed_parts(part.residual, sites.known, part.sides[:, span])
            columns, start = slice(start, start + len(sites)), start + len(sites)
            tensors = {symbol: tensor(values) for symbol, values in fixed.items()}
            segments.append(Segment(part.residual, sites, columns, tensors, part.before))
        points = np.concatenate([each.sites.points for each in segments])
        inputs = frame.prepare(points, np.hstack([part.sides[:, span] for part, span, _ in run]), jets, dtype, device)
        weights = tensor(np.concatenate([part.weights[span] for part, span, _ in run]))
        rows = np.concatenate([owners for *_, owners in run])
        owners = None if run[0][0].owners is None else uploaded(rows - rows[0], device)
        chunks.append(Chunk(inputs, segments, weights, slice(int(rows[0]), int(rows[-1]) + 1), owners))
    return chunks


def _runs(parts: Sequence[Summands], most: int) -> Iterator[list[tuple[Summands, slice, np.ndarray]]]:
    """Spans of the parts, with the row of each point. Rows that combine points get runs of their own."""
    run: list[tuple[Summands, slice, np.ndarray]] = []
    first = 0
    for part in parts:
        owners = first + (np.arange(len(part)) if part.owners is None else part.owners)
        start, limit = 0, most if part.owners is None else min(_MOST_COMBINED, most + most % 2)
        while start < len(part):
            room = limit - sum(len(rows) for *_, rows in run)
            if run and (room <= 0 or (run[0][0].owners is None) != (part.owners is None)):
                yield run
                run, room = [], limit
            run.append((part, slice(start, start + room), owners[start : start + room]))
            start += room
        first += part.rows
    if run:
        yield run
