"""A prior for fields that no equation governs: the Gaussian process that makes the measurements likeliest."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy
import torch
from torch import Tensor

from solvers.compute import work
from solvers.model.piece import Piece
from solvers.problem.algebra.symbols import Jet, jets_in
from solvers.problem.geometry.domain import domain_of
from solvers.problem.problem import Array, Problem
from solvers.verdict.error_equation import ErrorEquation
from solvers.verdict.scatter import scatter

_POINTS, _GIVEN_POINTS = {0: 1, 1: 96, 2: 320}, 48
_MOST_POINTS = 480
_LENGTHS = np.geomspace(0.04, 2.5, 10)
"""As shares of the domain."""
_KERNELS = (lambda r: np.exp(-(r**2) / 2), lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r))
_RATIOS = np.geomspace(1e-2, 1e16, 91)
"""Of the prior's variance to the noise's, along the pattern that the measurements see best."""
_STIFFEST = 1.0
"""The largest weight of any pattern, beside that of the equations."""
_GIVEN_TO, _LEVEL = 1e-4, 10.0
_PROBES = 16
_AS_LIKELY = 1.0
_UNSEEN = 1e-100


def free_fields(problem: Problem) -> list[int]:
    """The unknowns that measurements decide in place of an equation: the least differentiated ones."""
    if problem.data is None:
        return []
    jets = jets_in(*(each.residual for each in problem.equations)).values()
    measured = [bool(np.isfinite(column).any()) for column in problem.data.values.T]

    def rank(unknown: int) -> tuple[int, bool]:
        return max((sum(jet.orders) for jet in jets if jet.unknown == unknown), default=0), measured[unknown]

    return sorted(range(len(measured)), key=rank)[: max(0, len(measured) - len(problem.equations))]


@dataclass(frozen=True)
class _Field:
    """One field at the points where the prior looks at it, in units of its scale."""

    jet: Jet
    points: Array
    values: Array
    given: Array
    """Its values at further points, where a condition states them."""
    distances: Array
    """Between all those points, the further ones last."""

    @classmethod
    def of(cls, piece: Piece, unknown: int) -> "_Field":
        problem, jet = piece.problem, Jet(unknown, (0,) * len(piece.box))
        axes = [axis for axis in range(len(problem.axes)) if axis not in problem.lacking.get(unknown, ())]
        inside = scatter(problem, problem.interior, _POINTS.get(len(axes), _MOST_POINTS))[0]
        places = [each.place for each in problem.conditions if list(jets_in(each.residual).values()) == [jet]]
        points = np.vstack([inside, *(scatter(problem, each, -(-_GIVEN_POINTS // len(places)))[0] for each in places)])
        unit = (points / domain_of(problem).length)[:, axes]
        values, given = np.split(piece.field(points, jet) / piece.frame.scales[unknown], [len(inside)])
        return cls(jet, inside, values, given, scipy.spatial.distance.cdist(unit, unit))

    def process(self, kernel: Callable[[Array], Array], length: float) -> tuple[Array, Array]:
        """The mean and the covariance, but for a factor, of a process that passes through the given values."""
        count, covariance = len(self.points), kernel(self.distances / length)
        if not len(self.given):
            return np.zeros(count), covariance
        covariance, level = covariance + _LEVEL, self.given.mean()
        across, among = covariance[count:, :count], covariance[count:, count:] + _GIVEN_TO**2 * np.eye(len(self.given))
        gains = np.linalg.solve(among, across)
        return level + (self.given - level) @ gains, covariance[:count, :count] - across.T @ gains


@dataclass(frozen=True)
class Prior:
    """Rows to add to a least-squares problem, whose residuals are as large as those of the weighted measurements."""

    places: list[tuple[Jet, Array]]
    mean: Tensor
    rows: Tensor
    """[rows, points]: from the fields' values at all those places in turn, less the mean."""
    noise: float
    """The standard deviation of such a residual."""


