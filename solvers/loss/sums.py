"""Rows that are weighted sums of a residual over points, with their gradient and their Jacobian.

Most rows have one point. An interface's has two, and an integral's has one for each node of its rule.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from solvers.compute import work
from solvers.loss.chunks import Chunk, Segment, Summands, chunks_of
from solvers.model.constants import constant_entries, inferred_values
from solvers.model.frame import Frame
from solvers.network.jets import jets_for
from solvers.network.protocol import Network

# Bytes in one layer's jets for one chunk: a CPU wants them in its cache, a GPU wants few launches.
_CHUNK_BYTES = {"cpu": 3 << 19, "cuda": 1 << 28}


class _Linearised(NamedTuple):
    """One chunk's weighted sums, and the unweighted derivatives of the residual at each of its points."""

    chunk: Chunk
    tape: Any
    sums: Tensor
    in_fields: Tensor
    in_constants: Tensor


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
        self.jets = jets_for(
            [(0,) * len(frame.box), *(jet.orders for part in parts for jet in part.residual.jets.values())]
        )
        most = max(128, _CHUNK_BYTES[device.type] // (max(network.sizes) * len(self.jets) * dtype.itemsize))
        self._chunks = chunks_of(frame, parts, most, self.jets, dtype, device)
        self.largest_chunk = max((len(chunk.weights) for chunk in self._chunks), default=0)
        self.pass_cost = network.pass_cost(len(self.jets), self._points, len(self._chunks), dtype)
        self.pass_cost += work.host_cost(0, 12 * len(parts))
        meter.add(work.host_cost(self._points * len(self.jets) * (network.sizes[0] + 2), 200 * len(parts)))

    def residuals(self, weights: Tensor) -> Tensor:
        """[..., rows] for weights [..., size]."""
        self.meter.add(self.pass_cost * weights[..., 0].numel())
        constants, _ = inferred_values(self.frame.problem, weights)
        sums, lowered = weights.new_zeros(*weights.shape[:-1], self.size, dtype=torch.float64), weights.to(self.dtype)
        for chunk in self._chunks:
            fields = chunk.inputs.fields(self.network.forward(lowered, chunk.inputs.features, self.jets)[0])
            values = [each.residual.value(self._values(each, fields, constants))[0] for each in chunk.segments]
            sums[..., chunk.rows] += chunk.fold(torch.cat(values, -1) * chunk.weights)
        return sums

    def value_and_gradient(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        """The sum of the squared residuals, and its gradient."""
        gradient = weights.new_zeros(len(weights), dtype=self.dtype)
        self.meter.add(2.2 * self.pass_cost)
        parts = []
        for chunk, tape, sums, in_fields, in_constants in self._linearised(weights):
            pull = 2 * chunk.weights * chunk.unfold(sums)
            self.network.add_gradient(tape, chunk.inputs.pull_back(in_fields.mul_(pull)), gradient)
            if len(in_constants):
                gradient[constant_entries(self.frame.problem)] += in_constants @ pull
            parts.append(sums)
        residuals = torch.cat(parts)
        return residuals @ residuals, gradient.to(weights.dtype)

    def linearise(self, weights: Tensor, out: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The residuals and their Jacobian, [weights, rows], written to `out` if that fits."""
        self.meter.add(2 * self.pass_cost + work.stream_cost(len(weights) * self._points * len(self.jets), self.dtype))
        if out is None or out.shape != (len(weights), self.size) or out.dtype != self.dtype:
            out = weights.new_empty((len(weights), self.size), dtype=self.dtype)
        residuals = weights.new_zeros(self.size, dtype=torch.float64)
        for chunk in self._chunks:
            if chunk.owners is not None:
                out[:, chunk.rows] = 0
        for chunk, tape, sums, in_fields, in_constants in self._linearised(weights):
            columns = out[:, chunk.rows] if chunk.owners is None else out.new_empty(len(out), len(chunk.weights))
            seed = chunk.inputs.pull_back(in_fields.mul_(chunk.weights))
            self.network.write_jacobian(tape, seed, columns[: self.network.size])
            columns[constant_entries(self.frame.problem)] = in_constants * chunk.weights
            if chunk.owners is not None:
                out[:, chunk.rows] += chunk.fold(columns)
            residuals[chunk.rows] += sums
        return residuals, out

    def _linearised(self, weights: Tensor) -> Iterator[_Linearised]:
        (constants, constant_slopes), lowered = inferred_values(self.frame.problem, weights), weights.to(self.dtype)
        for chunk in self._chunks:
            outputs, tape = self.network.forward(lowered, chunk.inputs.features, self.jets)
            fields = chunk.inputs.fields(outputs)
            in_fields, in_constants = torch.zeros_like(fields), fields.new_zeros(len(constants), fields.shape[-1])
            values = []
            for each in chunk.segments:
                results = iter(each.residual.linearised(self._values(each, fields, constants)))
                values.append(next(results))
                for jet in each.residual.jets.values():
                    in_fields[jet.unknown, self.jets.channel[jet.orders], each.columns] = next(results)
                for index in each.residual.inferred.values():
                    in_constants[index, each.columns] = next(results) * constant_slopes[index]
            yield _Linearised(chunk, tape, chunk.fold(torch.cat(values) * chunk.weights), in_fields, in_constants)

    def _values(self, segment: Segment, fields: Tensor, constants: dict) -> dict:
        values = segment.fixed | constants
        for symbol, jet in segment.residual.jets.items():
            values[symbol] = fields[..., jet.unknown, self.jets.channel[jet.orders], segment.columns]
        return values
