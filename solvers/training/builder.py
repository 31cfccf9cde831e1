"""An untrained piece for a window: its frame, its scales and its network."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch

from solvers.compute.work import Meter
from solvers.loss.loss import Loss
from solvers.loss.sampling import Sampler
from solvers.loss.scaling import Balance, wavenumbers
from solvers.loss.survey import survey, surveyed_rows
from solvers.model.constants import with_constants
from solvers.model.frame import Frame
from solvers.model.lift import built_in_conditions
from solvers.model.local import Box
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.model.singular.fronts import fronts_of
from solvers.network.kinds import network_for
from solvers.network.mlp import Mlp
from solvers.network.protocol import Network
from solvers.phases.gauss_newton import NEWTONS_DAMPING, GaussNewton
from solvers.phases.protocol import Stage
from solvers.problem.problem import Array, Problem
from solvers.recipe import Recipe
from solvers.training.imitation import Guess, imitating, scaled_for, stated_guess
from solvers.verdict.error_equation import correct

# The wavenumber, on an axis mapped to [-1, 1], from which on a first layer of sines is used.
_OSCILLATORY = 5.0
_MOST_HARMONICS = 16
_PILOT_WIDTH, _PILOT_POINTS, _PILOT_STEPS, _PILOTS = 12, 256, 8, 4
_SCALE_SLACK = 3.0
_MOST_SHRINKING = 1e-2
_FIRST_LAYER_SCALE = 1.5
_SINES_FROM = 1.5


class Start(NamedTuple):
    piece: Piece
    first_layer_scale: Array
    """The largest first-layer weight that a new unit should give each feature."""


class Builder:
    def __init__(
        self,
        problem: Problem,
        recipe: Recipe,
        sampler: Sampler,
        device: torch.device,
        meter: Meter,
        spare_float64: bool = False,
    ) -> None:
        self.spare_float64 = spare_float64
        self.problem, self.recipe, self.sampler, self.device, self.meter = problem, recipe, sampler, device, meter
        self._fronts = () if recipe.features == "plain" else fronts_of(problem)
        self._built_in = () if recipe.conditions == "soft" else built_in_conditions(problem)

    def start(self, box: Box, width: int, before: Model | None, guess: Guess | None = None) -> Start:
        """It resembles `guess`, which for a first window is by default the file's."""
        guess = guess or (None if before else stated_guess(self.problem))
        frame, waves = self.framed(box, self.sampler, before)
        fourier, scale = self.first_layer(frame, waves)
        points, _ = self.sampler.locate(frame, self.problem.interior, _PILOT_POINTS)
        values = guess(points) if guess else None
        frame = frame if values is None else scaled_for(frame, values)
        frame = self._rescaled(frame, fourier, scale, before, points, values)
        sizes = (len(scale), *[width] * self.recipe.depth, frame.outputs)
        network = frame.restricted(network_for(self.recipe, sizes, fourier, self.sampler.rng))
        return Start(self._untrained(frame, network, scale, points, values), scale)

    def candidate(self, like: Piece, constants: Sequence[float], frequency: float) -> Start:
        """As `start`, in a frame that is known, from these values of the inferred constants."""
        frame, rng = like.frame, self.sampler.rng
        waves = wavenumbers(frame, surveyed_rows(frame, self.sampler, None), constants)
        fourier, scale = self.first_layer(frame, waves, frequency)
        network = frame.restricted(network_for(self.recipe, like.network.sizes, fourier, rng))
        weights = with_constants(self.problem, network.initial(scale, rng), constants)
        return Start(Piece(frame, network, weights.to(self.device)), scale)

    def framed(self, box: Box, sampler: Sampler, before: Model | None) -> tuple[Frame, Array]:
        """The surveyed frame with all its features and built-in conditions, and a wavenumber for each axis."""
        frame, waves = survey(self.problem, box, sampler, before.field if before else None)
        periodic = [wave for wave, axis in zip(waves, self.problem.axes, strict=True) if axis.periodic]
        harmonics = max(1, round(max(periodic, default=0) / np.pi * 0.5), round(self.recipe.frequency))
        built_in = tuple(index for index in self._built_in if frame.share_of(self.problem.conditions[index].place))
        return replace(frame, built_in=built_in, harmonics=min(_MOST_HARMONICS, harmonics), fronts=self._fronts), waves

    def first_layer(self, frame: Frame, waves: Array, frequency: float | None = None) -> tuple[bool, Array]:
        """Whether it is of sines, and its scale: the recipe's, or with a `frequency` of its own."""
        along = np.array([0.0 if axis is None else waves[axis] for axis in frame.feature_axes])
        sines = along.max() > _OSCILLATORY or (frequency or 0) > _SINES_FROM
        fourier = bool(self.recipe.features == "fourier" or (self.recipe.features == "auto" and sines))
        scale = np.maximum((frequency or 1) * _FIRST_LAYER_SCALE / np.sqrt(len(along) / 2), along * fourier)
        return fourier, scale if frequency else self.recipe.frequency * scale

    def points_for(self, network: Network) -> int:
        """The recipe's points, and more in proportion for a network that is wider than the recipe's."""
        inputs, *hidden, outputs = network.sizes
        usual = Mlp((inputs, *[self.recipe.width] * len(hidden), outputs))
        return round(self.recipe.points / usual.size * Mlp(network.sizes).size)

    def _untrained(self, frame: Frame, network: Network, scale: Array, points: Array, values: Array | None) -> Piece:
        weights = with_constants(self.problem, network.initial(scale, self.sampler.rng))
        piece = Piece(frame, network, weights.to(self.device))
        return piece if values is None else imitating(piece, points, values, self.meter)

    def _rescaled(
        self, frame: Frame, fourier: bool, scale: Array, before: Model | None, points: Array, guessed: Array | None
    ) -> Frame:
        """Dominant balance can be far off, so a tiny network is fitted roughly, and its fields are measured."""
        first, fields = np.array(frame.scales), before.field if before else None
        network = frame.restricted(Mlp((len(scale), _PILOT_WIDTH, _PILOT_WIDTH, frame.outputs), fourier))
        for _ in range(_PILOTS):
            piece = self._untrained(frame, network, scale, points, guessed)
            balance = Balance(frame, piece.constants)
            loss = Loss(network, balance, _PILOT_POINTS, torch.float64, self.device, self.sampler, self.meter, fields)
            loss.redraw(piece.weights)
            phase = GaussNewton(GaussNewton.damping if guessed is None else NEWTONS_DAMPING, held_steps=0)
            *_, last = islice(phase.steps(loss, piece.weights, Stage()), _PILOT_STEPS)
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
