"""How far a solution on cells can be off, from what smaller networks and its own residuals show."""

from dataclasses import dataclass

import numpy as np

from solvers.cells.basis import Basis, unit_count
from solvers.cells.laws import Laws
from solvers.cells.marking import influence
from solvers.cells.outcome import DEGREES_LOWER, Outcome
from solvers.problem.geometry.domain import domain_of
from solvers.problem.problem import Array

# Where the units' weights fall slowly with their degree, the larger networks are hardly better than the smaller ones.
_GAIN, _LEAST_GAIN, _MOST_GAIN = 6.0, 0.4, 3.0
_MISS_GAIN = 0.1
_SPIKE, _TINY, _NEGLIGIBLE = 5.0, 0.02, 1e-4


@dataclass(frozen=True)
class Accuracy:
    spreads: Array
    errors: Array
    """Each field's standard deviation and root mean square error, without its singular corners."""
    gain: float
    """What the difference to the smaller networks is multiplied by."""
    residual: float
    singular: dict[int, list[float]]
    """For a field that grows without bound at a point, that point."""
    imbalance: float = 0.0
    """The size of a source that no solution can take up, beside that of the equations' terms."""


def accuracy_of(outcome: Outcome, laws: Laws, basis: Basis, scales: Array) -> Accuracy:
    domain, parts = domain_of(laws.problem), outcome.parts
    shares, sizes = outcome.volumes / outcome.volumes.sum(), (2 * parts.half / domain.length)[:, domain.space]
    counted, singular = np.tile(shares[:, None], len(scales)), {}
    tiny = np.flatnonzero(sizes.max(axis=1, initial=0) < _TINY) if len(domain.space) > 1 else np.zeros(0, dtype=int)
    for unknown in np.flatnonzero(~np.array(laws.continuous)).tolist():
        order = tiny[np.argsort(-outcome.error_squares[tiny, unknown])]
        order = order[np.cumsum(shares[order]) < _NEGLIGIBLE]
        others = np.delete(np.arange(len(shares)), order)
        usual = _spreads(outcome.means[others], outcome.variances[others], shares[others, None])[unknown]
        if len(order) and outcome.variances[order[0], unknown] > (_SPIKE * usual) ** 2:
            counted[order, unknown], singular[unknown] = 0, _nearest_corner(outcome, int(order[0]))

    gain = float(np.clip(_GAIN * _decay(outcome, laws, basis, scales), _LEAST_GAIN, _MOST_GAIN))
    residual = float(np.sqrt(shares @ outcome.misses))
    # What the balance cannot close has no way out of a steady problem, and would gather in one place.
    leak = 0 if laws.problem.time in laws.along else outcome.leaks @ (shares / sizes.min(axis=1, initial=1) ** 2)
    errors = np.hypot(
        gain * np.sqrt((counted * outcome.error_squares).sum(axis=0)), (_MISS_GAIN * residual + leak) * scales
    )
    return Accuracy(_spreads(outcome.means, outcome.variances, counted), errors, gain, residual, singular)


def _nearest_corner(outcome: Outcome, part: int) -> list[float]:
    """The corner of a part that lies on the coarsest grid: cells are halved towards such a one."""
    tree, centre, half = outcome.parts.tree, outcome.parts.centre[part], outcome.parts.half[part]
    ends = np.abs(np.stack([tree.low, tree.high], 1).reshape(-1, len(centre)) - centre) < 1.001 * half
    oldest = ends.argmax(axis=0)
    return np.stack([tree.low, tree.high], 1).reshape(-1, len(centre))[oldest, np.arange(len(centre))].tolist()


def _spreads(means: Array, variances: Array, shares: Array) -> Array:
    shares = shares / shares.sum(axis=0)
    return np.sqrt((shares * (variances + (means - (shares * means).sum(axis=0)) ** 2)).sum(axis=0))


def _decay(outcome: Outcome, laws: Laws, basis: Basis, scales: Array) -> float:
    """The size of the highest units over that of the next highest, in the parts that matter most."""
    lower, upper = (unit_count(basis.degree - steps * DEGREES_LOWER, basis.axes) for steps in (2, 1))
    squares = (outcome.weights[:, laws.continuous, lower:].cpu().numpy() / scales[laws.continuous, None]) ** 2
    before, last = (part.sum(axis=(1, 2)) for part in np.split(squares, [upper - lower], axis=2))
    weights = last * influence(outcome.parts) + 1e-300
    return float(weights @ np.sqrt(last / (before + last + 1e-300)) / weights.sum())
