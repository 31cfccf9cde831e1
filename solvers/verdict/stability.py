"""Whether a steady state of a nonlinear problem is stable.

A steady problem states no dynamics, so the usual ones are taken: each field diffuses by the highest derivative in its
own equation, and the other equations are constraints. A real positive eigenvalue then means that the state has passed
a fold or a bifurcation, whatever the true dynamics are.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from solvers.compute.arnoldi import slowest
from solvers.compute.work import Meter
from solvers.loss.residual import compiled
from solvers.loss.sampling import Sampler
from solvers.loss.scaling import jet_size, linearised
from solvers.loss.terms import Rows
from solvers.model.piece import Piece
from solvers.problem.algebra.symbols import Jet, nonlocals_in
from solvers.problem.problem import Array, Problem
from solvers.verdict.error_equation import Corrections, ErrorEquation


@dataclass(frozen=True)
class Mode:
    """The slowest disturbance that grows, or else the slowest of all."""

    stable: bool
    _change: Corrections
    _meter: Meter

    @property
    def direction(self) -> Tensor:
        """The same as a change of all the piece's weights."""
        tangents, changes = self._change.tangents, self._change.changes
        changes = changes if tangents.units is None else changes * tangents.units
        return torch.zeros_like(tangents.piece.weights).index_copy(0, tangents.directions, changes[:, 0])

    def shape(self, points: Array) -> Array:
        """[unknowns, points], about as large as the fields' scales."""
        return self._change.of_fields(points, self._meter)[..., 0]


def has_stability(problem: Problem) -> bool:
    """Whether it is steady and nonlinear, with nothing to infer, and is no initial value problem in another axis."""
    if any(nonlocals_in(each.residual) for each in problem.equations):
        return False
    nonlinear = any(compiled(each.residual).nonlinear for each in (*problem.equations, *problem.conditions))
    starts = len({tuple(each.place.fixed.items()) for each in problem.conditions}) == 1
    starts = starts and bool(problem.conditions[0].place.fixed) and len(problem.conditions) > len(problem.unknowns)
    return nonlinear and not starts and problem.time is None and problem.data is None and not problem.inferred


def slowest_mode(piece: Piece, sampler: Sampler, meter: Meter) -> Mode | None:
    """None where stability has no meaning."""
    return mode_of(ErrorEquation(piece, None, sampler, meter)) if has_stability(piece.problem) else None


def mode_of(equation: ErrorEquation) -> Mode | None:
    piece, system = equation.piece, equation.system
    if system is None or not has_stability(piece.problem):
        return None
    # For each row: the field that diffuses there, in its scale, and the residual that a unit rate of it causes.
    fields, masses, seen = torch.zeros_like(equation.jacobian.T), torch.zeros_like(equation.residuals), []
    for (rows, weights, own_fields), (*_, own_masses) in zip(*map(equation.by_term, (fields, masses)), strict=True):
        if rows.term.governs and (found := _diffusion(piece, rows)):
            unknown, coefficient = found
            size = np.sqrt(rows.shares) / piece.frame.scales[unknown]
            values = equation.tangents.at(rows.points, Jet(unknown, (0,) * len(piece.box)), equation.meter)
            own_fields.copy_(values * masses.new_tensor(size)[:, None])
            own_masses.copy_(masses.new_tensor(weights * coefficient / size))
            seen.append((unknown, rows.term))
    if not seen or len(dict(seen)) < len({term for _, term in seen}) or not masses.sum().isfinite():
        return None

    def change(shape: Tensor) -> Tensor:
        return -system.step(masses * shape)

    mode = slowest(lambda shape: fields @ change(shape), masses.new_tensor(equation.rng.standard_normal(len(masses))))
    if mode is None:
        return None
    changes = change(mode.shape / mode.time)[:, None]
    return Mode(not mode.grows, Corrections(equation.tangents, changes, 0.0), equation.meter)


def _diffusion(piece: Piece, rows: Rows) -> tuple[int, Array] | None:
    """The unknown with an equation's strongest even derivative along one axis, and the coefficient of its diffusion."""
    frame, jets = piece.frame, rows.term.residual.jets.values()
    pure = [jet for jet in jets if max(jet.orders) == sum(jet.orders) and sum(jet.orders) in (2, 4)]
    if not pure or max(sum(jet.orders) for jet in jets) % 2:
        return None
    state = {jet: piece.field(rows.points, jet) - frame.offsets[jet.unknown] * (not any(jet.orders)) for jet in jets}
    _, slopes = linearised(frame, rows, piece.constants, state)

    def strength(jet: Jet) -> tuple[int, float]:
        return sum(jet.orders), float(np.mean(np.abs(slopes[jet]))) * frame.scales[jet.unknown] * jet_size(frame, jet)

    top = max(pure, key=strength)
    # Second derivatives of opposite signs make waves, which neither grow nor die.
    alike = [np.median(slopes[jet]) for jet in pure if (jet.unknown, sum(jet.orders)) == (top.unknown, sum(top.orders))]
    return None if min(alike) < 0 < max(alike) else (top.unknown, slopes[top] * (1 if sum(top.orders) == 2 else -1))
