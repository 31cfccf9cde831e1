"""A function of one tensor as a CUDA graph: one launch in place of hundreds."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor

from solvers.compute.work import Meter
from solvers.errors import InputError

Function = Callable[[Tensor], tuple[Tensor, ...]]
_AGREEMENT = 1e-3


class _Recording(NamedTuple):
    graph: "torch.cuda.CUDAGraph"
    argument: Tensor
    results: tuple[Tensor, ...]

    def replay(self, argument: Tensor) -> tuple[Tensor, ...]:
        self.argument.copy_(argument)
        self.graph.replay()
        return tuple(each.clone() for each in self.results)


class Replay:
    """Calls a function as it is the first time, which fills its caches, and records it the second.

    It stays as it is on a CPU, if it needs the host midway, or if the recording gives other numbers.
    """

    def __init__(self, meter: Meter) -> None:
        self._meter, self._calls, self._cost = meter, 0, 0.0
        self._recording: _Recording | None = None

    def __call__(self, function: Function, argument: Tensor) -> tuple[Tensor, ...]:
        """The function must be the same every time. Keeping it here would keep its owner's memory in a cycle."""
        if self._recording:
            self._meter.add(self._cost)
            return self._recording.replay(argument)
        self._calls += 1
        if self._calls == 2 and argument.is_cuda:
            before = self._meter.work
            self._recording = _recorded(function, argument)
            # The rehearsal and the recording have each counted one call.
            self._cost, self._meter.work = (self._meter.work - before) / 2, before
            return self(function, argument)
        return function(argument)


def _recorded(function: Function, argument: Tensor) -> _Recording | None:
    try:
        with torch.cuda.device(argument.device):
            graph, fixed, stream = torch.cuda.CUDAGraph(), argument.clone(), _stream(argument.device)
            # A rehearsal finds a wait before it can break a recording, and prepares the libraries on this stream.
            stream.wait_stream(torch.cuda.current_stream())
            try:
                with torch.cuda.stream(stream), _waits_refused():
                    expected = function(fixed)
            finally:
                torch.cuda.current_stream().wait_stream(stream)
            with torch.cuda.graph(graph, stream=stream):
                recording = _Recording(graph, fixed, function(fixed))
            pairs = zip(recording.replay(argument), expected, strict=True)
            agree = torch.stack([(found - right).norm() <= _AGREEMENT * right.norm() for found, right in pairs])
            return recording if agree.all() else None
    except (RuntimeError, InputError) as error:  # the second wraps the first, from a user's network
        logging.getLogger("pinnsmith").debug("No CUDA graph: %s", error)
        return None


@cache
def _stream(device: torch.device) -> "torch.cuda.Stream":
    """One for all recordings, since cuBLAS keeps a workspace for each stream that it meets."""
    return torch.cuda.Stream(device)


@contextmanager
def _waits_refused() -> Iterator[None]:
    before = torch.cuda.get_sync_debug_mode()
    with warnings.catch_warnings(action="ignore"):
        torch.cuda.set_sync_debug_mode("error")
        try:
            yield
        finally:
            torch.cuda.set_sync_debug_mode(before)
