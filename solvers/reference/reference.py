"""A known solution, and the error of a prediction against it."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from solvers.problem.problem import Array, Samples

_FLAT = 1e-9


@dataclass(frozen=True)
class Reference:
    kind: Literal["exact", "file", "classical"]
    samples: Samples
    own_error: float = 0.0
    """A classical solver's estimate of its error, in the measure of `error`."""
    method: str = ""

    def error(self, predicted: Array) -> float:
        """For the worst field, the RMS difference over the standard deviation of the known values.

        A constant field is measured against its size, and one that is zero against the largest of the others.
        """
        known = ~np.isnan(self.samples.values)
        fields = [(self.samples.values[rows, i], predicted[rows, i]) for i, rows in enumerate(known.T) if rows.any()]
        sizes = [_rms(values) for values, _ in fields]
        scales = [v.std() if v.std() > _FLAT * size else size for (v, _), size in zip(fields, sizes, strict=True)]
        errors = [
            _rms(guess - values) / (scale or max(scales) or 1.0)
            for (values, guess), scale in zip(fields, scales, strict=True)
        ]
        return float(np.nan_to_num(errors, nan=np.inf, posinf=np.inf).max())

    def relative_l2(self, predicted: Array) -> float:
        """The literature's measure: the norm of the difference over the norm of the solution, all fields together."""
        known = ~np.isnan(self.samples.values)
        error = _rms((predicted - self.samples.values)[known]) / (_rms(self.samples.values[known]) or 1.0)
        return np.inf if np.isnan(error) else error


def distance(fields: Array, others: Array) -> float:
    """The error of `others`, were `fields` right."""
    if not np.isfinite(fields).all():
        return np.inf
    return Reference("classical", Samples(fields, fields)).error(others)


def _rms(values: Array) -> float:
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.mean(np.square(values, dtype=float))))
