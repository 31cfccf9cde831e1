"""What the misses of a fit say about the errors in its measurements: how large they are, and whether they are noise."""

from collections.abc import Callable
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import combinations_with_replacement, islice
from statistics import NormalDist

import numpy as np
import scipy
from numpy.typing import NDArray

from solvers.loss.outliers import among_similar, outlying
from solvers.problem.geometry.domain import domain_of
from solvers.problem.problem import Array, Problem, Samples

_PROBES = 64
_PATTERN_COUNTS = (1, 2, 4, 8, 16, 32)
_SIGNIFICANCE = 0.004
# The fit absorbs the part of a systematic error that looks like a change of the constants, often the larger part.
_UNSEEN = 2.0
_ABSORBED = 0.03
_TWO_SIGMAS = NormalDist().cdf(2)


@dataclass(frozen=True)
class Fit:
    """A weighted least-squares fit, linearised, with one entry for each measured value."""

    rows: NDArray[np.intp]
    unknowns: NDArray[np.intp]
    """The value's row and column in the problem's data."""
    misses: Array
    """The model minus the value, times the weight."""
    weights: Array
    follow: Callable[[Array], Array]
    """How far the fit follows changes of the weighted values, [values, k]: the hat matrix."""


@dataclass(frozen=True)
class Misfit:
    """How one field's measurements lie about the fit. Sizes are in the field's own unit."""

    count: int
    rms: float
    noise: float | None
    """The standard deviation that the misses imply. None if the fit can meet every value exactly."""
    systematic: float
    """The root mean square of the pattern in the misses that chance does not explain."""
    reduced_chi_square: float | None
    """Against the stated standard deviations, if there are any."""
    outliers: list[str]
    """Where measurements lie far from the fit while their neighbours do not."""
    left_out: list[int] = field(default_factory=list)
    """The rows of the data, counted from 0, of such outliers that the fit has ignored. No other figure counts them."""


@dataclass(frozen=True)
class Noise:
    deviations: Array
    """For each weighted value, independent noise that would disturb the fit as much as its errors can."""
    rounding: Array
    """The same for the last digit of values about which nothing else is known."""
    misfits: dict[str, Misfit]


def noise_of(problem: Problem, fit: Fit) -> Noise:
    data, count = problem.data, len(fit.misses)
    assert data is not None
    signs = np.random.default_rng(0).choice([-1, 1], (count, _PROBES)) / _PROBES**0.5
    probes = np.eye(count) if count <= _PROBES else signs
    leverages = (probes * fit.follow(probes)).sum(1)
    deviations, rounding, misfits = np.zeros(count), np.zeros(count), {}
    for unknown in np.unique(fit.unknowns).tolist():
        own = _Field(problem, data, fit, unknown, leverages)
        deviations[own.chosen], rounding[own.chosen], misfits[problem.unknowns[unknown]] = own.assessed()
    return Noise(deviations, rounding, misfits)


