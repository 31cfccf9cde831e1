"""The hand-written derivatives, against autograd and finite differences."""

import numpy as np
import pytest
import torch

from solvers.compute.linalg import DampedLeastSquares
from solvers.network.jets import jets_for
from solvers.network.mlp import Network
from tests.support.problems import fresh_loss, heat

ORDERS = [(4, 0, 0), (2, 2, 0), (1, 1, 1), (0, 1, 2), (0, 0, 3)]


def plain_forward(network, weights, points):
    values = points.T
    for index, (matrix, bias) in enumerate(network.layers(weights)):
        values = matrix @ values + bias
        if index < len(network.sizes) - 2:
            values = values.sin() if network.fourier and index == 0 else values.tanh()
    return values


def nested(network, weights, points, jets):
    outputs = []
    for field in plain_forward(network, weights, points):
        for orders in jets.orders:
            value = field
            for axis in np.repeat(range(3), orders):
                value = torch.autograd.grad(value.sum(), points, create_graph=True)[0][:, axis]
            outputs.append(value)
    return torch.stack(outputs).unflatten(0, (-1, len(jets)))


@pytest.fixture(params=[False, True], ids=["tanh", "fourier"])
def small(request):
    network, jets, rng = Network((3, 5, 4, 2), request.param), jets_for(ORDERS), np.random.default_rng(1)
    weights, points = torch.tensor(rng.normal(size=network.size)), torch.tensor(rng.uniform(-1, 1, (6, 3)))
    features = torch.zeros(3, len(jets), 6, dtype=torch.float64)
    features[:, 0] = points.T
    for axis, orders in enumerate(np.eye(3, dtype=int)):
        features[axis, jets.channel[tuple(orders)]] = 1
    return network, jets, weights, points.requires_grad_(), features


def test_mixed_derivatives_to_fourth_order_equal_nested_autograd(small):
    network, jets, weights, points, features = small
    outputs, _ = network.forward(network.layers(weights), features, jets)
    torch.testing.assert_close(outputs, nested(network, weights, points, jets), rtol=1e-10, atol=1e-11)


def test_gradient_and_jacobian_in_the_weights_equal_autograd(small):
    network, jets, weights, points, features = small
    outputs, tape = network.forward(network.layers(weights), features, jets)
    seed = torch.tensor(np.random.default_rng(2).normal(size=outputs.shape))
    gradient, jacobian = torch.zeros_like(weights), weights.new_empty(network.size, 6)
    network.add_gradient(tape, seed, network.layers(gradient))
    network.write_jacobian(tape, seed, jacobian)
    expected = torch.autograd.functional.jacobian(
        lambda w: (nested(network, w, points, jets) * seed).sum((0, 1)), weights
    )
    torch.testing.assert_close(jacobian, expected.T)
    torch.testing.assert_close(gradient, expected.sum(0))


def test_widening_keeps_the_function(small):
    network, _, weights, points, _ = small
    wider, grown = network.widened(weights, 9, np.ones(3), np.random.default_rng(0))
    assert wider.sizes == (3, 9, 9, 2)
    torch.testing.assert_close(plain_forward(wider, grown, points), plain_forward(network, weights, points))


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


@pytest.mark.parametrize("shape", [(130, 300), (300, 130)])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-4), (torch.float64, 1e-10)])
@pytest.mark.parametrize("scipy", [True, False])
def test_damped_least_squares_solves_the_normal_equations_in_either_form(shape, dtype, tolerance, scipy, monkeypatch):
    monkeypatch.setattr("solvers.compute.linalg._through_scipy", lambda _: scipy)
    rng = np.random.default_rng(0)
    jacobian, residuals = rng.normal(size=shape), rng.normal(size=shape[1])
    system = DampedLeastSquares(torch.tensor(jacobian, dtype=dtype))
    assert system.factorise(1.0) and system.factorise(1e-3)
    damped = jacobian @ jacobian.T + 1e-3 * np.sum(jacobian**2) * np.eye(shape[0])
    np.testing.assert_allclose(
        system.step(torch.tensor(residuals)), -np.linalg.solve(damped, jacobian @ residuals), atol=tolerance
    )
