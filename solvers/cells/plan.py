"""Which problems cells can take, how large their networks are, and how many fit in memory."""

import numpy as np
import torch

from solvers.cells.basis import Basis, basis_for, unit_count
from solvers.cells.laws import Laws
from solvers.cells.mesh.layout import Layout
from solvers.compute.memory import sparse_bytes
from solvers.problem.algebra.symbols import nonlocals_in
from solvers.problem.geometry.domain import domain_of
from solvers.problem.operator import patch_of
from solvers.problem.problem import Problem

MOST_AXES = 4
# By the number of axes: the degree for one field, for two, and for more.
_DEGREES = {1: (10, 10, 8), 2: (10, 8, 8), 3: (8, 6, 6), 4: (6, 5, 4)}
_LOWEST_ABOVE_ORDER, _ROOM = 2, 3
_FILL = {1: (4, 0), 2: (15, 0.18), 3: (12, 1 / 3), 4: (15, 0.5)}
"""Blocks of the factor and its fronts for each cell, as a multiple of a power of their number."""


def obstacle(problem: Problem) -> str | None:
    """Why cells cannot solve a problem, if they cannot."""
    stated, patches = (*problem.equations, *problem.conditions), [patch_of(each) for each in problem.conditions]
    obstacles = {
        f"more than {MOST_AXES} axes": len(problem.axes) > MOST_AXES or len(problem.space) > 3,
        "integrals, or fields at other coordinates": any(nonlocals_in(each.residual) for each in stated),
        "unknowns of fewer axes": any(patch.dimension == len(problem.axes) for patch in patches),
        "conditions on an outline inside the domain, on an edge or at one time": any(
            patch.pieces is not None
            and not (patch.on_boundary and patch.fixed.keys() <= set(problem.space) and len(patch.fixed) < 2)
            for patch in patches
        ),
        "measurements in place of an equation or a condition": len(problem.equations) < len(problem.unknowns)
        or (problem.data is not None and not problem.inferred),
        "constants that conditions fix": any(not each.modes for each in problem.inferred) and problem.data is None,
    }
    return next((name for name, found in obstacles.items() if found), None)


def suits_one_network(laws: Laws, layout: Layout) -> bool:
    """With four joined axes cells are dear, and pay only where the statement has something local."""
    sizes = layout.tree.size[layout.tree.leaves]
    plain = domain_of(laws.problem).region is None and not laws.problem.switches and np.allclose(sizes / sizes[0], 1)
    return len(laws.along) == MOST_AXES and plain and (len(sizes) == 1 or any(a.periodic for a in laws.problem.axes))


def degree_for(laws: Laws, asked: int | None) -> int:
    order, problem = max(laws.orders), laws.problem
    usual = _DEGREES[len(problem.axes)][min(len(problem.unknowns), 3) - 1] + max(0, order - 2)
    return max(asked or usual, order + _LOWEST_ABOVE_ORDER)


def basis_with_room(laws: Laws, asked: int | None, cells: int, device: torch.device) -> Basis:
    """Of the degree that was asked for, or else the largest usual one with which these first cells can still split."""
    degree, lowest = degree_for(laws, asked), max(laws.orders) + _LOWEST_ABOVE_ORDER
    while True:
        basis = basis_for(degree, len(laws.problem.axes), device)
        if asked or degree == lowest or most_cells(laws, basis) > _ROOM * cells:
            return basis
        degree -= 1


def most_cells(laws: Laws, basis: Basis) -> int:
    """In one window."""
    weights, on_a_face = len(basis) * len(laws.orders), (basis.degree + 1) ** (basis.axes - 1)
    free = weights - sum(unit_count(basis.degree - order, basis.axes) for order in laws.orders)
    faces = 2.5 * on_a_face * sum(len(basis) + 1.5 * free * len(each) for each in laws.along.values())
    counts, (factor, power) = np.geomspace(1, 1e6, 200), _FILL[basis.axes]
    entries = counts * (4 * weights**2 + faces + factor * counts**power * free**2)
    return int(np.interp(sparse_bytes(basis.device) / 8, entries, counts))
