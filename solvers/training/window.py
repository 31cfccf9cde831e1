"""One window of time in training: its loss, its phase and its best piece so far."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from solvers.compute.memory import within_memory
from solvers.loss.loss import Loss
from solvers.loss.scaling import Balance
from solvers.model.model import Model
from solvers.model.piece import Piece
from solvers.phases.protocol import Phase, Stage, Step
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array
from solvers.training.builder import Builder, Start

_STALLED_SCORES, _GAIN = 2, 0.9


class Window:
    best: Piece
    score: float
    weights: Tensor
    """Where the optimiser is now."""
    loss: Loss
    method: str
    _running: Iterator[Step] | None

    def __init__(self, builder: Builder, start: Start, before: "Window | None", precise: bool = False) -> None:
        """`precise` is for a piece that is already trained, and that float32 would spoil."""
        self._builder, self.before = builder, before
        self.best, self.first_layer_scale = start
        self._data_weight = 1.0
        self.diverged = False
        self.updates: Sequence[Tensor] = ()
        """The latest changes that a gradient method made."""
        self._plateau, self._scores_without_gain = False, 0
        precision = builder.recipe.precision
        self._prepare(torch.float64 if precision == "float64" or (precise and precision == "auto") else torch.float32)

    @property
    def so_far(self) -> Model[Piece]:
        """The best pieces of the windows up to this one."""
        pieces, window = [self.best], self
        while window.before:
            window = window.before
            pieces.append(window.best)
        return Model(tuple(reversed(pieces)))

    def field(self, points: Array, jet: Jet) -> Array:
        return self.so_far.field(points, jet)

    def begin(self, method: str, phase: Phase, stage: Stage) -> None:
        """From now on the steps are this phase's."""
        self.method, self._phase, self._running = method, phase, None
        self._stage = replace(stage, plateau=self.updates) if self._plateau else stage

    def steps(self) -> Iterator[Step]:
        """The phase's steps, going on from where they were left. They end where the loss is no longer a number."""
        while step := within_memory(self._next, self._shrink):
            if not math.isfinite(step.loss):
                self.diverged = True
                break
            self.weights = step.weights
            if step.updates:
                self.updates, self._plateau = step.updates, step.plateau
            yield step
        # A phase that gave up starts afresh when asked again, since what is handed over may have changed.
        self._running = None

    def _next(self) -> Step | None:
        self._running = self._running or self._phase.steps(self.loss, self.weights, self._stage)
        return next(self._running, None)

    def _shrink(self) -> None:
        """The phase starts again from where it is, on points in smaller chunks."""
        self._stage.note("memory")
        self._running = None
        self.loss.redraw(self.weights)

    def offer(self, redraw: bool) -> None:
        """Score the current weights on fresh points, and keep them if they are the best yet."""
        score = within_memory(lambda: self.loss.score(self.weights))
        if redraw:
            self.loss.redraw(self.weights)
        self._scores_without_gain = 0 if score < _GAIN * self.score else self._scores_without_gain + 1
        self.loss.free_precision = self._may_raise_precision()
        if score < self.score:
            self.score, self.best = score, replace(self.best, weights=self.weights)

    def _may_raise_precision(self) -> bool:
        """Where float64 is dear, only once float32 has stopped gaining."""
        worth_it = not self._builder.spare_float64 or self._scores_without_gain >= _STALLED_SCORES
        return self._builder.recipe.precision == "auto" and worth_it

    def rescore(self) -> None:
        """For when the loss has changed under the weights: what the window before hands over, say."""
        self.score = within_memory(lambda: self.loss.score(self.best.weights))
        self.loss.redraw(self.best.weights)

    def widen(self, width: int) -> bool:
        """False if the network is of a kind that cannot grow."""
        wider = self.best.network.widened(self.best.weights, width, self.first_layer_scale, self._builder.sampler.rng)
        if wider:
            self.best = Piece(self.best.frame, *wider)
            self._prepare(self.loss.dtype)
        return bool(wider)

    def rebalance(self) -> None:
        """Weigh the terms by the constants as they are now, on the full number of points."""
        self._prepare(self.loss.dtype)

    def discount_data(self, weight: float) -> bool:
        """Give the measurements less say than the equations. True if they had more until now."""
        changed = self.best.problem.data is not None and weight < self._data_weight
        if changed:
            self._data_weight = weight
            self._prepare(self.loss.dtype)
        return changed

    def _prepare(self, dtype: torch.dtype) -> None:
        builder, piece = self._builder, self.best
        self.loss = Loss(
            piece.network,
            Balance(piece.frame, piece.constants, builder.recipe.weight_ratio, self._data_weight),
            builder.points_for(piece.network),
            dtype,
            builder.device,
            builder.sampler,
            builder.meter,
            self.before.field if self.before else None,
            free_precision=self._may_raise_precision(),
        )
        self.weights, self._running = piece.weights, None
        self.rescore()
