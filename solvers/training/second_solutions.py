"""Where a second solution may lie once one is known, and how to tell the two apart."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice

import numpy as np
import torch
from torch import Tensor

from solvers.loss.loss import Loss
from solvers.model.constants import with_constants
from solvers.model.piece import Piece
from solvers.network.jets import Jets
from solvers.network.protocol import Network
from solvers.problem.problem import Array
from solvers.training.builder import Start
from solvers.training.proposals import Proposal, Search
from solvers.training.trainer import Trainer
from solvers.training.window import Window
from solvers.verdict.stability import Mode, slowest_mode

_POINTS = 256
_AMPLITUDES = np.geomspace(0.03, 1e5, 40)
"""Along a mode, in the fields' scales: a buckled state can be thousands of times the straight one."""
_MOST_LEFT = 1.5
_DIFFERENCE = 1e-6
_MOST_SWAPS, _HELD_STEPS, _SWAP_STEPS = 6, 14, 22
_SCREENED_FIT = 0.05
_LEAST_APART = 0.05
_MOST_MEASUREMENTS = 4096
_EXACT_FIT = 1e-3


class Solved:
    """A window that has settled on a solution."""

    def __init__(self, window: Window, trainer: Trainer) -> None:
        self.window, self._trainer = window, trainer
        self.mode = slowest_mode(window.best, trainer.sampler, trainer.clock)

    @cached_property
    def errors(self) -> Array:
        """Of its fields, then of its constants."""
        estimate = self._trainer.estimate([self.window])
        constants = np.full(len(self._trainer.problem.inferred), np.nan)
        if estimate.covariance is not None:
            constants = np.sqrt(np.diag(estimate.covariance))
        return np.nan_to_num(np.r_[estimate.errors, constants], nan=1e300)

    @property
    def stable(self) -> bool | None:
        return self.mode.stable if self.mode else None


def distances(one: Piece, other: Piece, points: Array) -> tuple[Array, Array]:
    """How far apart each field is, and then each constant; and the sizes that those are relative to."""
    fields, constants = np.array([one.values(points), other.values(points)]), np.array([one.constants, other.constants])
    gaps = np.sqrt(np.mean((fields[0] - fields[1]) ** 2, axis=1))
    sizes = np.max([*fields.std(-1), gaps, 1e-3 * np.array(one.frame.scales)], axis=0)
    return np.r_[gaps, np.abs(constants[0] - constants[1])], np.r_[sizes, np.abs(constants).max(0) + 1e-300]


def differ(one: Piece, other: Piece, points: Array, errors: "Array | float" = 0.0) -> bool:
    gaps, sizes = distances(one, other, points)
    return bool((gaps > np.maximum(_LEAST_APART * sizes, errors)).any())


