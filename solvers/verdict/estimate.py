"""The error of a network's answer, estimated from the equations alone and carried from each window into the next."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.least_squares import DenseLeastSquares, Solver
from solvers.loss.chunks import Fields
from solvers.loss.sampling import Sampler
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array
from solvers.verdict.error_equation import MOST_DIRECTIONS, Corrections, ErrorEquation
from solvers.verdict.inference import Inference
from solvers.verdict.null_spaces import conflict_in, freedom_of
from solvers.verdict.record import Estimate
from solvers.verdict.smoothness import smoothed
from solvers.verdict.stability import mode_of

_SHUFFLES = 12
_FEWEST_DIRECTIONS = 400
# What no change of the weights removes from the residual is rough, and integrating a rough function shrinks it.
# What few weights leave is less rough.
_REMAINDER_GAIN, _MANY_WEIGHTS = 0.1, 250
# A huge miss on a few points may be removed on those points alone, which says nothing of the places between them.
_LEAST_GAIN, _LEAST_GAIN_IN_A_FEATURE = 1e-3, 0.1
_INHERITED = 10


def estimate_error(
    pieces: Sequence[Piece],
    sampler: Sampler,
    meter: work.Meter,
    before: Model | None = None,
    most: int = MOST_DIRECTIONS,
    thorough: bool = False,
    solver: Solver = DenseLeastSquares,
) -> Estimate:
    """For consecutive windows, taking what `before` hands to the first as right.

    Only a `thorough` one looks for null spaces and instability, which a result needs and a step of training does not.
    """
    problem, windows, residuals, conflicts = pieces[0].problem, list[Corrections](), [0.0], []
    scales = np.max([piece.frame.scales for piece in pieces], axis=0)
    estimate = Estimate(Model(tuple(pieces)), partial(_samples, windows, meter), 0 * scales, scales, 0.0)
    for piece in pieces:
        equation = ErrorEquation(piece, before, sampler, meter, most, solver)
        whole, prior = smoothed(equation)
        right = _disturbances(whole, estimate.samples if windows else None)
        if whole.system is not None and (problem.inferred or problem.data is not None):
            estimate, corrections = _with_inference(estimate, whole, right, prior.noise if prior else 0.0)
        else:
            corrections = whole.corrections(right)
        if thorough and equation.system is not None:
            if not windows:
                mode = mode_of(equation)
                estimate = replace(estimate, freedom=freedom_of(equation), stable=mode.stable if mode else None)
            # A fit bends the equations smoothly towards the measurements, and a window inherits the last one's misses.
            if problem.data is None:
                conflicts.append(conflict_in(equation, _INHERITED * residuals[-1]))
        residuals.append(equation.residuals[~equation.measured].norm().item() if equation.system else np.inf)
        if residuals[-1] == max(residuals):
            estimate = replace(estimate, small_culprit=equation.small_culprit())
        windows.append(corrections)
        before = Model((*before.pieces, piece) if before else (piece,))
    conflict = max(filter(None, conflicts), key=lambda each: each.size, default=None)
    squares = [np.square(each.remainder * np.array(each.tangents.piece.frame.scales)) for each in windows]
    lengths = [piece.frame.share_of(problem.interior) for piece in pieces]
    gain = _REMAINDER_GAIN * max(1, _MANY_WEIGHTS / min(piece.parameters for piece in pieces)) ** 0.5
    rough = np.sqrt(np.average(squares, axis=0, weights=lengths)) * (1 if conflict else gain)
    least = _LEAST_GAIN if estimate.small_culprit is None else _LEAST_GAIN_IN_A_FEATURE
    rough = np.maximum(rough, least * max(residuals) * scales)
    return replace(estimate, rough=rough, residual=max(residuals), conflict=conflict)


def affordable_directions(pieces: Sequence[Piece], allowance: float) -> int:
    """As many of a piece's weights as the estimate can vary within some work."""
    size = MOST_DIRECTIONS
    while size > _FEWEST_DIRECTIONS:
        used = [min(size, piece.network.size) for piece in pieces]
        if 2 * sum(work.gram_cost(count, 5 * count, torch.float64) for count in used) < allowance:
            break
        size = size * 4 // 5
    return size


def _disturbances(equation: ErrorEquation, carried: Fields | None) -> Tensor:
    """The residuals, and copies with their signs shuffled, which show what misses of this size could do unseen.

    `carried` gives samples of the error of the windows before, which move what they hand over.
    """
    residuals = equation.residuals[:, None]
    signs = residuals.new_tensor(equation.rng.choice([-1, 1], (len(residuals), _SHUFFLES)) / _SHUFFLES**0.5)
    right = torch.cat([residuals, residuals * signs * equation.physical[:, None]], 1)
    for rows, weights, part in equation.by_term(right):
        if carried:
            part += part.new_tensor(weights[:, None] * rows.term.inherited(rows, equation.piece, carried))
    return right


def _with_inference(
    estimate: Estimate, equation: ErrorEquation, right: Tensor, prior_noise: float
) -> tuple[Estimate, Corrections]:
    inference = Inference(equation)
    more = inference.disturbances(prior_noise)
    corrections = equation.corrections(torch.cat([right, more.own, more.noise], 1))
    entries = corrections.changes[len(corrections.changes) - len(inference.slopes) :]
    samples = entries.cpu().numpy() * inference.slopes[:, None]
    covariance = inference.identified(samples @ samples.T + more.rounding)
    found = {"constant_samples": samples, "covariance": covariance, "misfits": more.misfits}
    return replace(estimate, noise_samples=more.noise.shape[1], **found), corrections


@torch.inference_mode()
def _samples(windows: Sequence[Corrections], meter: work.Meter, points: Array, jet: Jet) -> Array:
    time = windows[0].tangents.piece.problem.time
    ends = [] if time is None else [each.tangents.piece.box[time][1] for each in windows[:-1]]
    owners, samples = np.searchsorted(ends, points[:, time or 0]), np.empty((len(points), windows[0].changes.shape[1]))
    for owner in np.unique(owners).tolist():
        samples[owners == owner] = windows[owner].at(points[owners == owner], jet, meter).cpu().numpy()
    return samples
