"""The estimate of a model on cells, which carries a sample of its own error."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from solvers.cells.calibration import Comparison
from solvers.cells.laws import Laws
from solvers.cells.model import CellModel
from solvers.model.model import Model
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array, Problem
from solvers.verdict.measurements import Fit, noise_of
from solvers.verdict.record import Conflict, Estimate

# The verdict's own points could miss a thin place that holds the error, so most of its size goes by the cells' sums.
_SAMPLED = 0.8
_LEAST_RESPONSE = 1e-4
_MOST_NAMED = 6


def estimate_of_cells(model: Model[CellModel]) -> Estimate:
    (cells,) = model.pieces
    accuracy, samples = cells.accuracy, cells.errors[:, None] * cells.accuracy.gain

    def estimate(samples: Tensor) -> Estimate:
        def at(points: Array, jet: Jet) -> Array:
            return cells.with_weights(samples[:, :, jet.unknown]).at(points, [jet.orders])[:, 0].T.cpu().numpy()

        found = Estimate(model, at, _SAMPLED * accuracy.errors, cells.scales, accuracy.residual)
        return replace(found, singular=accuracy.singular, conflict=_conflict(model.problem, accuracy.imbalance))

    if (data := model.problem.data) is None:
        return estimate(samples)
    compared = Comparison.of(data, cells.solution, cells.with_weights(cells.slopes.flatten(1, 2)), cells.scales)
    jacobian, influence, weights = compared.jacobian, compared.influence, compared.weights
    fit = Fit(
        compared.rows, compared.unknowns, compared.misses, weights, lambda changes: jacobian @ (influence @ changes)
    )
    noise = noise_of(model.problem, fit)
    at_data = estimate(samples).band(data.points)[compared.rows, compared.unknowns] * weights
    # Each constant could take up all of the model's own error that leans its way.
    own = np.diag(np.abs(influence) @ at_data)
    noisy = np.transpose(np.linalg.qr((influence * noise.deviations).T, mode="r"))
    moves, rounding = np.c_[own, noisy], influence * noise.rounding
    relative, sizes = moves @ moves.T + rounding @ rounding.T, Laws(model.problem).sizes(np.array(cells.constants))
    known = (_responses(jacobian / (weights * cells.scales[compared.unknowns])[:, None]) > _LEAST_RESPONSE) & (
        relative.diagonal() < 1
    )
    moved = torch.einsum("pcfu,ck->pkfu", cells.slopes, cells.solution.basis.tensor(moves))
    ignored = np.isfinite(data.values) & np.isnan(compared.squares)
    return replace(
        estimate(torch.cat([samples, moved], 1)),
        noise_samples=noisy.shape[1],
        constant_samples=np.c_[0 * sizes, moves] * sizes[:, None],
        covariance=np.where(np.outer(known, known), relative * np.outer(sizes, sizes), np.nan),
        misfits={
            name: replace(misfit, left_out=np.flatnonzero(ignored[:, model.problem.unknowns.index(name)]).tolist())
            for name, misfit in noise.misfits.items()
        },
    )


def _conflict(problem: Problem, imbalance: float) -> Conflict | None:
    """It lies between the equations and the conditions that hold on more than a point."""
    wide = (each for each in problem.conditions if each.place.dimension >= len(problem.axes) - 1)
    texts = tuple(dict.fromkeys(each.text for each in (*problem.equations, *wide)))
    return Conflict(texts[:_MOST_NAMED], imbalance) if imbalance else None


def _responses(jacobian: Array) -> Array:
    """For each column, the root mean square of what the others cannot imitate."""
    pairs = ((column, np.delete(jacobian, index, axis=1)) for index, column in enumerate(jacobian.T))
    return np.array([np.sqrt(np.mean((own - rest @ np.linalg.lstsq(rest, own)[0]) ** 2)) for own, rest in pairs])
