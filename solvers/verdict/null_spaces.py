"""The two null spaces of the linearised problem: changes that nothing notices, and residuals that nothing removes."""

from collections import defaultdict
from itertools import product

import numpy as np
import torch
from torch import Tensor

from solvers.compute.least_squares import LeastSquares
from solvers.loss.scaling import wavenumbers
from solvers.model.piece import Piece
from solvers.network.mlp import Mlp
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array, Problem
from solvers.verdict.error_equation import ErrorEquation
from solvers.verdict.record import Conflict, Freedom
from solvers.verdict.scatter import scatter

_MODES, _FIELD_VALUES = 6, 512
_SUSPICIOUS, _CERTAIN, _UNSETTLED = 300.0, 3e6, 2.0
"""Amplifications: the size of a change of the fields, in their scales, over that of the residual that it causes."""
_WAVY, _SINES = 2.5, 96
_UNDRIVEN = 1e-14
_MORE_DAMPING = 1e-15
_NOTICEABLE = 0.03
_DEGREE = 3
_MOST_NAMED = 4
_SMOOTH_SHARE = 0.5
_ROUNDING = 2e-6


def freedom_of(equation: ErrorEquation) -> Freedom | None:
    """A network has no reason to hold a mode that the answer lacks, so waves are also tried on a basis of their own."""
    found = _freedom(equation)
    if found is None and (waves := _of_waves(equation)) is not None and waves.system is not None:
        return _freedom(waves)
    return found


def _of_waves(equation: ErrorEquation) -> ErrorEquation | None:
    """The same linear problem on many sines of about its own wavenumber, if it has one."""
    frame, problem, sampler = equation.piece.frame, equation.piece.problem, equation.sampler
    if problem.inferred or _has_start(problem) or any(rows.term.residual.nonlinear for rows in equation.rows):
        return None
    waves = wavenumbers(frame, equation.rows, ())
    if not problem.space or waves.max() < _WAVY:
        return None
    reach = np.array([1.0 if axis is None else max(1.0, waves[axis]) for axis in frame.feature_axes])
    network = Mlp((len(reach), _SINES, frame.outputs), fourier=True)
    piece = Piece(frame, network, network.initial(reach, sampler.rng).to(equation.residuals.device))
    return ErrorEquation(piece, None, sampler, equation.meter, solver=equation.solver)


