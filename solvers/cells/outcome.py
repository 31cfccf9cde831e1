"""One window once it is solved: its weights, a sample of their error, and what each part adds to that error."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from solvers.cells.basis import unit_count
from solvers.cells.mesh.parts import Parts
from solvers.cells.mesh.tree import Tree
from solvers.cells.modes import Examination, nudge
from solvers.cells.system.condensed import Condensed
from solvers.cells.system.faces import Faces
from solvers.cells.system.misses import misses
from solvers.cells.system.newton import BALANCE, Solved
from solvers.cells.system.window import Linearisation, Residuals
from solvers.problem.problem import Array

DEGREES_LOWER = 2
LOOSER_BALANCE, _EXACT = 0.5, 1e-8
_CHANGE, _UNSEEN, _LEAK = 1e-6, 1.0, 0.1


@dataclass(frozen=True)
class Outcome:
    parts: Parts
    weights: Tensor
    errors: Tensor
    """What smaller networks would change, [parts, unknowns, units] like the weights."""
    slopes: Tensor
    """[parts, constants, unknowns, units]: the change as each inferred constant changes by its own size."""
    volumes: Array
    misses: Array
    leaks: Array
    """For each part; see `Misses`."""
    means: Array
    variances: Array
    error_squares: Array
    """[parts, unknowns]"""

    @staticmethod
    def joined(tree: Tree, windows: Sequence["Outcome"]) -> "Outcome":
        parts, *columns = zip(*(vars(each).values() for each in windows), strict=True)
        joined: list[Any] = [torch.cat(c) if isinstance(c[0], Tensor) else np.concatenate(c) for c in columns]
        return Outcome(Parts.joined(tree, parts), *joined)


def outcome_of(
    solved: Solved, earlier: Outcome | None, constants: Sequence[float], rng: np.random.Generator
) -> tuple[Outcome, Examination]:
    """Solve once more with smaller networks, from what such networks hand over, so that errors grow as they would.

    That solve balances its faces less strictly and starts from a random nudge. So the difference also shows a leak
    that the balance lets through, and a direction that nothing fixes.
    """
    linear, weights = solved.solver.linear, solved.weights
    window, basis = linear.window, linear.window.basis
    smaller = Condensed(linear, basis.degree - DEGREES_LOWER, BALANCE * LOOSER_BALANCE)
    residuals = solved.residuals
    if earlier is not None:
        residuals = window.residuals(weights, earlier.weights + earlier.errors, constants)
    unseen = [_unseen(linear, residuals[0], weights), *map(partial(_leak, rng), window.faces, solved.residuals[1:])]
    residuals = [each + more for each, more in zip(residuals, unseen, strict=True)]
    errors = -weights
    errors[..., : smaller.units] = 0
    errors += nudge(smaller, rng)
    errors += smaller.step(linear.moved(residuals, errors), _EXACT)
    outcome = measured(solved.solver, solved.residuals, weights, errors, _slopes(solved, earlier, constants))
    return outcome, Examination(solved.solver, smaller, solved.residuals)


def _unseen(linear: Linearisation, residuals: Tensor, weights: Tensor) -> Tensor:
    """How far the quadrature may miss each part's mean source, which both sizes of network would miss alike.

    It is exact to twice the degree, so the source's highest terms are taken to fall once more by as much as they have.
    """
    basis = linear.window.basis
    source, lower = residuals - linear.interior.changes(weights), unit_count(basis.degree - 1, basis.axes)
    highest = source - source @ basis.projection[:, :lower] @ basis.values[:lower]
    top, whole = (each.square() @ basis.tensor(basis.weights) for each in (highest, source))
    return (_UNSEEN * top / whole.sqrt()).nan_to_num()[..., None]


def _leak(rng: np.random.Generator, faces: Faces, residuals: Tensor) -> Tensor:
    """The same for the mean of each face's residuals."""
    shares = faces.roots.square()[:, None]
    sizes = ((residuals.square() * shares).sum(2) / shares.sum(2).clamp(min=1e-300)).sqrt()
    signs = faces.probes[0].basis.tensor(rng.choice([-_LEAK, _LEAK], sizes.shape))
    return (sizes * signs * faces.inexact[:, None])[..., None]


def measured(solver: Condensed, residuals: Residuals, weights: Tensor, errors: Tensor, slopes: Tensor) -> Outcome:
    window, missed = solver.linear.window, misses(solver, residuals)
    basis, volumes = window.basis, window.volumes.sum(axis=1)
    shares = basis.tensor(window.volumes / volumes[:, None].clip(min=1e-300))[:, None]
    values = weights @ basis.values
    means = (values * shares).sum(2)
    moments = (
        means,
        ((values - means[..., None]).square() * shares).sum(2),
        ((errors @ basis.values).square() * shares).sum(2),
    )
    arrays = (each.cpu().numpy() for each in (missed.squares, missed.leaks, *moments))
    return Outcome(window.mesh.parts, weights, errors, slopes, volumes, *arrays)


def _slopes(solved: Solved, earlier: Outcome | None, constants: Sequence[float]) -> Tensor:
    window, weights = solved.solver.linear.window, solved.weights
    slopes = weights.new_zeros(len(weights), len(constants), *weights.shape[1:])
    for index, change in enumerate(_CHANGE * np.diag(window.laws.sizes(np.array(constants)))):
        before = earlier.weights + _CHANGE * earlier.slopes[:, index] if earlier else None
        changed = window.residuals(weights, before, (constants + change).tolist())
        differences = [(after - was) / _CHANGE for after, was in zip(changed, solved.residuals, strict=True)]
        slopes[:, index] = solved.solver.step(differences, _EXACT)
    return slopes
