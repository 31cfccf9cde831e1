"""How far noise and the network's own error move the inferred constants, and the fields with them."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from solvers.loss.scaling import DATA_WEIGHT
from solvers.model.constants import inferred_values
from solvers.problem.problem import Array
from solvers.verdict.error_equation import ErrorEquation
from solvers.verdict.measurements import Fit, Misfit, noise_of

_NOISE_SAMPLES = 24
_LEAST_RESPONSE, _LEAST_PHYSICAL_RESPONSE = 1e-4, 1e-2
# A constant can absorb part of a residual that the network cannot remove. This share of it is taken to have done so.
_ABSORBED = 0.3


@dataclass(frozen=True)
class Disturbances:
    """Residuals, [rows, k], whose corrections are samples of the error."""

    own: Tensor
    noise: Tensor
    rounding: Array
    """The covariance that the last digits of exact measurements give the constants."""
    misfits: dict[str, Misfit]


class Inference:
    def __init__(self, equation: ErrorEquation) -> None:
        assert equation.system is not None
        self._equation, piece = equation, equation.piece
        self.slopes = np.array([float(slope) for slope in inferred_values(piece.problem, piece.weights)[1]])
        """Of each constant in its entry among the weights."""
        count = len(self.slopes)
        entries = piece.weights.new_zeros(len(equation.jacobian), count)
        entries[len(entries) - count :].fill_diagonal_(1)
        columns = equation.system.solve(entries) if count else entries
        self._influence = equation.system.apply(columns).cpu().numpy() * self.slopes
        """[rows, constants]: how much each residual moves each constant."""
        self._sizes = np.maximum(np.abs(piece.constants), self.slopes)
        self._measured, self._physical = equation.measured.cpu().numpy(), equation.physical.cpu().numpy()
        inverses = (columns * entries).sum(0).cpu().numpy()
        self._responses = self._influence * self._sizes / (self.slopes**2 * inverses)
        """What a change of each constant by its own size leaves in the residuals, once all else has followed it."""

    def disturbances(self, prior_noise: float) -> Disturbances:
        """What a prior leaves open counts as noise of this size in its rows."""
        equation, measured, physical, count = self._equation, self._measured, self._physical, len(self.slopes)
        left = equation.left_of(equation.residuals).cpu().numpy()
        own = np.zeros_like(self._influence)
        own[physical] = np.linalg.qr(self._influence[physical])[0] * _ABSORBED * np.linalg.norm(left[physical])
        if not measured.any():
            return Disturbances(self._tensor(own), self._tensor(own[:, :0]), np.zeros((count, count)), {})

        weights = np.concatenate(equation.row_weights)[-len(equation.measured_at) :]
        rows, unknowns = equation.measured_at.T
        noise = noise_of(equation.piece.problem, Fit(rows, unknowns, left[measured], weights, self._follow))
        # The directions of noise that move the constants are taken exactly, and the others at random.
        exact = np.linalg.qr(self._influence[measured] * noise.deviations[:, None])[0]
        others = equation.rng.choice([-1, 1], (len(rows), _NOISE_SAMPLES)) / _NOISE_SAMPLES**0.5
        samples = np.c_[exact, others - exact @ (exact.T @ others)] * noise.deviations[:, None]
        digits = self._influence[measured] * noise.rounding[:, None]
        disturbed = self._at_measurements(samples)
        if prior_noise:
            signs = equation.rng.choice([-1, 1], (len(measured), _NOISE_SAMPLES)) * ~(measured | physical)[:, None]
            disturbed = torch.cat([disturbed, self._tensor(signs * prior_noise / _NOISE_SAMPLES**0.5)], 1)
        return Disturbances(self._tensor(own), disturbed, digits.T @ digits, noise.misfits)

    def identified(self, covariance: Array) -> Array:
        """The covariance, with NaN for each constant that neither the measurements nor a spare condition fixes."""
        physical, measured = (np.linalg.norm(self._responses[at], axis=0) for at in (self._physical, self._measured))
        known = (measured > _LEAST_RESPONSE * DATA_WEIGHT) & (covariance.diagonal() < self._sizes**2)
        known |= physical > _LEAST_PHYSICAL_RESPONSE
        return np.where(np.outer(known, known), covariance, np.nan)

    def _follow(self, changes: Array) -> Array:
        return changes - self._equation.left_of(self._at_measurements(changes)).cpu().numpy()[self._measured]

    def _at_measurements(self, values: Array) -> Tensor:
        return self._tensor(np.vstack([np.zeros((len(self._measured) - len(values), values.shape[1])), values]))

    def _tensor(self, values: Array) -> Tensor:
        return self._equation.residuals.new_tensor(values)
