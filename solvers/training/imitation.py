"""A network made to resemble given fields, so that training starts near them."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sympy
import torch
from torch import Tensor

from solvers.compute.least_squares import DenseLeastSquares
from solvers.compute.work import Meter, stream_cost
from solvers.model.frame import Frame, sides_of
from solvers.model.piece import Piece
from solvers.network.jets import jets_for
from solvers.network.known import known_jets
from solvers.phases.descent import descend
from solvers.problem.problem import Array, Problem

Guess = Callable[[Array], Array]
"""From [points, axes] to [unknowns, points]; NaN where a field is left free."""
_STEPS = 12
# A guess may contradict a built-in condition, and must not be followed into the kink that this makes.
_LEAST_DAMPING = 1e-8
_MOST_ROWS = 2048


def stated_guess(problem: Problem) -> Guess | None:
    """What the file's [guess] says."""
    if not problem.guesses:
        return None
    fields = tuple(problem.guesses.get(unknown, sympy.nan) for unknown in range(len(problem.unknowns)))
    return lambda points: known_jets(fields, jets_for([(0,) * len(problem.axes)]), points)[:, 0]


def scaled_for(frame: Frame, values: Array) -> Frame:
    """With scales at least as large as these fields' distances from their offsets."""
    misses = np.nan_to_num(values - np.array(frame.offsets)[:, None], posinf=0, neginf=0)
    return replace(frame, scales=tuple(map(float, np.maximum(frame.scales, np.sqrt(np.mean(misses**2, axis=1))))))


def imitating(piece: Piece, points: Array, values: Array, meter: Meter) -> Piece:
    frame, network, device = piece.frame, piece.network, piece.weights.device
    count = max(32, _MOST_ROWS // len(values))
    points, values, jets = points[:count], values[:, :count], jets_for([(0,) * points.shape[1]])
    inputs = frame.prepare(points, sides_of(frame.problem, points, frame.box), jets, torch.float64, device)
    targets = piece.weights.new_tensor(np.nan_to_num(values, posinf=0, neginf=0))
    emphasis = piece.weights.new_tensor(np.isfinite(values) / np.array(frame.scales)[:, None])
    cost = network.pass_cost(1, len(points), 1, torch.float64)

    def misses(weights: Tensor) -> Tensor:
        meter.add(cost)
        return (
            (inputs.fields(network.forward(weights, inputs.features, jets)[0])[:, 0] - targets) * emphasis
        ).flatten()

    def jacobian(weights: Tensor) -> Tensor:
        out = weights.new_empty(network.size, *targets.shape)
        for unknown in range(len(targets)):
            seed = torch.zeros_like(targets)
            seed[unknown] = emphasis[unknown]
            _, tape = network.forward(weights, inputs.features, jets)
            network.write_jacobian(tape, inputs.pull_back(seed[:, None]), out[:, unknown])
        meter.add(2 * cost * len(targets) + stream_cost(out.numel(), out.dtype))
        return out.flatten(1)

    weights, damping = piece.weights[: network.size], 1e-3
    for _ in range(_STEPS):
        found = descend(misses, DenseLeastSquares(jacobian(weights), meter), weights, misses(weights), damping, meter)
        weights, damping = found.weights, max(found.damping, _LEAST_DAMPING)
        if not found.moved:
            break
    return replace(piece, weights=torch.cat([weights, piece.weights[network.size :]]))
