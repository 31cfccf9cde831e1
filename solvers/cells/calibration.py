"""Inferred constants on cells: each pass solves the problem for given constants, and tells how it changes with them."""

from dataclasses import dataclass, replace

import numpy as np

from solvers.cells.mesh.layout import Layout
from solvers.cells.patchwork import Patchwork
from solvers.cells.sweep import Sweeper, Swept
from solvers.cells.system.condensed import Unsolvable
from solvers.loss.outliers import isolated, outlying
from solvers.problem.problem import Array, Samples

_MOST_PASSES, _SMALL, _LONGEST = 12, 1e-3, 1.0
_UNSEEN, _REWEIGHTINGS = 1e-7, 12


@dataclass(frozen=True)
class Comparison:
    """A solution against each measured value, weighted by the value's noise level or else its field's spread."""

    rows: np.ndarray
    unknowns: np.ndarray
    weights: Array
    misses: Array
    jacobian: Array
    """[values, constants], for changes of the constants by their own sizes."""
    squares: Array
    """The misses' squares, shaped like the data. NaN where there is no value, and for an outlier, which is left out."""

    @classmethod
    def of(cls, data: Samples, solution: Patchwork, slopes: Patchwork, scales: Array) -> "Comparison":
        rows, unknowns = np.nonzero(np.isfinite(data.values))
        sigmas = np.full_like(data.values, np.nan) if data.sigmas is None else data.sigmas
        weights, value = (
            1 / np.where(np.isfinite(sigmas), sigmas, scales)[rows, unknowns],
            [(0,) * data.points.shape[1]],
        )
        fitted, changes = (each.at(data.points, value)[:, 0].cpu().numpy() for each in (solution, slopes))
        jacobian = changes.reshape(-1, *fitted.shape)[:, unknowns, rows].T * weights[:, None]
        misses = (fitted.T - data.values)[rows, unknowns] * weights
        left, kept = _least_absolute(jacobian, misses), np.ones(len(rows), dtype=bool)
        for unknown in np.unique(unknowns):
            own = unknowns == unknown
            stated = bool(np.isfinite(sigmas[:, unknown]).any())
            far = outlying(left[own], weights[own], fitted[unknown, rows[own]], stated)
            kept[own] = ~isolated(far, left[own], data.points[rows[own]])
        squares = np.full_like(data.values, np.nan)
        squares[rows[kept], unknowns[kept]] = misses[kept] ** 2
        return cls(rows[kept], unknowns[kept], weights[kept], misses[kept], jacobian[kept], squares)

    @property
    def influence(self) -> Array:
        """[constants, values]: how far each weighted value moves each constant."""
        return np.linalg.pinv(self.jacobian, _UNSEEN).astype(float)


def _least_absolute(jacobian: Array, misses: Array) -> Array:
    """The misses of the linearised fit that outliers cannot pull: Huber's, with its bend at the median miss."""
    left = misses
    for _ in range(_REWEIGHTINGS if np.isfinite(jacobian).all() and np.isfinite(misses).all() else 0):
        roots = np.maximum(np.abs(left), np.median(np.abs(left)) or 1.0) ** -0.5
        left = misses - jacobian @ np.linalg.lstsq(jacobian * roots[:, None], misses * roots, _UNSEEN)[0]
    return left


def calibrated(sweeper: Sweeper, layout: Layout, last: Swept | None) -> Swept:
    """Gauss-Newton on the sweeper's constants. The last, small step moves the solution along its slopes."""
    data, best, lowest = sweeper.laws.problem.data, None, np.array(np.inf)
    assert data is not None
    start, step = np.array(sweeper.constants), np.zeros(len(sweeper.constants))
    for _ in range(_MOST_PASSES):
        sweeper.constants = _moved(sweeper, start, step)
        try:
            swept = sweeper.sweep(layout, best or last)
        except Unsolvable:
            if best is None:
                raise
            swept = replace(best, finished=False)
        if best is None and last is None and swept.examination and swept.examination.is_free(sweeper.rng):
            raise Unsolvable  # The measurements stand in for a condition.
        if best is None and not swept.finished:
            return swept
        outcome, solution = swept.outcome, sweeper.patchwork(swept.outcome)
        compared = Comparison.of(
            data, solution, replace(solution, weights=outcome.slopes.flatten(1, 2)), sweeper.scales
        )
        sweeper.meter.add(solution.cost(len(data.points)) * (1 + len(start)))
        if not (swept.finished and np.nansum(compared.squares - lowest) < 0):
            step /= 4
        else:
            best, lowest, layout, start = swept, compared.squares, swept.layout, np.array(sweeper.constants)
            step = -compared.influence @ compared.misses
            step /= max(1, np.abs(step).max() / _LONGEST)
        if np.abs(step).max() < _SMALL:
            break
    assert best is not None
    sweeper.constants, outcome = _moved(sweeper, start, step), best.outcome
    change = (outcome.slopes * sweeper.basis.tensor(step)[:, None, None]).sum(1)
    outcome = replace(outcome, weights=outcome.weights + change)
    return replace(best, outcome=outcome, finished=bool(np.abs(step).max() < _SMALL))


def _moved(sweeper: Sweeper, constants: Array, step: Array) -> tuple[float, ...]:
    positive = [each.positive for each in sweeper.laws.problem.inferred]
    return tuple(
        np.where(positive, constants * np.exp(step), constants + sweeper.laws.sizes(constants) * step).tolist()
    )
