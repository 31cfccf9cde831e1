"""Iterations that are decided on the host, without making a GPU wait for each decision."""

from collections.abc import Iterator

import torch
from torch import Tensor

from solvers.compute.work import Meter


def read_ahead[Trial](
    trials: Iterator[tuple[Trial, Tensor]], at_once: int, meter: Meter
) -> Iterator[tuple[Trial, list[float]]]:
    """Each trial with the numbers that judge it. On a GPU, `at_once` are made before their numbers are read together.

    Trials that the caller never takes count no work, so a budget buys the same training as on a CPU.
    """
    made: list[tuple[Trial, Tensor, float]] = []
    before = meter.work
    for trial, numbers in trials:
        made.append((trial, numbers, meter.work - before))
        meter.work = before
        if numbers.is_cpu or len(made) == at_once:
            yield from _read(made, meter)
            made = []
        before = meter.work
    yield from _read(made, meter)


def _read[Trial](made: list[tuple[Trial, Tensor, float]], meter: Meter) -> Iterator[tuple[Trial, list[float]]]:
    values = torch.cat([numbers for _, numbers, _ in made]).tolist() if made else []
    for trial, numbers, cost in made:
        meter.add(cost)
        yield trial, values[: len(numbers)]
        del values[: len(numbers)]
