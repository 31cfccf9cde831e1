"""Weighted residuals on one set of points, with their gradient and their Jacobian."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
import torch
from torch import Tensor

from solvers.compute import work
from solvers.loss.sampling import Rows
from solvers.loss.terms import TARGET, Residual
from solvers.model.frame import INWARD, Frame, Inputs, sides_of
from solvers.network.jets import jets_for
from solvers.network.known import coordinates
from solvers.network.mlp import Layers, Network, Tape
from solvers.problem.algebra.symbols import inferred_symbol, normal_symbol, switch_symbol
from solvers.problem.problem import Array, Problem

# Bytes in one layer's jets for one chunk: a CPU wants them in its cache, a GPU wants few launches.
_CHUNK_BYTES = {"cpu": 3 << 19, "cuda": 1 << 28}


@dataclass(frozen=True)
class _Segment:
    residual: Residual
    columns: slice
    fixed: dict[sympy.Symbol, Tensor]


@dataclass(frozen=True)
class _Chunk:
    inputs: Inputs
    segments: list[_Segment]
    weights: Tensor
    rows: slice
    paired: bool
    """An interface: the second half of the points are the first half's other side, and weigh negatively."""

    def fold(self, values: Tensor) -> Tensor:
        return values.unflatten(-1, (2, -1)).sum(-2) if self.paired else values


def fixed_parts(rows: Rows, sides: Array) -> dict[sympy.Symbol, Array]:
    """The parts of a residual that the weights do not change."""
    known = {**coordinates(rows.points), TARGET: rows.targets}
    known |= {normal_symbol(axis): column for axis, column in enumerate(rows.normals.T)}
    known |= {switch_symbol(index): side for index, side in enumerate(sides)}
    with np.errstate(all="ignore"):
        return dict(zip(rows.term.residual.fixed_symbols, rows.term.residual.fixed(known), strict=True))


def sides_for(frame: Frame, rows: Rows, side: int = 1) -> Array:
    """The switches at a term's points. A boundary point takes the side that lies inside the domain."""
    sides = sides_of(frame.problem, rows.points - INWARD * rows.normals * frame.half, frame.box)
    if rows.term.switch is not None:
        sides[rows.term.switch] = side
    return sides


def inferred_values(problem: Problem, tail: Tensor) -> tuple[dict[sympy.Symbol, Tensor], list[Any]]:
    """The inferred constants for the last entries of the weights, and their slopes in those entries."""
    values, slopes = {}, []
    for index, constant in enumerate(problem.inferred):
        entry, size = tail[..., index, None].double(), abs(constant.guess) or 1.0
        value = size * entry.exp() if constant.positive else constant.guess + size * entry
        values[inferred_symbol(index)] = value
        slopes.append(value if constant.positive else size)
    return values, slopes


