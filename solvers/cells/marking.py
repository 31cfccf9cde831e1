"""Which cells to split, and along which axes."""

from itertools import product

import numpy as np

from solvers.cells.basis import Basis
from solvers.cells.mesh.layout import Layout
from solvers.cells.mesh.parts import Parts
from solvers.cells.mesh.tree import Indices
from solvers.cells.outcome import DEGREES_LOWER, Outcome
from solvers.problem.geometry.shapes.protocol import Mask
from solvers.problem.problem import Array

# A miss counts by less than its cell's volume, since a singular corner also disturbs the field far from it.
_VOLUME_POWER = 0.6
_TAIL, _USUAL_GROWTH = 0.3, 1.0
_BULK, _FEWEST = 0.97, 0.12
_BEST_HOPE, _NEARLY_AS_GOOD = 1e-4, 0.9


def influence(parts: Parts) -> Array:
    return (2 * parts.half / parts.tree.size[0]).prod(axis=1) ** _VOLUME_POWER


def amplification(layout: Layout, outcome: Outcome, direction: int, scales: Array) -> Array | float:
    """For each part, the square of how much its error grows by the end, where errors far outgrow their causes."""
    if layout.time is None:
        return 1.0
    spans = np.searchsorted(layout.stops, outcome.parts.centre[:, layout.time]) * direction
    spans = np.unique(spans, return_inverse=True)[1]
    squares = (outcome.error_squares / scales**2).sum(axis=1)
    errors, misses = (
        np.bincount(spans, outcome.volumes * each) / np.bincount(spans, outcome.volumes).clip(min=1e-300)
        for each in (squares, outcome.misses)
    )
    errors = np.maximum.accumulate(errors) + 1e-300
    most = max(1.0, errors[-1] / (_USUAL_GROWTH**2 * misses.max() + 1e-300))
    return np.minimum(errors[-1] / errors, most)[spans]


def ranked(errors: Array, costs: Array, most: float) -> Indices:
    """The cells that hold the bulk of the error, worst first: not too few, and for no more than `most` in all."""
    order = np.argsort(-errors, kind="stable")
    bulk = 1 + np.searchsorted(np.cumsum(errors[order]), _BULK * errors.sum())
    affordable = np.searchsorted(np.cumsum(costs[order]), most, side="right")
    return order[: min(max(bulk, round(_FEWEST * len(order))), affordable, np.count_nonzero(errors))]


def best_axes(squares: Array, exponents: Indices, divisible: Mask) -> Mask:
    """For each cell, the axes whose halving shrinks its highest units most for each doubling of the cells."""
    choices = np.array(list(product([False, True], repeat=exponents.shape[1]))[1:])
    squares = squares + 1e-300
    left = (squares / squares.sum(axis=1, keepdims=True)) @ 4.0 ** -(exponents @ choices.T)
    gains = (
        -np.log(left + _BEST_HOPE ** choices.sum(axis=1)) / choices.sum(axis=1) / _NEARLY_AS_GOOD ** choices.sum(axis=1)
    )
    return choices[gains.argmax(axis=1)] & divisible


def marked(
    layout: Layout, outcome: Outcome, basis: Basis, scales: Array, most: float, focus: Array | float = 1.0
) -> tuple[Indices, Mask]:
    """Leaves and their axes, for at most `most` more cells. A field with an infinite scale has no say.

    `focus` multiplies each part's error.
    """
    parts, top = outcome.parts, basis.exponents[basis.exponents.sum(axis=1) > basis.degree - DEGREES_LOWER]
    tails = ((outcome.weights[..., -len(top) :].cpu().numpy() / scales[:, None]) ** 2).sum(axis=1)
    leaves, rows = np.unique(parts.cells, return_inverse=True)
    errors, squares = np.zeros(len(leaves)), np.zeros((len(leaves), len(top)))
    held = (outcome.misses + _TAIL * tails.sum(axis=1)) * influence(parts) * focus
    np.add.at(errors, rows, held[parts.owners])
    np.add.at(squares, rows, tails[parts.owners])
    along = best_axes(squares, top, layout.divisible(leaves))
    chosen = ranked(np.nan_to_num(errors) * along.any(axis=1), 2.0 ** along.sum(axis=1) - 1, most)
    return leaves[chosen], along[chosen]