def smoothed(equation: ErrorEquation) -> tuple[ErrorEquation, Prior | None]:
    """The same equation with the prior's rows, if the problem has an unknown field."""
    piece, tensor = equation.piece, equation.residuals.new_tensor
    if equation.system is None or not (fields := [_Field.of(piece, each) for each in free_fields(piece.problem)]):
        return equation, None
    scales = np.concatenate([np.full(len(each.points), piece.frame.scales[each.jet.unknown]) for each in fields])
    values = np.concatenate([each.values for each in fields])
    slopes = torch.cat([equation.tangents.at(each.points, each.jet, equation.meter) for each in fields])
    if (seen := _seen(equation, slopes / tensor(scales)[:, None])) is None:
        return equation, None
    mean, whitening, noise = _likeliest(fields, values, *seen, _stated_noise(equation))
    equation.meter.add(work.gram_cost(len(values), 40 * len(_LENGTHS) * len(values), torch.float64))
    places = [(each.jet, each.points) for each in fields]
    prior = Prior(places, tensor(mean * scales), tensor(whitening / scales), noise)
    return equation.with_prior(tensor(whitening @ (values - mean)), (prior.rows @ slopes).T), prior


def _seen(equation: ErrorEquation, slopes: Tensor) -> tuple[Array, Array, float] | None:
    """With the fields held and all else following: the misses, their slopes in the held values, and their freedom."""
    count, held = len(slopes), _STIFFEST / len(slopes) ** 0.5
    pinned = equation.with_prior(slopes.new_zeros(count), held * slopes.T)
    if pinned.system is None:
        return None
    right = slopes.new_zeros(len(pinned.residuals), 1 + count + _PROBES)
    signs = slopes.new_tensor(equation.rng.choice([-1, 1], (len(pinned.measured_at), _PROBES)))
    right[:, 0], right[pinned.measured, -_PROBES:] = pinned.residuals, signs
    right[:count, 1 : 1 + count].fill_diagonal_(-held)
    equation.meter.add(work.gram_cost(right.shape[1], 8 * len(right) * len(slopes.T) // right.shape[1], torch.float64))
    left = pinned.left_of(right)[pinned.measured].cpu().numpy()
    spare = float((left[:, -_PROBES:] * signs.cpu().numpy()).sum() / _PROBES)
    return (left[:, 0], left[:, 1 : 1 + count], spare) if np.isfinite(left).all() and spare > 2 else None


def _stated_noise(equation: ErrorEquation) -> float | None:
    data, at = equation.piece.problem.data, equation.measured_at
    if data is None or data.sigmas is None or np.isnan(sigmas := data.sigmas[tuple(at.T)]).any():
        return None
    return float(np.median(sigmas * np.concatenate(equation.row_weights)[-len(at) :]))


def _likeliest(
    fields: list[_Field], values: Array, misses: Array, slopes: Array, spare: float, stated: float | None
) -> tuple[Array, Array, float]:
    """The prior's mean and rows, and the noise, by restricted maximum likelihood: a level that is not given is free."""
    levels = scipy.linalg.block_diag(*(np.ones((len(each.points), int(not len(each.given)))) for each in fields))
    targets, (directions, slopes) = slopes @ values - misses, np.linalg.qr(slopes)
    unexplained = np.sum((targets - directions @ (targets @ directions)) ** 2)
    others, contrasts = _beside(slopes @ levels), _beside(levels)
    slopes, targets, spare = others @ slopes, others @ (targets @ directions), spare - levels.shape[1]

    candidates = []
    for kernel, length in product(_KERNELS, _LENGTHS):
        means, covariances = zip(*(each.process(kernel, length) for each in fields), strict=True)
        mean, covariance = np.concatenate(means), scipy.linalg.block_diag(*covariances)
        sizes, patterns = np.linalg.eigh(slopes @ covariance @ slopes.T)
        ratios = _RATIOS / max(sizes[-1], _UNSEEN)
        variances = 1 + np.outer(ratios, sizes.clip(min=0))
        squares = unexplained + (((targets - slopes @ mean) @ patterns) ** 2 / variances).sum(1) + 1e-300
        deviances = np.log(variances).sum(1) + (squares / stated**2 if stated else spare * np.log(squares))
        # Of priors that are about as likely, the widest, so that the band does not claim what is not known.
        widest = np.flatnonzero(deviances <= deviances.min() + _AS_LIKELY)[-1]
        candidates.append((deviances.min(), mean, ratios[widest] * covariance, squares[deviances.argmin()] / spare))
    _, mean, covariance, variance = min(candidates, key=lambda each: each[0])
    sizes, patterns = np.linalg.eigh(contrasts @ covariance @ contrasts.T)
    whitening = (patterns / np.sqrt(sizes.clip(min=0) + len(values) / _STIFFEST**2)).T @ contrasts
    return mean, whitening, float(max(variance**0.5, stated or 0))


def _beside(columns: Array) -> Array:
    """Orthonormal rows for all that is orthogonal to these columns."""
    return np.linalg.qr(columns, mode="complete")[0].T[columns.shape[1] :]