class Batch:
    def __init__(
        self,
        frame: Frame,
        network: Network,
        rows: Sequence[tuple[Rows, Array]],
        dtype: torch.dtype,
        device: torch.device,
        meter: work.Meter,
    ) -> None:
        """`rows` pairs each term's points with their weights; the residuals come in the same order."""
        self.frame, self.network, self.dtype, self.device, self.meter = frame, network, dtype, device, meter
        self.rows = [each for each, _ in rows]
        self.size = sum(map(len, self.rows))
        self.jets = jets_for(jet.orders for each in self.rows for jet in each.term.residual.jets.values())
        most = max(128, _CHUNK_BYTES[device.type] // (max(network.sizes) * len(self.jets) * dtype.itemsize))
        self._chunks: list[_Chunk] = []
        for parts in _split(rows, -(-self.size // -(-self.size // most))):
            self._chunks.append(self._chunk(parts))
        self.largest_chunk = max(len(chunk.weights) for chunk in self._chunks)
        self.pass_cost = work.pass_cost(network, len(self.jets), self.size, len(self._chunks), dtype)
        self.pass_cost += work.host_cost(0, 12 * len(rows))
        meter.add(work.host_cost(self.size * len(self.jets) * (network.sizes[0] + 2), 200 * len(rows)))

    def by_term(self, values: Tensor) -> list[Array]:
        return np.split(values.cpu().numpy(), np.cumsum([len(rows) for rows in self.rows])[:-1])

    def residuals(self, weights: Tensor) -> Tensor:
        """[..., rows] for weights [..., size]."""
        self.meter.add(self.pass_cost * weights[..., 0].numel())
        layers, (constants, _) = self._unpack(weights)
        parts = []
        for chunk in self._chunks:
            fields = chunk.inputs.fields(self.network.forward(layers, chunk.inputs.features, self.jets)[0])
            values = [each.residual.value(self._values(each, fields, constants))[0] for each in chunk.segments]
            parts.append(chunk.fold(torch.cat(values, -1) * chunk.weights))
        return torch.cat(parts, -1)

    def value_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The sum of the squared residuals, and its gradient."""
        self.meter.add(2.2 * self.pass_cost)
        gradient = weights.new_zeros(len(weights), dtype=self.dtype)
        views, parts = self.network.layers(gradient), []
        for chunk, tape, residuals, slopes, tail in self._linearised(weights):
            pull = 2 * chunk.weights * (residuals.repeat(2) if chunk.paired else residuals)
            self.network.add_gradient(tape, chunk.inputs.pull_back(slopes.mul_(pull)), views)
            if len(tail):
                gradient[self.network.size :] += tail @ pull
            parts.append(residuals)
        residuals = torch.cat(parts)
        return residuals @ residuals, gradient.to(weights.dtype)

    def linearise(self, weights: Tensor, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The residuals and their Jacobian, [weights, rows], written to `out` if that fits."""
        self.meter.add(2 * self.pass_cost + work.stream_cost(len(weights) * self.size * len(self.jets), self.dtype))
        if out is None or out.shape != (len(weights), self.size) or out.dtype != self.dtype:
            out = weights.new_empty((len(weights), self.size), dtype=self.dtype)
        parts = []
        for chunk, tape, residuals, slopes, tail in self._linearised(weights):
            columns = out.new_empty(len(out), len(chunk.weights)) if chunk.paired else out[:, chunk.rows]
            seed = chunk.inputs.pull_back(slopes.mul_(chunk.weights))
            self.network.write_jacobian(tape, seed, columns[: self.network.size])
            columns[self.network.size :] = tail * chunk.weights
            if chunk.paired:
                out[:, chunk.rows] = chunk.fold(columns)
            parts.append(residuals)
        return torch.cat(parts), out

    def _linearised(self, weights: Tensor) -> Iterator[tuple[_Chunk, Tape, Tensor, Tensor, Tensor]]:
        """Each chunk's tape, its weighted residuals, and their unweighted slopes in the fields and the constants."""
        layers, (constants, constant_slopes) = self._unpack(weights)
        for chunk in self._chunks:
            outputs, tape = self.network.forward(layers, chunk.inputs.features, self.jets)
            fields = chunk.inputs.fields(outputs)
            slopes, tail, values = torch.zeros_like(fields), fields.new_zeros(len(constants), fields.shape[-1]), []
            for each in chunk.segments:
                results = iter(each.residual.linearised(self._values(each, fields, constants)))
                values.append(next(results))
                for jet in each.residual.jets.values():
                    slopes[jet.unknown, self.jets.channel[jet.orders], each.columns] = next(results)
                for index in each.residual.inferred.values():
                    tail[index, each.columns] = next(results) * constant_slopes[index]
            yield chunk, tape, chunk.fold(torch.cat(values) * chunk.weights), slopes, tail

    def _unpack(self, weights: Tensor) -> tuple[Layers, tuple[dict[sympy.Symbol, Tensor], list[Any]]]:
        tail = weights[..., self.network.size :]
        return self.network.layers(weights.to(self.dtype)), inferred_values(self.frame.problem, tail)

    def _values(self, segment: _Segment, fields: Tensor, constants: dict[sympy.Symbol, Tensor]) -> dict:
        values = segment.fixed | constants
        for symbol, jet in segment.residual.jets.items():
            values[symbol] = fields[..., jet.unknown, self.jets.channel[jet.orders], segment.columns]
        return values

    def _chunk(self, parts: list[tuple[Rows, Array]]) -> _Chunk:
        first = self._chunks[-1].rows.stop if self._chunks else 0
        span, paired = slice(first, first + sum(len(rows) for rows, _ in parts)), parts[0][0].term.switch is not None
        segments, points, sides, weights, start = [], [], [], [], 0
        for side in (1, 0) if paired else (1,):
            for rows, row_weights in parts:
                points.append(rows.points)
                sides.append(sides_for(self.frame, rows, side))
                weights.append(row_weights if side else -row_weights)
                fixed = {symbol: self._tensor(part) for symbol, part in fixed_parts(rows, sides[-1]).items()}
                segments.append(_Segment(rows.term.residual, slice(start, start + len(rows)), fixed))
                start += len(rows)
        inputs = self.frame.prepare(np.concatenate(points), np.hstack(sides), self.jets, self.dtype, self.device)
        return _Chunk(inputs, segments, self._tensor(np.concatenate(weights)), span, paired)

    def _tensor(self, values: Array) -> Tensor:
        return torch.as_tensor(values, dtype=torch.float64, device=self.device)


def _split(rows: Sequence[tuple[Rows, Array]], most: int) -> Iterator[list[tuple[Rows, Array]]]:
    """Runs of at most `most` rows. Interfaces get runs of their own."""
    run: list[tuple[Rows, Array]] = []
    for each, weights in rows:
        start = 0
        while start < len(each):
            room = most - sum(len(part) for part, _ in run)
            if run and (not room or (run[0][0].term.switch is None) != (each.term.switch is None)):
                yield run
                run, room = [], most
            span = slice(start, start + room)
            run.append((each.take(span), weights[span]))
            start += room
    yield run