def _freedom(equation: ErrorEquation) -> Freedom | None:
    """A network only approximates a null vector, so a large amplification alone does not prove one.

    That of a problem that is merely ill-conditioned is a property of the problem, and half of the weights find the
    same. That of a null vector is as large as the approximation is good, and grows with the weights.
    """
    assert equation.system is not None
    piece, scales = equation.piece, equation.piece.frame.scales
    points, _ = scatter(piece.problem, piece.problem.interior, max(32, _FIELD_VALUES // len(scales)), piece.box)
    jets = [Jet(unknown, (0,) * len(piece.box)) for unknown in range(len(scales))]
    parts = [equation.tangents.at(points, jet, equation.meter) / scales[jet.unknown] for jet in jets]
    if len(piece.problem.equations) < len(scales):
        # Any bump between two measurements fits them, so an unknown field is taken to be smooth.
        basis = parts[0].new_tensor(np.linalg.qr(_polynomials(points))[0])
        parts = [basis @ (basis.T @ part) for part in parts]
    fields = torch.cat(parts) / len(points) ** 0.5
    modes = _least_noticed(equation.system, fields, equation.rng)
    # Where nothing drives the fields, they come out as zero whatever else would do, and no residual gives a warning.
    suspicious = _SUSPICIOUS / (10 if equation.residuals[~equation.measured].norm() < _UNDRIVEN else 1)
    amplifications, _, mix = _amplified(modes, fields, equation.jacobian)
    if amplifications[0] < suspicious:
        return None
    # The residual of a null vector is only the roughness of its approximation.
    residual = equation.system.apply(modes @ modes.new_tensor(mix))
    if sum(_smooth_parts(equation, residual).values()) > _SMOOTH_SHARE * residual @ residual:
        return None

    # On other rows, since a narrow bump can hide between any that it was fitted to.
    rows, _ = equation.draw()
    _, fresh = equation.linearised(rows, [equation.balance(each)[1] for each in rows])
    amplifications, shape, _ = _amplified(modes, fields, fresh)
    half = torch.as_tensor(equation.rng.random(len(modes)) < 0.5, device=modes.device)
    half[len(half) - len(piece.constants) :] = True
    if (poorer := equation.factorised(equation.jacobian[half], _MORE_DAMPING)) is None:
        return None
    fewer, *_ = _amplified(_least_noticed(poorer, fields[:, half], equation.rng), fields[:, half], fresh[half])
    free = amplifications > np.clip(_UNSETTLED * fewer, suspicious, _CERTAIN)
    # A start decides the future however fast it grows, unless the equations leave something free at every time.
    if not (free.all() if _has_start(piece.problem) else free[0]):
        return None
    sizes = np.linalg.norm(shape.reshape(len(scales), -1), axis=1)
    return Freedom(tuple(np.flatnonzero(sizes > _NOTICEABLE).tolist()), endless=bool(free.all()))


def _least_noticed(system: LeastSquares, fields: Tensor, rng: np.random.Generator) -> Tensor:
    """Changes of the weights that move the fields most for their residual, by inverse iteration."""
    shapes = fields.new_tensor(rng.standard_normal((len(fields), _MODES)))
    for _ in range(3):
        modes = system.solve(fields.T @ shapes)
        shapes = torch.linalg.qr(fields @ modes)[0]
    return modes


def _amplified(modes: Tensor, fields: Tensor, jacobian: Tensor) -> tuple[Array, Array, Array]:
    """The amplifications among some changes, from the largest down; the fields of the largest, and its mix of them."""
    shapes, residuals = ((matrix @ modes).cpu().numpy() for matrix in (fields, jacobian.T))
    if not (np.isfinite(residuals).all() and shapes.any()):
        return np.zeros(_MODES), shapes[:, 0], np.zeros(_MODES)
    _, sizes, turn = np.linalg.svd(residuals, full_matrices=False)
    mixes = turn.T / sizes.clip(1e-15 * sizes[0] + 1e-300)
    shapes, amplifications, turn = np.linalg.svd(shapes @ mixes, full_matrices=False)
    return amplifications, shapes[:, 0], mixes @ turn[0]


def _has_start(problem: Problem) -> bool:
    time = problem.time
    if time is None or problem.data is not None:
        return False
    return {each.place.fixed[time] for each in problem.conditions if time in each.place.fixed} == {problem.box[time][0]}


def conflict_in(equation: ErrorEquation, floor: float = 0.0) -> Conflict | None:
    """What a network cannot remove of a residual is rough. If it is smooth, no function could remove it.

    A conflict under `floor` is let pass, and so is one that the rounding of typed numbers would explain.
    """
    left = equation.left_of(equation.residuals)
    shares = _smooth_parts(equation, left)
    square = sum(shares.values())
    if not square > max(_SMOOTH_SHARE * (left @ left).item(), _ROUNDING**2, floor**2):
        return None
    largest = sorted(shares, key=shares.__getitem__, reverse=True)[:_MOST_NAMED]
    return Conflict(tuple(text for text in largest if shares[text] > 1e-3 * square), float(square**0.5))


def _smooth_parts(equation: ErrorEquation, residuals: Tensor) -> dict[str, float]:
    """The square of the smooth part of each term's residual, by the term's text."""
    squares = defaultdict[str, float](float)
    for rows, _, values in equation.by_term(residuals):
        basis = np.c_[_polynomials(rows.points), rows.normals] * np.sqrt(rows.shares)[:, None]
        smooth = basis @ np.linalg.lstsq(basis, values.cpu().numpy(), rcond=1e-8)[0]
        squares[rows.term.text] += smooth @ smooth
    return squares


def _polynomials(points: Array) -> Array:
    """[points, functions]: low powers of the coordinates, too few to fit anything by chance."""
    lengths = np.ptp(points, axis=0)
    unit = ((points - points.mean(0))[:, lengths > 0] / lengths[lengths > 0]).T
    degree = _DEGREE if len(unit) < 4 else 1
    powers = sorted((each for each in product(range(degree + 1), repeat=len(unit)) if sum(each) <= degree), key=sum)
    return np.prod(unit.T[:, None] ** np.array(powers[: max(1, len(points) // 8)]), axis=2)
