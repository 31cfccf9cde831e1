"""One contract for all networks: their jets, gradient and Jacobian equal nested autograd on their plain values."""

import json
from typing import get_args

import numpy as np
import pytest
import torch

from solvers.network.activations import ACTIVATIONS
from solvers.network.jets import jets_for
from solvers.network.kinds import describe_network, network_for, restore_network
from solvers.recipe import NETWORKS, Recipe
from tests.support.problems import CODE

JETS = jets_for([(4, 0, 0), (2, 1, 0), (1, 1, 1), (0, 0, 2)])
SIZES, POINTS = (3, 4, 4, 2), 5
RECIPES = {
    **{name: {"network": name} for name in NETWORKS},
    **{name: {"activation": name} for name in ACTIVATIONS if name != "tanh"},
    "fourier": {"features": "fourier"},
    "module": {"network": "own_code.py:Net"},
}


@pytest.fixture(params=RECIPES, scope="module")
def small(request):
    """A network, weights with one entry more, and features that are curved functions of the points."""
    rng, recipe = np.random.default_rng(1), Recipe(**RECIPES[request.param]).with_code(CODE)
    network = network_for(recipe, SIZES, recipe.features == "fourier", rng)
    weights = torch.tensor(0.7 * rng.normal(size=network.size + 1))
    points = torch.tensor(rng.uniform(-1, 1, (POINTS, 3)), requires_grad=True)
    inputs = (points + points.roll(1, 1) / 2).sin()
    own = weights.clone().requires_grad_()
    return network, weights, nested(inputs, points).detach(), own, nested(network.plain(own, inputs), points)


def nested(values, points):
    fields = []
    for column in values.T:
        found = {JETS.orders[0]: column}
        for orders in JETS.orders[1:]:
            axis = np.flatnonzero(orders)[0]
            lower = found[tuple(np.subtract(orders, np.arange(3) == axis))]
            found[orders] = torch.autograd.grad(lower.sum(), points, create_graph=True)[0][:, axis]
        fields.append(torch.stack(list(found.values())))
    return torch.stack(fields)


def test_mixed_derivatives_to_fourth_order_equal_nested_autograd_also_in_a_batch(small):
    network, weights, features, _, expected = small
    with torch.inference_mode():
        outputs, _ = network.forward(torch.stack([weights, 2 * weights]), features, JETS)
    torch.testing.assert_close(outputs[0], expected.detach(), rtol=1e-9, atol=1e-10)
    assert not torch.allclose(*outputs)


def test_gradient_and_jacobian_in_the_weights_equal_autograd(small):
    network, weights, features, own, outputs = small
    seed = torch.tensor(np.random.default_rng(2).normal(size=outputs.shape))
    seeded = (outputs * seed).sum((0, 1))
    expected = torch.stack([torch.autograd.grad(each, own, retain_graph=True)[0] for each in seeded], 1)
    with torch.inference_mode():
        gradient, jacobian = torch.ones_like(weights), weights.new_empty(network.size, POINTS)
        network.add_gradient(network.forward(weights, features, JETS)[1], seed.clone(), gradient)
        network.write_jacobian(network.forward(weights, features, JETS)[1], seed.clone(), jacobian)
    torch.testing.assert_close(jacobian, expected[:-1])
    torch.testing.assert_close(gradient, 1 + expected.sum(1))


def test_it_starts_from_its_generator_alone_and_knows_its_size_and_cost(small):
    network, before = small[0], torch.get_rng_state()
    first, again, other = (network.initial(np.ones(3), np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert torch.equal(first, again) and not torch.equal(first, other) and torch.equal(before, torch.get_rng_state())
    assert first.dtype == torch.float64 and len(first) == network.size == sum(map(np.prod, network.shapes))
    assert 0 < network.pass_cost(3, 100, 1, torch.float32) < network.pass_cost(3, 1000, 1, torch.float32)


def test_storing_and_widening_keep_the_function(small):
    network, weights, features, *_ = small
    inputs = features[:, 0].T
    restored = restore_network(json.loads(json.dumps(describe_network(network))), CODE)
    assert torch.equal(restored.plain(weights, inputs), network.plain(weights, inputs))
    if widened := network.widened(weights, 9, np.ones(3), np.random.default_rng(0)):
        wider, grown = widened
        assert wider.sizes == (3, 9, 9, 2) and len(grown) == wider.size + 1 and grown[-1] == weights[-1]
        torch.testing.assert_close(wider.plain(grown, inputs), network.plain(weights, inputs))


def test_a_recipe_can_name_every_activation():
    assert set(get_args(Recipe.model_fields["activation"].annotation)) == set(ACTIVATIONS)
