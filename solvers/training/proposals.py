"""Where the multistart tries again when a fit is lost."""

import math
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from solvers.phases.cma_rescue import evolution
from solvers.phases.gauss_newton import GaussNewton
from solvers.problem.problem import Array
from solvers.training.builder import Start
from solvers.training.trainer import Trainer
from solvers.training.window import Window

_FRESH_STARTS, _FRESH_SHARE = 4, 0.3
_CONSTANTS_SHARE = 0.7
_POPULATION, _GENERATIONS, _SIGMA = 6, 2, 1.3
_EFFORTS = (2, 2, 3, 4)
"""For each repeat, how many times the usual steps a candidate gets."""
_FREE_STEPS, _ROWS = 6, 256
_FREQUENCY, _FARTHEST = 2.0, 8
_PROMISING = 0.6


@dataclass(frozen=True)
class Proposal:
    start: Start
    steps: int = 0
    rows: int = _ROWS
    """Its screening: so many steps, on at most so many rows."""
    bar: float = math.inf
    """The score that it must then beat to be trained on."""
    near: bool = False
    """Whether it is meant to lie near a solution."""
    options: Mapping[str, Any] = field(default_factory=dict)
    """Of its phase."""


Search = Generator[Proposal, float, None]
"""Is sent each proposal's score after its screening."""


def fresh_starts(trainer: Trainer, best: Callable[[], Window]) -> Search:
    """Other random networks."""
    for _ in range(_FRESH_STARTS):
        if trainer.clock.used() > _FRESH_SHARE:
            return
        trainer.note("restart", score=best().score)
        yield Proposal(trainer.start(trainer.recipe.width), near=bool(trainer.problem.guesses))


def other_constants(trainer: Trainer, best: Callable[[], Window]) -> Search:
    """CMA-ES with one direction for each inferred constant, and one for the first layer's frequency.

    A candidate is scored after a few steps of its own, since no weights fit both the old constants and the new.
    """
    report = trainer.note("rescue", loss_before=best().score ** 2, loss_after=best().score ** 2, generations=0)
    for repeat, effort in enumerate(_EFFORTS):
        strategy = evolution(len(trainer.problem.inferred) + 1, _SIGMA, _POPULATION, trainer.sampler.rng)
        held, rows = effort * GaussNewton.held_steps, round(_ROWS * effort**0.5)
        for generation in range(1, _GENERATIONS + 1):
            asked, scores = strategy.ask(), []
            for point in asked:
                if trainer.clock.used() > _CONSTANTS_SHARE:
                    return
                start = _candidate(trainer, best(), point)
                bar = _PROMISING * best().score
                try:
                    score = yield Proposal(start, held + effort * _FREE_STEPS, rows, bar, options={"held_steps": held})
                finally:
                    report.update(loss_after=best().score ** 2, generations=repeat * _GENERATIONS + generation)
                scores.append(min(score, 1e300))
            strategy.tell(asked, scores)


def _candidate(trainer: Trainer, like: Window, point: Array) -> Start:
    *moves, frequency = np.clip(point, -_FARTHEST, _FARTHEST)
    constants = []
    for constant, move in zip(trainer.problem.inferred, moves, strict=True):
        size = abs(constant.guess) or 1.0
        constants.append(size * math.exp(move) if constant.positive else constant.guess + size * math.sinh(move))
    return trainer.builder.candidate(like.best, constants, _FREQUENCY * math.exp(frequency / 2))