def deviance(piece: Piece) -> tuple[float, int]:
    """Minus twice the log-likelihood of the measurements, each field with a noise level of its own; and their count."""
    data = piece.problem.data
    assert data is not None
    chosen, total, count = slice(None, None, 1 + len(data.points) // _MOST_MEASUREMENTS), 0.0, 0
    sigmas = np.ones_like(data.values) if data.sigmas is None else np.nan_to_num(data.sigmas, nan=1)
    fields = zip(piece.values(data.points[chosen]), data.values[chosen].T, sigmas[chosen].T, strict=True)
    for (found, measured, sigma), scale in zip(fields, piece.frame.scales, strict=True):
        if (known := np.isfinite(measured)).any():
            squares = (np.square(found - measured) + (_EXACT_FIT * scale) ** 2) / sigma**2
            total, count = total + known.sum() * np.log(squares[known].mean()), count + known.sum()
    return total, count


def along_modes(trainer: Trainer, solved: Sequence[Solved]) -> Search:
    """From each steady state in the list, which may grow meanwhile, along its slowest mode."""
    for each in solved:
        if (mode := each.mode) is None:
            continue
        piece, amplitudes = each.window.best, _crossings(trainer, each.window, mode)
        if not mode.stable:
            # The budget may allow only one try, and it should fall on the side where the fields lie at rest.
            points, _ = trainer.sampler.locate(piece.frame, piece.problem.interior, _POINTS)
            offsets, scales = (np.array(part)[:, None] for part in (piece.frame.offsets, piece.frame.scales))
            side = np.sum((offsets - piece.values(points)) * mode.shape(points) / scales**2)
            amplitudes = [a for a in amplitudes if a * side > 0] + [a for a in amplitudes if not a * side > 0]
        for amplitude in amplitudes:

            def guess(points: Array, piece: Piece = piece, mode: Mode = mode, size: float = amplitude) -> Array:
                return piece.values(points) + size * mode.shape(points)

            yield Proposal(trainer.start(trainer.recipe.width, guess=guess), near=True)


def swapped_constants(trainer: Trainer, solved: Sequence[Solved]) -> Search:
    """Each pair of constants exchanged and held, while the others and the fields make up for it."""
    window, inferred = solved[0].window, trainer.problem.inferred
    piece = window.best
    pairs = [pair for pair in combinations(range(len(inferred)), 2) if np.prod(np.take(piece.constants, pair)) > 0]
    # Constants that can trade places have the same unit, and are mostly of a like size.
    pairs.sort(key=lambda pair: abs(np.log(piece.constants[pair[0]] / piece.constants[pair[1]])))
    for one, other in islice(pairs, _MOST_SWAPS):
        values = list(piece.constants)
        values[one], values[other] = values[other], values[one]
        weights = with_constants(trainer.problem, piece.weights[: piece.parameters], values)
        start = Start(replace(piece, weights=weights), window.first_layer_scale)
        held = {"held_steps": _HELD_STEPS, "held": (one, other)}
        yield Proposal(start, _SWAP_STEPS, bar=max(2 * window.score, _SCREENED_FIT), options=held)


def _crossings(trainer: Trainer, window: Window, mode: Mode) -> list[float]:
    """The amplitudes at which the nonlinear terms cancel the residual that the mode causes by the linear ones.

    That is Galerkin's method with one function. It needs no training, and most problems have no such amplitude.
    """
    piece = window.best
    line = _Line(piece.network, piece.weights, mode.direction)
    loss = Loss(line, window.loss.balance, _POINTS, torch.float64, piece.weights.device, trainer.sampler, trainer.clock)  # type: ignore[arg-type]
    amplitudes = np.r_[0, _AMPLITUDES, -_AMPLITUDES]
    residuals = loss.pool(1).residuals(piece.weights.new_tensor(amplitudes[:, None])).cpu().numpy()
    with np.errstate(all="ignore"):
        ahead, behind = np.split((residuals[1:] - residuals[0]) / amplitudes[1:, None], 2)
        linear = (ahead[0] + behind[0]) / 2
        found = []
        for sign, secants in ((1, ahead), (-1, behind)):
            along = secants @ linear
            for index in np.flatnonzero(along[:-1] * along[1:] < 0)[:2]:
                share = along[index] / (along[index] - along[index + 1])
                left = np.linalg.norm((1 - share) * secants[index] + share * secants[index + 1])
                # An unstable state is worth leaving even by a poor start.
                if left < _MOST_LEFT * np.linalg.norm(linear) or not mode.stable:
                    found.append(sign * float(np.interp(share, (0, 1), _AMPLITUDES[index : index + 2])))
    return sorted(found, key=abs)


@dataclass(frozen=True)
class _Line:
    """A network's outputs plus its one weight times their derivative in a direction; for residuals alone."""

    network: Network
    origin: Tensor
    direction: Tensor
    size: int = 1

    @property
    def sizes(self) -> tuple[int, ...]:
        return self.network.sizes

    def forward(self, weights: Tensor, features: Tensor, jets: Jets) -> tuple[Tensor, None]:
        step = _DIFFERENCE / self.direction.abs().max()
        around = self.origin + step * torch.stack([self.direction, -self.direction])
        ahead, behind = self.network.forward(around, features, jets)[0]
        return (ahead + behind) / 2 + weights[..., None, None] * (ahead - behind) / (2 * step), None

    def pass_cost(self, channels: int, points: int, calls: int, dtype: torch.dtype) -> float:
        return self.network.pass_cost(channels, points, calls, dtype) / 10
