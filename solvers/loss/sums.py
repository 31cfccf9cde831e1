"""Rows that are weighted sums of a residual over points, with their gradient and their Jacobian.

Most rows have one point. An interface's has two, and an integral's has one for each node of its rule.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import sympy
import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.device import CPU, uploaded
from solvers.compute.memory import chunk_bytes
from solvers.loss.chunks import Chunk, Segment, Summands, chunks_of
from solvers.loss.links import Reach
from solvers.model.constants import constant_entries, inferred_values
from solvers.model.frame import Frame
from solvers.model.piece import Piece
from solvers.network.jets import jets_for
from solvers.network.protocol import Network

_TRIALS_A_NODE = 2
"""Forward passes that finding a quadrature rule takes, about."""


class _Link(NamedTuple):
    """A nonlocal value at a segment's points: the rows that give it, the one that each point takes, and an offset."""

    sums: "Sums"
    picks: Tensor | slice
    offset: Tensor


class _Linearised(NamedTuple):
    """One chunk's weighted sums, and the unweighted derivatives of the residual at each of its points."""

    chunk: Chunk
    tape: Any
    sums: Tensor
    in_fields: Tensor
    in_constants: Tensor
    in_links: list[tuple[_Link, slice, Tensor]]


class Sums:
    def __init__(
        self,
        frame: Frame,
        network: Network,
        parts: Sequence[Summands],
        dtype: torch.dtype,
        device: torch.device,
        meter: work.Meter,
    ) -> None:
        """The rows come in the order of the parts."""
        self.frame, self.network, self.dtype, self.device, self.meter = frame, network, dtype, device, meter
        self.size, self._points = sum(part.rows for part in parts), sum(map(len, parts))
        wanted = [jet.orders for part in parts for jet in part.residual.jets.values()]
        self.jets, self._reads_fields = jets_for(wanted or [(0,) * len(frame.box)]), bool(wanted)
        point_bytes = max(network.sizes) * len(self.jets) * dtype.itemsize
        most, most_on_cpu = (max(128, chunk_bytes(each) // point_bytes) for each in (device, CPU))
        self._chunks = chunks_of(frame, parts, most, self.jets, dtype, device)
        ends = zip(parts, accumulate(part.rows for part in parts), strict=True)
        self._combined = [slice(end - part.rows, end) for part, end in ends if part.owners is not None]
        self._links: dict[Segment, dict[sympy.Symbol, _Link]] = {}
        self.largest_chunk = max((len(chunk.weights) for chunk in self._chunks), default=0)
        calls = -(-self._points // most_on_cpu) + bool(self._combined)
        self.pass_cost = bool(wanted) * network.pass_cost(len(self.jets), self._points, calls, dtype)
        self.pass_cost += work.host_cost(0, 12 * len(parts))
        meter.add(work.host_cost(self._points * len(self.jets) * (network.sizes[0] + 2), 200 * len(parts)))

    def residuals(self, weights: Tensor) -> Tensor:
        """[..., rows] for weights [..., size]."""
        self.meter.add(self.pass_cost * weights[..., 0].numel())
        constants, _ = inferred_values(self.frame.problem, weights)
        sums, lowered = weights.new_zeros(*weights.shape[:-1], self.size, dtype=torch.float64), weights.to(self.dtype)
        for chunk in self._chunks:
            fields = self._forward(chunk, lowered)[0]
            values = [each.residual.value(self._values(each, fields, constants, weights))[0] for each in chunk.segments]
            sums[..., chunk.rows] += chunk.fold(torch.cat(values, -1) * chunk.weights)
        return sums

    def value_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The sum of the squared residuals, and its gradient. No row may be cut apart by the chunks."""
        gradient = weights.new_zeros(len(weights), dtype=self.dtype)
        residuals = torch.cat(self._add_gradient(weights, gradient))
        return residuals @ residuals, gradient.to(weights.dtype)

    def linearise(self, weights: Tensor, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The residuals and their Jacobian, [weights, rows], written to `out` if that fits."""
        passes = len(self.jets) + 4 * bool(self._combined)
        self.meter.add(2 * self.pass_cost + work.stream_cost(len(weights) * self._points * passes, self.dtype))
        if out is None or out.shape != (len(weights), self.size) or out.dtype != self.dtype:
            out = weights.new_empty((len(weights), self.size), dtype=self.dtype)
        residuals = weights.new_zeros(self.size, dtype=torch.float64)
        for rows in self._combined:
            out[:, rows] = 0
        for chunk, tape, sums, in_fields, in_constants, in_links in self._linearised(weights):
            columns = out[:, chunk.rows] if chunk.owners is None else out.new_empty(len(out), len(chunk.weights))
            if self._reads_fields:
                seed = chunk.inputs.pull_back(in_fields.mul_(chunk.weights))
                self.network.write_jacobian(tape, seed, columns[: self.network.size])
            else:
                columns.zero_()
            columns[constant_entries(self.frame.problem)] = in_constants * chunk.weights
            for link, span, slope in in_links:
                inner = link.sums.linearise(weights)[1][:, link.picks]
                columns[:, span].addcmul_(inner, (slope * chunk.weights[span]).to(self.dtype))
                self.meter.add(work.stream_cost(4 * inner.numel(), self.dtype))
            if chunk.owners is not None:
                out[:, chunk.rows] += chunk.fold(columns)
            residuals[chunk.rows] += sums
        return residuals, out

    def _add_gradient(self, weights: Tensor, gradient: Tensor, pulls: Tensor | None = None) -> list[Tensor]:
        """Add the gradient of the rows times `pulls`, or else of their squares. The result is each chunk's rows."""
        self.meter.add(2.2 * self.pass_cost)
        found = []
        for chunk, tape, sums, in_fields, in_constants, in_links in self._linearised(weights):
            pull = chunk.weights * chunk.unfold(2 * sums if pulls is None else pulls[chunk.rows])
            if self._reads_fields:
                self.network.add_gradient(tape, chunk.inputs.pull_back(in_fields.mul_(pull)), gradient)
            if len(in_constants):
                gradient[constant_entries(self.frame.problem)] += in_constants @ pull
            for link, span, slope in in_links:
                inner = slope * pull[span]
                if isinstance(link.picks, Tensor):
                    inner = inner.new_zeros(link.sums.size).index_add_(0, link.picks, inner)
                link.sums._add_gradient(weights, gradient, inner)
            found.append(sums)
        return found

    def _forward(self, chunk: Chunk, weights: Tensor) -> tuple[Tensor, Any]:
        if not self._reads_fields:
            return chunk.weights[None, None], None
        outputs, tape = self.network.forward(weights, chunk.inputs.features, self.jets)
        return chunk.inputs.fields(outputs), tape

    def _linearised(self, weights: Tensor) -> Iterator[_Linearised]:
        (constants, constant_slopes), lowered = inferred_values(self.frame.problem, weights), weights.to(self.dtype)
        for chunk in self._chunks:
            (fields, tape), values, in_links = self._forward(chunk, lowered), [], []
            in_fields, in_constants = torch.zeros_like(fields), fields.new_zeros(len(constants), fields.shape[-1])
            for each in chunk.segments:
                results = iter(each.residual.linearised(self._values(each, fields, constants, weights)))
                values.append(next(results))
                for jet in each.residual.jets.values():
                    in_fields[jet.unknown, self.jets.channel[jet.orders], each.columns] = next(results)
                for index in each.residual.inferred.values():
                    in_constants[index, each.columns] = next(results) * constant_slopes[index]
                in_links += [(link, each.columns, next(results)) for link in self._links.get(each, {}).values()]
            sums = chunk.fold(torch.cat(values) * chunk.weights)
            yield _Linearised(chunk, tape, sums, in_fields, in_constants, in_links)

    def _values(self, segment: Segment, fields: Tensor, constants: dict, weights: Tensor) -> dict:
        values = segment.fixed | constants
        for symbol, jet in segment.residual.jets.items():
            values[symbol] = fields[..., jet.unknown, self.jets.channel[jet.orders], segment.columns]
        if segment.residual.nonlocals:
            if segment not in self._links:
                self._links[segment] = dict(self._linked(segment, weights))
            for symbol, link in self._links[segment].items():
                values[symbol] = link.sums.residuals(weights)[..., link.picks] + link.offset
        return values

    def _linked(self, segment: Segment, weights: Tensor) -> Iterator[tuple[sympy.Symbol, _Link]]:
        """The rules suit the first weights that these points meet."""
        piece = Piece(self.frame, self.network, weights.reshape(-1, weights.shape[-1])[0].double())
        for symbol, part, picks, offset in Reach(piece, segment.before).links(
            segment.residual.expression, segment.sites
        ):
            sums = Sums(self.frame, self.network, [part], self.dtype, self.device, self.meter)
            self.meter.add(_TRIALS_A_NODE * sums.pass_cost + work.host_cost(20 * len(part), 400))
            taken = slice(None) if picks is None else uploaded(picks, self.device)
            yield symbol, _Link(sums, taken, uploaded(offset, self.device))
