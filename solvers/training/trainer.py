"""The only training loop. It owns the budget, the check for non-finite values, the history and the callback."""

import math
from collections.abc import Callable
from itertools import islice

import numpy as np
import torch

from solvers.compute.clock import Clock
from solvers.compute.memory import keep_freed_memory
from solvers.loss.sampling import Sampler
from solvers.model.model import Model
from solvers.phases.protocol import Context
from solvers.problem.problem import Array, Problem
from solvers.progress import Budget, Event, History, Record, Status
from solvers.recipe import Recipe
from solvers.training.builder import Builder
from solvers.training.window import Window
from solvers.verdict.estimate import Estimate, affordable_directions, estimate_error

Watch = Callable[[Record, Callable[[], Model]], bool | None]
"""Called after every step with the newest record and a way to get the best model so far; true stops the run."""

HELD_STEPS = 10
"""A random network would drag inferred constants to wherever its own residual is smallest, which is often zero."""
_STEPS_A_STINT = 24
_EXPECTED_GAINS = (0.7, 0.7, 0.7, 0.4, 0.4, 0.4, 0.0)
"""For each stint of steps, how far it must lower a window's score to earn another."""
_LOST = 0.1
_WORK_PER_VALIDATION = 20
_RECORDS_A_DECADE = 400


class Trainer:
    def __init__(
        self, problem: Problem, recipe: Recipe, budget: Budget, seed: int, device: torch.device, watch: Watch | None
    ) -> None:
        keep_freed_memory()
        self.problem, self.recipe, self._watch = problem, recipe, watch
        self.clock, self.history = Clock(budget), History()
        self.windows: list[Window] = []
        self.status: Status | None = None
        self.fallback: Model | None = None
        """A rough model of the whole range, which stands until marching has covered it anew."""
        self.final_estimate: Estimate | None = None
        self.sampler = Sampler(len(problem.axes), np.random.default_rng(seed))
        self._builder = Builder(problem, recipe, self.sampler, device, self.clock)

    def model(self) -> Model:
        model = Model(tuple(window.best for window in self.windows))
        return self.fallback if self.fallback and model.coverage < 1 else model

    def note(self, kind: str, **details: float | str) -> dict[str, float | str]:
        self.history.events.append(Event(self.clock.work, kind, details))
        return details

    def add_window(self, width: int, span: tuple[float, float] | None = None) -> Window:
        """A new, untrained window after the others; without a span of time, the whole domain."""
        box = tuple(
            span if span and index == self.problem.time else ends for index, ends in enumerate(self.problem.box)
        )
        before = self.windows[-1] if self.windows else None
        start = self._builder.start(box, width, before.best if before else None)
        self.windows.append(
            Window(self._builder, Context(self.recipe, self.note, held_steps=HELD_STEPS), start, before)
        )
        return self.windows[-1]

    def candidate(self, entries: Array, frequency: float, held_steps: int) -> Window:
        """An untrained rival to the only window, which is no part of the model."""
        start = self._builder.restart(self.windows[0].best, entries, frequency)
        return Window(self._builder, Context(self.recipe, self.note, held_steps=held_steps), start, None)

    def estimate(self, windows: list[Window]) -> float:
        """The relative error that these consecutive windows add."""
        before = windows[0].before
        pieces = [window.best for window in windows]
        most = affordable_directions(pieces, self.clock.work_left() / 2)
        return estimate_error(pieces, self.sampler, self.clock, before.best if before else None, most=most).relative

    def fit(
        self, window: Window, method: str, steps: int | None = None, until: float = 1.0, shown_as: str = ""
    ) -> bool:
        """Run a phase for some steps, or until a share of the budget is used. False if the phase gave up."""
        clock, scored, going = self.clock, True, False
        started, validated, validation_cost, taken = clock.seconds, clock.work, 0.0, 0
        for taken, step in enumerate(islice(window.steps(method), steps), 1):
            if not math.isfinite(step.loss):
                self.status = "diverged"
                return False
            window.weights = step.weights
            scored = step.redraw or clock.work - validated > _WORK_PER_VALIDATION * validation_cost
            if scored:
                before = clock.work
                window.offer(step.redraw)
                validated, validation_cost = clock.work, clock.work - before
            record = Record(clock.work, clock.seconds, shown_as or method, step.loss)
            self._keep(record)
            used = clock.used(ahead=(record.seconds - started) / taken)
            if self._watch and self._watch(record, self.model):
                self.status = "stopped"
            elif used >= 1:
                self.status = "out of budget"
            if going := bool(self.status) or used >= until:
                break
        if not scored:
            window.offer(redraw=False)
        return going or taken == steps

    def settle(self, window: Window, method: str, goal: float, allowance: float) -> tuple[bool, int]:
        """Train while it pays, up to some work. Whether the estimated error met the goal, and in how many stints."""
        limit = self.clock.work + allowance
        for stint, gain in enumerate(_EXPECTED_GAINS, 1):
            before = window.score
            going = self.fit(window, method, _STEPS_A_STINT)
            if self.status or (window.score < 3 * goal and self.estimate([window]) < goal):
                return True, stint
            if not going or window.score > min(gain * before, _LOST) or self.clock.work > limit:
                break
        return False, stint

    def _keep(self, record: Record) -> None:
        """Thin the history evenly in the logarithm of the work, so that a long run's stays small."""
        records = self.history.records
        crowded = len(records) > 1 and record.work < records[-2].work * 10 ** (1 / _RECORDS_A_DECADE)
        if crowded and record.phase == records[-1].phase == records[-2].phase:
            records.pop()
        records.append(record)
