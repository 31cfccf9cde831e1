"""The inferred constants. Each is one entry at the end of the weights: 0 at its guess, and of size 1 far from it."""

import math
from collections.abc import Sequence
from typing import Any

import sympy
import torch
from torch import Tensor

from solvers.problem.algebra.symbols import inferred_symbol
from solvers.problem.problem import Problem


def constant_entries(problem: Problem) -> slice:
    """Where they stand in the weights, in a gradient or among a Jacobian's directions."""
    return slice(-len(problem.inferred), None) if problem.inferred else slice(0)


def with_constants(problem: Problem, network_weights: Tensor, values: Sequence[float] | None = None) -> Tensor:
    """The whole vector, with the constants at these values, or else at their guesses."""
    entries = [0.0] * len(problem.inferred)
    for index, (constant, value) in enumerate(zip(problem.inferred, values or (), strict=False)):
        size = abs(constant.guess) or 1.0
        entries[index] = math.log(value / size) if constant.positive else (value - constant.guess) / size
    return torch.cat([network_weights, network_weights.new_tensor(entries)])


def inferred_values(problem: Problem, weights: Tensor) -> tuple[dict[sympy.Symbol, Tensor], list[Any]]:
    """Each constant, [..., 1], for weights [..., size]; and its derivative in its entry."""
    values, slopes = {}, []
    for index, constant in enumerate(problem.inferred):
        entry, size = weights[..., index - len(problem.inferred), None].double(), abs(constant.guess) or 1.0
        value = size * entry.exp() if constant.positive else constant.guess + size * entry
        values[inferred_symbol(index)] = value
        slopes.append(value if constant.positive else size)
    return values, slopes


def constants_of(problem: Problem, weights: Tensor) -> tuple[float, ...]:
    return tuple(map(float, inferred_values(problem, weights)[0].values()))


def shortened(problem: Problem, weights: Tensor, step: Tensor) -> Tensor:
    """A step in the same direction that moves no constant by more than a factor of a few.

    One that the data hardly feel yet would leap to where they never will.
    """
    if not problem.inferred:
        return step
    entries = constant_entries(problem)
    limits = zip(problem.inferred, weights[entries], strict=True)
    farthest = torch.stack([torch.ones_like(at) if constant.positive else 2 + at.abs() for constant, at in limits])
    return step / (step[entries].abs() / farthest).max().clamp(min=1)
