"""One window of time in training: its loss, its optimiser's state and its best piece so far."""

from collections.abc import Iterator
from dataclasses import replace

import torch
from torch import Tensor

from solvers.loss.loss import Loss
from solvers.loss.scaling import Balance
from solvers.model.piece import Piece
from solvers.phases import phase_named
from solvers.phases.protocol import Context, Step
from solvers.problem.algebra.symbols import Jet
from solvers.problem.problem import Array
from solvers.training.builder import Builder


class Window:
    best: Piece
    weights: Tensor
    """Where the optimiser is now."""
    score: float
    loss: Loss
    _running: tuple[str, Iterator[Step]] | None

    def __init__(self, builder: Builder, context: Context, start: tuple[Piece, Array], before: "Window | None") -> None:
        self._builder, self.context, self.before = builder, context, before
        self.best, self._reach = start
        self._data_weight = 1.0
        recipe = builder.recipe
        self._rows_a_weight = recipe.points / builder.network_size(recipe.width, self.best)
        self._prepare(torch.float64 if recipe.precision == "float64" else torch.float32)

    def field(self, points: Array, jet: Jet) -> Array:
        return self.best.field(points, jet)

    def steps(self, method: str) -> Iterator[Step]:
        """The phase's steps, going on from where they were left if it is the same phase."""
        if self._running is None or self._running[0] != method:
            self._running = method, self._run(method)
        return self._running[1]

    def _run(self, method: str) -> Iterator[Step]:
        yield from phase_named(method)(self.loss, self.weights, self.context)
        # A phase that gave up starts afresh when asked again, since what is handed over may have changed.
        self._running = None

    def offer(self, redraw: bool) -> None:
        """Score the current weights on fresh points, and keep them if they are the best yet."""
        score = self.loss.validate(self.weights, redraw)
        if score < self.score:
            self.score, self.best = score, replace(self.best, weights=self.weights)

    def rescore(self) -> None:
        """For when the loss has changed under the weights: what the window before hands over, say."""
        self.score = self.loss.validate(self.best.weights, redraw=True)

    def widen(self, width: int) -> None:
        network, weights = self.best.network.widened(self.best.weights, width, self._reach, self._builder.sampler.rng)
        self.best = Piece(self.best.frame, network, weights)
        self._prepare(self.loss.dtype)

    def rebalance(self) -> None:
        """Weigh the terms by the constants as they are now, on the full number of points."""
        self._prepare(self.loss.dtype)

    def discount_data(self, weight: float) -> bool:
        """Give the measurements less say than the equations. True if they had more until now."""
        changed = self.best.frame.problem.data is not None and weight < self._data_weight
        if changed:
            self._data_weight = weight
            self._prepare(self.loss.dtype)
        return changed

    def _prepare(self, dtype: torch.dtype) -> None:
        builder, piece = self._builder, self.best
        self.loss = Loss(
            piece.network,
            Balance(piece.frame, piece.constants, builder.recipe.weight_ratio, self._data_weight),
            round(self._rows_a_weight * piece.network.size),
            dtype,
            builder.device,
            builder.sampler,
            builder.meter,
            self.before.field if self.before else None,
            free_precision=builder.recipe.precision == "auto",
        )
        self.weights, self._running = piece.weights, None
        self.rescore()
