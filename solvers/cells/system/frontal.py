"""Cholesky's factor of a matrix of equal blocks, by nested dissection. All its arithmetic is on dense fronts."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import torch
from torch import Tensor

from solvers.cells.mesh.tree import Indices
from solvers.compute.device import uploaded
from solvers.compute.linalg import cholesky, lower_gram
from solvers.problem.problem import Array

_LEAF_WEIGHTS = 160


@dataclass(frozen=True)
class _Front:
    start: int
    stop: int
    """The blocks that it eliminates."""
    border: Indices
    """The later blocks that those are joined to."""
    children: list[tuple[int, list[tuple[int, int, int]]]]
    """Each child's number, and the runs of its border as (place there, place here, length)."""
    entries: slice
    rows: Indices
    columns: Indices
    """Where the matrix's own blocks go."""


class Dissection:
    """An order of elimination for blocks that sit at `positions` and are joined in `pairs`, [2, pairs]."""

    def __init__(self, positions: Array, pairs: Indices, width: int) -> None:
        self.count, self._positions, self._leaf = len(positions), positions, max(2, _LEAF_WEIGHTS // width)
        self._groups: list[tuple[Indices, list[int]]] = []
        self._side = np.zeros(self.count, dtype=np.int8)
        self._dissect(np.arange(self.count), pairs[:, pairs[0] != pairs[1]])
        self.order = np.concatenate([blocks for blocks, _ in self._groups])
        self.rank = np.argsort(self.order)
        ranks = np.c_[self.rank[pairs], np.tile(np.arange(self.count), (2, 1))]
        self.keys = np.unique(ranks.min(axis=0) * self.count + ranks.max(axis=0))
        """The blocks of the lower triangle, as column * count + row in the new order."""
        columns, rows = np.divmod(self.keys, self.count)
        self.fronts: list[_Front] = []
        for blocks, children in self._groups:
            start = self.fronts[-1].stop if self.fronts else 0
            stop = start + len(blocks)
            entries = slice(*np.searchsorted(columns, [start, stop]))
            reached = np.unique(np.concatenate([rows[entries], *(self.fronts[child].border for child in children)]))
            members = np.r_[start:stop, reached[reached >= stop]]
            runs = [(child, _runs(np.searchsorted(members, self.fronts[child].border))) for child in children]
            places = np.searchsorted(members, rows[entries]), columns[entries] - start
            self.fronts.append(_Front(start, stop, members[len(blocks) :], runs, entries, *places))

    def _dissect(self, blocks: Indices, pairs: Indices) -> list[int]:
        """Halve by the thinnest separator among the axes' medians. Returns the roots of what was made."""
        if not len(blocks):
            return []
        children, side = [], self._side
        if len(blocks) > self._leaf:
            choices = []
            for column in self._positions[blocks].T:
                order = np.argsort(column, kind="stable")
                middle = np.searchsorted(column[order], column[order[len(order) // 2]])
                middle = middle if middle > len(order) // 4 else len(order) // 2
                side[blocks[order[:middle]]], side[blocks[order[middle:]]] = 0, 1
                crossing = pairs[:, side[pairs[0]] != side[pairs[1]]].ravel()
                choices += [(np.unique(crossing[side[crossing] == own]), side[blocks]) for own in (0, 1)]
            separator, side[blocks] = min(choices, key=lambda choice: len(choice[0]))
            side[separator] = 2
            halves = [(blocks[side[blocks] == own], pairs[:, (side[pairs] == own).all(axis=0)]) for own in (0, 1)]
            children = [root for half in halves for root in self._dissect(*half)]
            if not len(blocks := separator):
                return children
        # Neighbours stay together, so that a child's border falls into few runs.
        along = np.ptp(self._positions[blocks], axis=0).argsort()
        self._groups.append((blocks[np.lexsort(self._positions[blocks].T[along])], children))
        return [len(self._groups) - 1]

    def size(self, width: int) -> tuple[float, float, float]:
        """The factor's floating-point operations and entries, and the entries of all its fronts."""
        own, border = np.array([(front.stop - front.start, len(front.border)) for front in self.fronts]).T * float(
            width
        )
        return (
            (own**3 / 3 + own * border * (own + border)).sum(),
            (own * (own + border)).sum(),
            ((own + border) ** 2).sum(),
        )


def _runs(places: Indices) -> list[tuple[int, int, int]]:
    starts = np.flatnonzero(np.diff(places, prepend=-2) != 1)
    return list(
        zip(starts.tolist(), places[starts].tolist(), np.diff(starts, append=len(places)).tolist(), strict=True)
    )


class Factor:
    def __init__(self, dissection: Dissection, blocks: Tensor, shift: float) -> None:
        """`blocks` follow `dissection.keys`, and `shift` is added to the diagonal. See `failed`."""
        self._width = width = blocks.shape[-1]
        self._order = torch.as_tensor(dissection.order, device=blocks.device)
        self._steps: list[tuple[slice, Tensor, Tensor, Tensor]] = []
        updates, failures = dict[int, Tensor](), []
        for number, front in enumerate(dissection.fronts):
            count, own = front.stop - front.start + len(front.border), (front.stop - front.start) * width
            matrix = blocks.new_zeros(count * width, count * width)
            rows, columns, border = (
                uploaded(each, blocks.device) for each in (front.rows, front.columns, front.border)
            )
            matrix.view(count, width, count, width)[rows, :, columns] = blocks[front.entries]
            matrix.diagonal()[:own] += shift
            for child, runs in front.children:
                update = updates.pop(child, matrix)
                spans = [(slice(a * width, (a + n) * width), slice(b * width, (b + n) * width)) for a, b, n in runs]
                for (from_columns, to_columns), (from_rows, to_rows) in combinations_with_replacement(spans, 2):
                    matrix[to_rows, to_columns].sub_(update[from_rows, from_columns])
            lower, failed = cholesky(matrix[:own, :own].contiguous())
            failures.append(failed)
            # A GPU is asked once, at the end.
            if failed.is_cpu and failed:
                break
            panel = torch.linalg.solve_triangular(lower, matrix[own:, :own].T, upper=False).T
            if len(panel):
                updates[number] = lower_gram(panel.contiguous()).sub_(matrix[own:, own:])
            self._steps.append((slice(front.start, front.stop), border, lower, panel))
        self.failed = bool(torch.stack(failures).any())

    def solve(self, right: Tensor) -> Tensor:
        """For [blocks, width, columns]."""
        values, columns = right[self._order], right.shape[-1]
        for own, border, lower, panel in self._steps:
            part = values[own].view(-1, columns)
            part.copy_(torch.linalg.solve_triangular(lower, part, upper=False))
            values.index_add_(0, border, (panel @ part).view(-1, self._width, columns), alpha=-1)
        for own, border, lower, panel in reversed(self._steps):
            part = values[own].view(-1, columns)
            part.addmm_(panel.T, values.index_select(0, border).view(-1, columns), alpha=-1)
            part.copy_(torch.linalg.solve_triangular(lower.T, part, upper=True))
        return torch.empty_like(values).index_copy_(0, self._order, values)
