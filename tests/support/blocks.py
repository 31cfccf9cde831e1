"""Random block-sparse Jacobians on a grid of cells."""

import numpy as np
import torch

from solvers.cells.system.frontal import Dissection
from solvers.cells.system.sparse import BlockLeastSquares, Blocks
from solvers.compute.work import Meter


def grid_pairs(columns, rows):
    index = np.arange(columns * rows).reshape(columns, rows)
    pairs = np.c_[[index[:-1].ravel(), index[1:].ravel()], [index[:, :-1].ravel(), index[:, 1:].ravel()]]
    return np.indices((columns, rows)).reshape(2, -1).T.astype(float), pairs


def block_system(columns, rows, width, softest=1.0, meter=None):
    """With the same Jacobian as a dense [rows, weights]. One direction in each block is scaled by `softest`."""
    rng, (positions, pairs) = np.random.default_rng(0), grid_pairs(columns, rows)
    turn = np.linalg.qr(rng.normal(size=(width, width)))[0]
    softening, blocks, dense = turn * np.r_[softest, np.ones(width - 1)] @ turn.T, [], []
    for owners in (np.arange(len(positions))[:, None], pairs.T):
        jacobian = rng.normal(size=(len(owners), width, owners.shape[1], width)) @ softening
        blocks.append(Blocks(owners, torch.tensor(jacobian).flatten(2)))
        dense.append(np.einsum("grsw,gsb->grbw", jacobian, np.eye(len(positions))[owners]))
    system = BlockLeastSquares(blocks, Dissection(positions, pairs, width), meter or Meter())
    return system, np.concatenate(dense).reshape(-1, len(positions) * width)
