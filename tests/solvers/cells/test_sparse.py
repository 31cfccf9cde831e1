"""The block-sparse step against dense algebra."""

import numpy as np
import torch

from solvers.cells.system.frontal import Dissection
from solvers.cells.system.sparse import undamped_step
from tests.support.blocks import block_system, grid_pairs


def test_the_undamped_step_wins_back_what_the_normal_equations_lose():
    system, dense = block_system(7, 5, 12, softest=1e-7)
    right = np.random.default_rng(1).normal(size=dense.shape[1])
    assert system.factorise(1e-15)
    found = undamped_step(system, torch.tensor(-dense @ right), 1e-12).numpy()
    plain = system.step(torch.tensor(-dense @ right)).numpy()
    assert np.abs(found - right).max() < 1e-6 < 1e-3 < np.abs(plain - right).max()


def test_a_matrix_that_is_not_positive_has_no_factor():
    system, _ = block_system(3, 3, 4)
    assert not system.factorise(-0.1)


def test_in_a_plane_the_factor_grows_nearly_in_step_with_the_cells():
    (work, entries, _), (more_work, more_entries, _) = (Dissection(*grid_pairs(n, n), 20).size(20) for n in (20, 80))
    assert more_entries / entries < 16**1.25 and more_work / work < 16**1.6
