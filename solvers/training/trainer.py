"""The only training loop. It owns the budget, the history and the callback; policies ask it to train their windows."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import islice
from typing import Any, Literal

import numpy as np
import torch

from solvers.compute.card import slow_in_float64
from solvers.compute.clock import Clock
from solvers.compute.memory import within_memory
from solvers.loss.sampling import Sampler
from solvers.model.model import Model
from solvers.phases.choice import phase_for
from solvers.phases.gauss_newton import NEWTONS_DAMPING
from solvers.phases.protocol import Stage
from solvers.problem.problem import Problem
from solvers.progress import Budget, Event, History, Record
from solvers.recipe import PhaseSpec, Recipe
from solvers.training.builder import Builder, Start
from solvers.training.imitation import Guess
from solvers.training.window import Window
from solvers.verdict.estimate import Estimate, affordable_directions, estimate_error

Watch = Callable[[Record, Callable[[], Model]], bool | None]
"""Called after every step with the newest record and a way to get the best model so far; true stops the run.

That way stays valid after the run has failed or was interrupted.
"""

_STEPS_A_STINT = 24
_EXPECTED_GAINS = (0.7, 0.7, 0.7, 0.4, 0.4, 0.4, 0.0)
"""For each stint of steps, how far it must lower a window's score to earn another."""
_LOST = 0.1
_WORK_PER_VALIDATION = 20
_RECORDS_A_DECADE = 400
_WIDTH_ON_A_CARD, _WIDTH_ON_A_SLOW_CARD = 32, 16
"""About where a step's arithmetic takes as long as its launches, so that a narrower network is no quicker."""


class Trainer:
    def __init__(
        self, problem: Problem, recipe: Recipe, budget: Budget, seed: int, device: torch.device, watch: Watch | None
    ) -> None:
        self.problem, self.recipe, self.device, self._watch = problem, recipe, device, watch
        self.clock, self.history = Clock(budget), History()
        self.sampler = Sampler(len(problem.axes), np.random.default_rng(seed))
        self.set_aside: Estimate | None = None
        """Of an answer that was not good enough, and that stands unless the rest of the run does better."""
        self._ended: Literal["stopped", "out of budget"] | None = None
        self._answer: tuple[Window, ...] | Model = ()

    @cached_property
    def builder(self) -> Builder:
        slow = self._suits_the_card and slow_in_float64(self.device)
        return Builder(self.problem, self.recipe, self.sampler, self.device, self.clock, spare_float64=slow)

    @property
    def _suits_the_card(self) -> bool:
        """Counted work must buy the same training on any device. Seconds need not."""
        return self.device.type == "cuda" and self.clock.budget.work is None

    @property
    def first_width(self) -> int:
        """The recipe's, unless that leaves the size to us and a GPU would idle."""
        if not (self._suits_the_card and self.recipe.grow and self.recipe.width == Recipe().width):
            return self.recipe.width
        return _WIDTH_ON_A_SLOW_CARD if slow_in_float64(self.device) else _WIDTH_ON_A_CARD

    @property
    def ended(self) -> Literal["stopped", "out of budget"] | None:
        return self._ended

    def present(self, windows: Sequence[Window]) -> None:
        """These are the answer, should the run end before others are presented."""
        self._answer = tuple(windows)

    def model(self) -> Model:
        return self._answer if isinstance(self._answer, Model) else Model(tuple(window.best for window in self._answer))

    def report(self, phase: str, loss: float, model: Model) -> None:
        """A step that was taken outside `fit`, and its answer."""
        self._answer, record = model, Record(self.clock.work, self.clock.seconds, phase, loss)
        self._keep(record)
        if self._watch and self._watch(record, self.model):
            self._ended = "stopped"

    def note(self, kind: str, **details: float | str) -> dict[str, float | str]:
        self.history.events.append(Event(self.clock.work, kind, details))
        return details

    def start(
        self,
        width: int,
        span: tuple[float, float] | None = None,
        before: Window | None = None,
        guess: Guess | None = None,
    ) -> Start:
        """For a window after `before`; without a span of time, for the whole domain."""
        box = tuple(span if span and axis == self.problem.time else ends for axis, ends in enumerate(self.problem.box))
        return self.builder.start(box, width, before.so_far if before else None, guess)

    def window(self, start: Start, before: Window | None = None, near: bool = False, **options: Any) -> Window:
        """In the recipe's last phase. `options` replace those of the same names, where the phase has them.

        A start `near` a solution is trained in float64, and by steps close to Newton's.
        """
        window = Window(self.builder, start, before, precise=near)
        self.begin(window, self.recipe.phases[-1], **({"damping": NEWTONS_DAMPING} if near else {}) | options)
        return window

    def begin(self, window: Window, spec: PhaseSpec, until: float | None = None, **options: Any) -> None:
        """Start a phase that may run until this share of the budget is used; by default it is the last."""
        phase, clock, first = phase_for(spec, self.recipe), self.clock, self.clock.used()
        vars(phase).update({name: value for name, value in options.items() if hasattr(phase, name)})
        share = max(1e-9, (until or 1.0) - first)
        window.begin(spec.method, phase, Stage(self.note, lambda: (clock.used() - first) / share, last=until is None))

    def estimate(self, windows: Sequence[Window]) -> Estimate:
        """Of the error that these consecutive windows add."""
        before = windows[0].before
        pieces = [window.best for window in windows]
        most = affordable_directions(pieces, self.clock.work_left() / 2)
        earlier = before.so_far if before else None
        return within_memory(lambda: estimate_error(pieces, self.sampler, self.clock, earlier, most=most))

    def fit(self, window: Window, steps: int | None = None, until: float = 1.0, shown_as: str = "") -> bool:
        """Run a window's phase for some steps, or until a share of the budget is used. False if the phase gave up."""
        clock, scored, going = self.clock, True, False
        started, validated, validation_cost, taken = clock.seconds, clock.work, 0.0, 0
        for taken, step in enumerate(islice(window.steps(), steps), 1):
            scored = step.redraw or clock.work - validated > _WORK_PER_VALIDATION * validation_cost
            if scored:
                before = clock.work
                window.offer(step.redraw)
                validated, validation_cost = clock.work, clock.work - before
            record = Record(clock.work, clock.seconds, shown_as or window.method, step.loss)
            self._keep(record)
            used = clock.used(ahead=(record.seconds - started) / taken)
            if self._watch and self._watch(record, self.model):
                self._ended = "stopped"
            elif used >= 1:
                self._ended = "out of budget"
            if going := bool(self._ended) or used >= until:
                break
        if not scored:
            window.offer(redraw=False)
        return going or taken == steps

    def settle(self, window: Window, goal: float, allowance: float) -> tuple[bool, int]:
        """Train while it pays, up to some work. Whether the estimated error met the goal, and in how many stints."""
        limit = self.clock.work + allowance
        for stint, gain in enumerate(_EXPECTED_GAINS, 1):
            before = window.score
            going = self.fit(window, _STEPS_A_STINT)
            if self._ended or window.diverged:
                break
            if window.score < 3 * goal and self.estimate([window]).relative < goal:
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
