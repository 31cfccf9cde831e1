"""Samples of a model's error, whose squares add up to its square."""

from dataclasses import replace

import numpy as np
import sympy

from solvers.cells.model import cells_of
from solvers.problem.algebra.symbols import Jet, inferred_symbol, jets_in
from solvers.problem.geometry.domain import domain_of
from solvers.problem.integrals.sites import Sites
from solvers.problem.problem import Array
from solvers.verdict.record import Estimate

_AT_ONCE = 2048
_SHUFFLES, _SHUFFLED = 2, 0.3
# What a model cannot represent is taken to be a few plane waves, about this many radians across the domain.
_ROUGH_WAVES, _ROUGH_RADIANS = 2, 12.0


def widened(estimate: Estimate) -> Estimate:
    """On cells, one sample stands for the error, and an output may be near zero on it by chance.

    So it is also taken with each part's sign drawn at random, and never as less than what smaller networks change.
    """
    if (cells := cells_of(estimate.model)) is None:
        return estimate
    signs = np.random.default_rng(0).choice([-_SHUFFLED, _SHUFFLED], (cells.cells, _SHUFFLES + 1, 1))
    signs[:, 0] = np.sqrt(max(0, 1 - cells.accuracy.gain**2))
    factors = cells.solution.basis.tensor(signs)

    def samples(points: Array, jet: Jet) -> Array:
        more = cells.with_weights(cells.errors[:, None, jet.unknown] * factors).at(points, [jet.orders])
        return np.c_[more[:, 0].T.cpu().numpy(), estimate.samples(points, jet)]

    constants = np.c_[np.zeros((len(estimate.constant_samples), _SHUFFLES + 1)), estimate.constant_samples]
    return replace(estimate, samples=samples, constant_samples=constants)


def error_samples(estimate: Estimate, expression: sympy.Expr, sites: Sites) -> dict[sympy.Symbol, Array]:
    """[samples, points] for each derivative in the expression, and for each inferred constant."""
    changes, parts = {}, np.array_split(sites.points, -(-len(sites) // _AT_ONCE))
    for symbol, jet in jets_in(expression).items():
        samples = np.concatenate([estimate.samples(part, jet) for part in parts])
        changes[symbol] = np.r_[samples.T, _rough(estimate, sites.points, jet)]
    rough = np.zeros(2 * _ROUGH_WAVES * len(estimate.rough))
    for index, samples in enumerate(estimate.constant_samples):
        changes[inferred_symbol(index)] = np.r_[samples, rough][:, None]
    return changes


def _rough(estimate: Estimate, points: Array, jet: Jet) -> Array:
    """[unknowns * waves * 2, points]: each unknown has waves of its own."""
    domain = domain_of(estimate.model.problem)
    turns = np.random.default_rng(0).choice([-1, 1], (_ROUGH_WAVES, points.shape[1]))
    wavenumbers = _ROUGH_RADIANS * turns * np.linspace(0.7, 1.3, _ROUGH_WAVES)[:, None] / domain.length
    waves = np.exp(1j * wavenumbers @ points.T) * np.prod((1j * wavenumbers) ** jet.orders, axis=1)[:, None]
    samples = np.zeros((len(estimate.rough), 2 * _ROUGH_WAVES, len(points)))
    samples[jet.unknown] = estimate.rough[jet.unknown] * np.r_[waves.real, waves.imag] / np.sqrt(_ROUGH_WAVES)
    return samples.reshape(-1, len(points))
