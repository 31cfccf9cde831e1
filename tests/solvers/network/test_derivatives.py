"""A problem's derivatives, against finite differences."""

import numpy as np
import pytest
import torch

from solvers.network.jets import jets_for
from tests.support.problems import fresh_loss, heat


@pytest.mark.parametrize("name", ["burgers", "allen-cahn", "channel", "two-layers", "ageing", "beam", "bracket"])
def test_a_problems_jacobian_gradient_and_batches_agree_with_its_residuals(name):
    loss, piece = fresh_loss(name)
    weights, batch = piece.weights, loss.batch
    direction = 1e-6 * torch.tensor(np.random.default_rng(0).normal(size=len(weights)))
    residuals, jacobian = batch.linearise(weights)
    ahead, here, behind = batch.residuals(torch.stack([weights + direction, weights, weights - direction]))
    value, gradient = batch.value_and_gradient(weights)
    torch.testing.assert_close(here, residuals)
    assert ((ahead - behind) / 2 - direction @ jacobian).norm() < 1e-6 * (direction @ jacobian).norm()
    torch.testing.assert_close(value, residuals @ residuals)
    torch.testing.assert_close(gradient, 2 * jacobian @ residuals)


@pytest.mark.parametrize("problem", ["burgers", "allen-cahn", heat("x")], ids=["built in", "periodic", "corner"])
def test_a_fields_derivatives_equal_finite_differences_of_its_values(problem):
    _, piece = fresh_loss(problem)
    points, step = np.array([[0.3, 0.2], [0.98, 0.5]]), 1e-5
    jets = jets_for([(2, 0), (0, 1)])
    field = piece.jets(points, jets)[0]
    for lower, higher, move in [((0, 0), (1, 0), [step, 0]), ((1, 0), (2, 0), [step, 0]), ((0, 0), (0, 1), [0, step])]:
        change = (piece.jets(points + move, jets) - piece.jets(points - move, jets))[0, jets.channel[lower]]
        np.testing.assert_allclose(field[jets.channel[higher]], change / (2 * step), rtol=1e-5, atol=1e-8)
