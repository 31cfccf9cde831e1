"""A first piece for a window: its frame, its scales and its random network."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import torch

from solvers.compute.work import Meter
from solvers.loss.loss import Loss
from solvers.loss.sampling import Rows, Sampler, row_counts
from solvers.loss.scaling import Balance, first_guess, wavenumbers
from solvers.loss.terms import Fields, terms_of
from solvers.model.constants import inferred_values
from solvers.model.frame import Box, Frame
from solvers.model.lift import built_in_conditions
from solvers.model.piece import Piece
from solvers.model.singular.fronts import fronts_of
from solvers.model.singular.wedges import jumps_of, wedges_of
from solvers.network.mlp import Mlp
from solvers.phases.gauss_newton import gauss_newton
from solvers.phases.protocol import Context
from solvers.problem.problem import Array, Problem
from solvers.recipe import Recipe
from solvers.verdict.error_equation import correct

# The wavenumber, on an axis mapped to [-1, 1], from which on a first layer of sines is used.
_OSCILLATORY = 5.0
_MOST_HARMONICS = 16
_PILOT_WIDTH, _PILOT_POINTS, _PILOT_STEPS, _PILOTS = 12, 256, 8, 4
_SCALE_SLACK = 3.0
_MOST_SHRINKING = 1e-2
_REACH = 1.5
_SINES_FROM = 1.5


def survey(problem: Problem, box: Box, sampler: Sampler, before: Fields | None) -> tuple[Frame, Array]:
    """What the statement alone tells: a frame with offsets and scales, and a wavenumber for each axis."""
    frame = Frame(problem, box, (0.0,) * len(problem.unknowns), (1.0,) * len(problem.unknowns))
    samples, constants = _samples(frame, sampler, before), [constant.guess for constant in problem.inferred]
    frame = first_guess(frame, samples, constants)
    return frame, wavenumbers(frame, samples, constants)


def _samples(frame: Frame, sampler: Sampler, before: Fields | None) -> list[Rows]:
    terms = terms_of(frame)
    counts = row_counts(terms, _PILOT_POINTS)
    samples = [sampler.rows(frame, term, count, before) for term, count in zip(terms, counts, strict=True)]
    return [rows for rows in samples if len(rows) and rows.term.kind != "interface"]


def _along_features(frame: Frame, waves: Array) -> Array:
    return np.array([0.0 if axis is None else waves[axis] for axis in frame.feature_axes])


class Builder:
    def __init__(self, problem: Problem, recipe: Recipe, sampler: Sampler, device: torch.device, meter: Meter) -> None:
        self.problem, self.recipe, self.sampler, self.device, self.meter = problem, recipe, sampler, device, meter
        foreseen = {"fronts": fronts_of, "wedges": wedges_of, "jumps": jumps_of} if recipe.features != "plain" else {}
        self._foreseen: dict[str, Any] = {name: find(problem) for name, find in foreseen.items()}
        soft = recipe.conditions == "soft" or self._foreseen.get("jumps")
        self._built_in = () if soft else built_in_conditions(problem)

    def start(self, box: Box, width: int, before: Piece | None) -> tuple[Piece, Array]:
        """An untrained piece, and the largest first-layer weight that a new unit should give each feature."""
        frame, waves = survey(self.problem, box, self.sampler, before.field if before else None)
        periodic = [wave for wave, axis in zip(waves, self.problem.axes, strict=True) if axis.periodic]
        harmonics = max(1, round(max(periodic, default=0) / np.pi * 0.5), round(self.recipe.frequency))
        built_in = tuple(index for index in self._built_in if frame.share_of(self.problem.conditions[index].place))
        frame = replace(frame, built_in=built_in, harmonics=min(_MOST_HARMONICS, harmonics), **self._foreseen)

        along = _along_features(frame, waves)
        fourier = self.recipe.features == "fourier" or (self.recipe.features == "auto" and along.max() > _OSCILLATORY)
        reach = self.recipe.frequency * np.maximum(_REACH / np.sqrt(len(along) / 2), along * fourier)
        frame = self._rescaled(frame, fourier, reach, before)
        return self._random(frame, (width,) * self.recipe.depth, fourier, reach), reach

    def restart(self, like: Piece, entries: Array, frequency: float) -> tuple[Piece, Array]:
        """As `start`, in a frame that is known, from these entries for the inferred constants."""
        tail, frame = like.weights.new_tensor(entries), like.frame
        constants = [float(value) for value in inferred_values(self.problem, tail)[0].values()]
        along = _along_features(frame, wavenumbers(frame, _samples(frame, self.sampler, None), constants))
        sines = frequency > _SINES_FROM or along.max() > _OSCILLATORY
        fourier = self.recipe.features == "fourier" or (self.recipe.features == "auto" and sines)
        reach = np.maximum(frequency * _REACH / np.sqrt(len(along) / 2), along * fourier)
        piece = self._random(frame, like.network.sizes[1:-1], fourier, reach)
        piece.weights[piece.network.size :] = tail
        return piece, reach

    def network_size(self, width: int, like: Piece) -> int:
        return Mlp((like.network.sizes[0], *[width] * self.recipe.depth, like.network.sizes[-1])).size

    def _random(self, frame: Frame, widths: tuple[int, ...], fourier: bool, reach: Array) -> Piece:
        network = Mlp((len(reach), *widths, frame.outputs), bool(fourier))
        weights = network.initial(reach, self.sampler.rng)
        return Piece(
            frame, network, torch.cat([weights, weights.new_zeros(len(self.problem.inferred))]).to(self.device)
        )

    def _rescaled(self, frame: Frame, fourier: bool, reach: Array, before: Piece | None) -> Frame:
        """Dominant balance can be far off, so a tiny network is fitted roughly, and its fields are measured."""
        points, _ = self.sampler.locate(frame, self.problem.interior, _PILOT_POINTS)
        first = np.array(frame.scales)
        for _ in range(_PILOTS):
            piece = self._random(frame, (_PILOT_WIDTH,) * 2, fourier, reach)
            balance = Balance(frame, piece.constants)
            fields = before.field if before else None
            loss = Loss(
                piece.network, balance, _PILOT_POINTS, torch.float64, self.device, self.sampler, self.meter, fields
            )
            loss.validate(piece.weights, redraw=True)
            *_, last = islice(gauss_newton(loss, piece.weights, Context(self.recipe, dict)), _PILOT_STEPS)
            piece = replace(piece, weights=last.weights)
            # Where the scales are far too small, the fit crawls, but its linearisation sees the whole way.
            corrections = correct(piece, before, self.sampler, self.meter)
            values = piece.values(points) + corrections.of_fields(points, self.meter)[..., 0]
            moved = np.sqrt(np.mean((values - np.array(frame.offsets)[:, None]) ** 2, axis=1))
            if not np.isfinite(moved).all():
                break
            # A fit that failed tends to zero, so a scale shrinks only as far as the fit is good.
            shrunk = min(1, 20 * corrections.remainder) * np.array(frame.scales)
            scales = np.max([moved, shrunk, _MOST_SHRINKING * first], axis=0)
            # In steps of a half octave, so that rounding in this ill-conditioned solve cannot change the run.
            scales = first * 2 ** (np.round(2 * np.log2(scales / first)) / 2)
            settled = (np.abs(np.log(scales / frame.scales)) < np.log(_SCALE_SLACK)).all()
            frame = replace(frame, scales=tuple(map(float, scales)))
            if settled:
                break
        return frame
