"""One contract for all least-squares solvers."""

import numpy as np
import pytest
import torch

from solvers.compute.least_squares import DenseLeastSquares
from solvers.compute.work import Meter
from solvers.phases.descent import descend
from tests.support.blocks import block_system


def dense(shape, meter):
    jacobian = np.random.default_rng(0).normal(size=shape)
    return DenseLeastSquares(torch.tensor(jacobian), meter), jacobian.T


SOLVERS = {
    "dense, tall": lambda meter: dense((130, 300), meter),
    "dense, wide": lambda meter: dense((300, 130), meter),
    "block-sparse": lambda meter: block_system(7, 6, 20, meter=meter),
}
"""Each gives a solver and its Jacobian, [rows, weights]."""


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("columns", [(), (3,)])
def test_it_solves_the_damped_normal_equations_and_counts_its_work(solver, columns):
    rng, meter = np.random.default_rng(1), Meter()
    system, rows = SOLVERS[solver](meter)
    jacobian, shape = rows.T, rows.T.shape
    right, residuals = (rng.normal(size=(size, *columns)) for size in shape)
    assert system.factorise(1.0) and system.factorise(1e-3)
    damped = jacobian @ jacobian.T + 1e-3 * np.sum(jacobian**2) * np.eye(shape[0])
    for found, expected in [
        (system.step(torch.tensor(residuals)), -np.linalg.solve(damped, jacobian @ residuals)),
        (system.solve(torch.tensor(right)), np.linalg.solve(damped, right)),
        (system.apply(torch.tensor(right)), jacobian.T @ right),
    ]:
        torch.testing.assert_close(found, torch.tensor(expected), rtol=0, atol=1e-10)
    assert meter.work > 0


def test_descent_follows_rosenbrocks_valley():
    def residuals(point):
        return torch.stack([100 * (point[1] - point[0] ** 2), 1 - point[0]])

    point, damping = torch.tensor([-1.2, 1.0], dtype=torch.float64), 1e-4
    for _ in range(12):
        system = DenseLeastSquares(torch.autograd.functional.jacobian(residuals, point).T.contiguous(), Meter())
        found = descend(residuals, system, point, residuals(point), damping, Meter())
        point, damping = found.weights, found.damping
    assert point.tolist() == pytest.approx([1, 1], abs=1e-6)


@pytest.mark.parametrize("shape", [(130, 300), (300, 130)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float64, 1e-10)])
@pytest.mark.parametrize("scipy", [True, False])
def test_the_dense_solver_in_either_precision_and_library(shape, dtype, tolerance, scipy, monkeypatch):
    monkeypatch.setattr("solvers.compute.linalg._through_scipy", lambda _: scipy)
    rng = np.random.default_rng(0)
    jacobian, residuals = rng.normal(size=shape), rng.normal(size=shape[1])
    system = DenseLeastSquares(torch.tensor(jacobian, dtype=dtype), Meter())
    assert system.factorise(1e-3)
    damped = jacobian @ jacobian.T + 1e-3 * np.sum(jacobian**2) * np.eye(shape[0])
    expected = -np.linalg.solve(damped, jacobian @ residuals)
    np.testing.assert_allclose(system.step(torch.tensor(residuals)), expected, atol=tolerance)