class _Field:
    """The measurements of one field."""

    def __init__(self, problem: Problem, data: Samples, fit: Fit, unknown: int, leverages: Array) -> None:
        self.domain, self.fit, self.chosen = domain_of(problem), fit, fit.unknowns == unknown
        rows, self.misses, self.weights = fit.rows[self.chosen], fit.misses[self.chosen], fit.weights[self.chosen]
        self.points, self.values = data.points[rows], data.values[rows, unknown]
        self.fitted = self.values + self.misses / self.weights
        self.spare = len(rows) - leverages[self.chosen].sum()
        """The degrees of freedom that the fit leaves."""
        known = data.sigmas is not None and np.isfinite(data.sigmas[rows, unknown]).all()
        self.stated = data.sigmas[rows, unknown] * self.weights if known and data.sigmas is not None else None

    def assessed(self) -> tuple[Array, Array, Misfit]:
        count, nothing = len(self.misses), np.zeros(len(self.misses))
        rms = float(np.sqrt(np.mean((self.misses / self.weights) ** 2)))
        if self.spare < 0.5:
            misfit = Misfit(count, rms, None, 0.0, None, [])
            if self.stated is not None:
                return self.stated, nothing, misfit
            last_digits = np.array([10.0 ** int(Decimal(f"{value:.12g}").as_tuple().exponent) for value in self.values])
            return nothing, last_digits * self.weights / 12**0.5, misfit

        # Few misses tell the noise only roughly. Student's factor keeps two standard errors as likely to cover.
        student, chi_square = scipy.special.stdtrit(max(1, self.spare), _TWO_SIGMAS) / 2, None
        if self.stated is None:
            variances = among_similar(scipy.ndimage.uniform_filter1d, self.misses**2, self.fitted) * count / self.spare
            deviations = student * np.sqrt(variances.clip(0))
        else:
            chi_square = float(np.sum((self.misses / self.stated) ** 2) / self.spare)
            deviations = self.stated * max(1, student * chi_square**0.5)
        strongest, total = self._pattern()
        systematic = float(np.sqrt(total / np.sum(self.weights**2)))
        misfit = Misfit(count, rms, rms * float(count / self.spare) ** 0.5, systematic, chi_square, self._outliers())
        return np.maximum(deviations, _UNSEEN * strongest**0.5), nothing, misfit

    def _pattern(self) -> tuple[float, float]:
        """The mean square that the misses have along each of some smooth patterns, and the sum over those.

        Independent noise has the same along every pattern. An offset, a drift or a missing term favours the smoothest.
        """
        along, square = (self._patterns().T @ self.misses) ** 2, self.misses @ self.misses
        strongest = total = 0.0
        for count in (count for count in _PATTERN_COUNTS if count <= min(len(along), self.spare / 2)):
            inside, rest = along[:count].sum(), self.spare - count
            outside = max(square - inside, np.finfo(float).tiny)
            if scipy.special.fdtrc(count, rest, inside / count * rest / outside) < _SIGNIFICANCE:
                strongest, total = max(strongest, inside / count), inside - outside * count / rest
        # Patterns finer than those still show in the misses that neighbours share.
        if len(self.misses) > 2 * _PATTERN_COUNTS[-1]:
            unit = self.points / self.domain.length
            shared = self.misses[scipy.spatial.KDTree(unit).query(unit, k=2)[1]].prod(1).sum()
            if shared > 4 * square / len(unit) ** 0.5:
                strongest, total = max(strongest, shared / _PATTERN_COUNTS[-1]), max(total, shared)
        return strongest, total

    def _patterns(self) -> Array:
        """Orthonormal columns, the smoothest first: an offset, a gain and cosines, each less what the fit absorbs."""
        ranks = [np.unique(column, return_inverse=True)[1] for column in self.points.T]
        angles = np.array([np.pi * (rank + 0.5) / (rank.max() + 1) for rank in ranks if rank.any()])
        columns = [np.ones(len(self.misses)), self.fitted - self.fitted.mean()]
        for degree in range(1, _PATTERN_COUNTS[-1] + 1):
            for axes in islice(combinations_with_replacement(range(len(angles)), degree), _PROBES - len(columns)):
                columns.append(np.cos(np.bincount(axes, minlength=len(angles))[:, None] * angles).prod(0))
        patterns = np.zeros((len(self.chosen), len(columns)))
        patterns[self.chosen] = np.transpose(columns) * self.weights[:, None]
        patterns /= np.maximum(np.linalg.norm(patterns, axis=0), np.finfo(float).tiny)
        kept = np.zeros((len(self.misses), 0))
        for pattern in (patterns - self.fit.follow(patterns))[self.chosen].T:
            new = pattern - kept @ (pattern @ kept)
            if (size := np.linalg.norm(new)) > _ABSORBED:
                kept = np.c_[kept, new / size]
        return kept

    def _outliers(self) -> list[str]:
        if self.spare <= 5:
            return []
        unit = 1.0 if self.stated is None else self.stated
        far = outlying(self.misses / unit, self.weights / unit, self.fitted, self.stated is not None)
        return [self.domain.label(point) for point in self.points[far]]
