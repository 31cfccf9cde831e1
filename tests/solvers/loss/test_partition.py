import numpy as np
import pytest

from solvers.loss.partition import Partition
from solvers.loss.sampling import Sampler


def front(points):
    return 0.02 + np.exp(-(((points[:, 0] - 0.3 - 0.4 * points[:, 1]) / 0.02) ** 2))


@pytest.fixture(scope="module")
def partition():
    points = np.random.default_rng(0).random((20_000, 2))
    return Partition.of(points, front(points))


def test_the_cells_tile_the_cube(partition):
    points = np.random.default_rng(1).random((500, 1, 2))
    holders = np.all((partition.low <= points) & (points < partition.low + partition.size), axis=2)
    assert np.array_equal(holders.sum(axis=1), np.ones(500))
    assert partition.size.prod(axis=1).sum() == pytest.approx(1)


def test_points_crowd_at_a_slanted_front_and_their_weights_undo_that(partition):
    points, volumes = partition.place(np.random.default_rng(2).random((16 * len(partition), 2)))
    assert np.mean(front(points) > 0.1) > 0.5
    assert volumes @ front(points) / 16 == pytest.approx(0.02 + 0.02 * np.sqrt(np.pi), rel=0.01)
    assert partition.density(points) == pytest.approx(1 / (len(partition) * volumes))


def test_a_choice_by_mass_keeps_sums():
    sampler, values = Sampler(1, np.random.default_rng(0)), np.linspace(0, 1, 1000) ** 4
    sums = []
    for _ in range(200):
        chosen, chances = sampler.choose(np.r_[np.full(10, 500.0), np.ones(990)], 100)
        assert len(set(chosen)) == 100 and set(range(10)) <= set(chosen)
        sums.append(np.sum(values[chosen] / chances))
    assert np.mean(sums) == pytest.approx(values.sum(), rel=0.01)
