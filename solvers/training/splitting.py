"""Training on cells: solve, estimate the error, split the cells that hold it, and solve again."""

from dataclasses import replace

import numpy as np
import torch

from solvers.cells.accuracy import accuracy_of
from solvers.cells.basis import Basis
from solvers.cells.calibration import calibrated
from solvers.cells.laws import Laws
from solvers.cells.marking import amplification, marked
from solvers.cells.mesh.layout import Layout, first_layout
from solvers.cells.model import CellModel
from solvers.cells.outcome import Outcome
from solvers.cells.plan import basis_with_room, most_cells, suits_one_network
from solvers.cells.sweep import Sweeper, Swept
from solvers.cells.system.condensed import Unsolvable
from solvers.compute import work
from solvers.compute.clock import Clock
from solvers.loss.survey import survey
from solvers.model.model import Model
from solvers.outputs.steering import focus_of, outputs_meet
from solvers.progress import Status
from solvers.training.growth import Ending
from solvers.training.resuming import imitation_of
from solvers.training.trainer import Trainer
from solvers.verdict.of_cells import estimate_of_cells
from solvers.verdict.record import Estimate
from solvers.verdict.scatter import scatter
from solvers.verdict.solutions import has_spare_condition
from solvers.verdict.stability import has_stability
from solvers.verdict.verdict import TRUSTED_ERROR, stopping_estimate

_FIRST_SHARE, _SPARE = 0.75, 0.9
"""Of the budget: how much a first answer may take, and how much of what is left a pass is planned for."""
_MOST_GROWTH, _LEAST_GROWTH, _COST_POWER = 2.5, 1.04, 1.35
_ROUNDING = 1e-12
_PATIENCE, _GAIN, _AMPLIFIED = 4, 0.7, 1e5
_FLATTEST, _FLATTEST_BESIDE_OTHERS = 1e-7, 1e-3
_ROUGHLY_RIGHT, _SAME_IMBALANCE = 0.05, 0.2
_POINTS, _OTHER_BRANCH = 128, 0.3
_WORTH_STEERING = 1.0
"""The work of a pass from which it pays to ask the outputs, while the fields still need more cells themselves."""


class OutOfBudget(Exception):
    pass


def split_cells(trainer: Trainer, start: Model | None) -> Ending | None:
    """Train on cells, from a solution if there is one, and report to the trainer. None if a network should go on."""
    splitting = _Splitting(trainer, start)
    try:
        status = splitting.run()
    except OutOfBudget:
        status = "out of budget"
    except (Unsolvable, torch.OutOfMemoryError):
        status = "stalled"
    return splitting.ending(status) if status else None


class _Splitting:
    def __init__(self, trainer: Trainer, start: Model | None) -> None:
        problem, recipe = trainer.problem, trainer.recipe
        self._trainer, self._laws, self._alone = trainer, Laws(problem), recipe.model == "cells"
        self._network = start if start and start.problem is problem else None
        """What the global network has found in this run, if it went first."""
        frame, _ = survey(problem, problem.box, trainer.sampler, None)
        offsets, self._guessed = np.array(frame.offsets), np.array(frame.scales)
        self._first = first_layout(problem, tuple(self._laws.along), bool(self._laws.direction))
        degree = None if recipe.degree == "auto" else recipe.degree
        basis = basis_with_room(self._laws, degree, self._first.largest_window(), trainer.device)
        # Fields at rest, where that lies within their range: a flow then starts as Stokes's.
        rest, (guess, constants) = np.where(np.abs(offsets) <= self._guessed, 0, offsets), imitation_of(problem, start)
        if guess:  # A buckled state can be thousands of times larger than its terms suggest.
            self._points = scatter(problem, problem.interior, _POINTS)[0]
            self._guessed = np.fmax(self._guessed, guess(self._points).std(axis=1))
        self._sweeper = Sweeper(
            self._laws, basis, rest, self._guessed, constants, trainer.clock, self._check, trainer.sampler.rng, guess
        )
        self._most, self._examined = most_cells(self._laws, basis), bool(self._laws.direction)
        self._stable = self._network.stable if self._network else None
        self._pinned = has_spare_condition(problem)
        self._model: Model | None = None

    def run(self) -> Status | None:
        trainer, laws, clock = self._trainer, self._laws, self._trainer.clock
        layout, swept = self._first, None
        trail: list[tuple[float, float]] = []
        if layout.largest_window() > self._most or (not self._alone and suits_one_network(laws, layout)):
            return None
        trainer.note("phase", method="cells")
        goal = stopping_estimate(clock.budget.tol or 0)
        while True:
            began, sweeper = clock.work, self._sweeper
            swept = calibrated(sweeper, layout, swept) if trainer.problem.inferred else sweeper.sweep(layout, swept)
            cells = self._examined_model(swept)
            # Large matrices need not outlive their pass.
            swept, error = replace(swept, examination=None), float((cells.accuracy.errors / sweeper.scales).max())
            if swept.finished:
                if error < _ROUGHLY_RIGHT and self._left_the_branch(cells):
                    return None
                earlier = self._model.pieces[0].accuracy.imbalance if self._model else 0.0
                self._model = Model((cells,), self._network.alternatives if self._network else (), self._stable)
                trainer.report("cells", cells.accuracy.residual**2, self._model)
                if trainer.ended:
                    return trainer.ended
                if error < _ROUGHLY_RIGHT and self._needs_a_search():
                    return None
                if imbalance := cells.accuracy.imbalance:
                    if abs(earlier / imbalance - 1) < _SAME_IMBALANCE:
                        return "stalled"
                elif error < _ROUNDING or (error < goal and self._meets(goal)):
                    return "converged"
            trail.append((error if swept.finished else 1 / max(swept.reach, 1e-9), cells.accuracy.residual))
            if has_stalled(trail, steady=not laws.direction):
                return "stalled"
            cost = clock.work - began
            steered = swept.finished and trainer.problem.outputs and (error < goal or cost > _WORTH_STEERING)
            focus = focus_of(self._model, error < goal, clock) if self._model and steered else 1.0
            layout = more_cells(swept.layout, swept.outcome, laws, sweeper.basis, sweeper.scales, clock, cost, focus)

    def ending(self, status: Status) -> Ending | None:
        """Cells that have stalled, or have not caught up with the network before them, leave the rest to it."""
        if self._model is None:
            return None
        estimate = self._estimate()
        doubtful = status == "stalled" or (status == "out of budget" and self._network)
        if (
            doubtful
            and not (self._alone or estimate.conflict)
            and not estimate.own_error < stopping_estimate(TRUSTED_ERROR)
        ):
            self._trainer.set_aside = estimate
            return None
        return Ending(status, estimate)

    def _examined_model(self, swept: Swept) -> CellModel:
        sweeper, outcome, problem = self._sweeper, swept.outcome, self._trainer.problem
        accuracy = accuracy_of(outcome, self._laws, sweeper.basis, sweeper.scales)
        sweeper.scales, typical = _scales(accuracy.spreads, self._guessed)
        if swept.finished and not self._examined and (accuracy.errors < _ROUGHLY_RIGHT * sweeper.scales).all():
            assert swept.examination is not None
            self._examined = not swept.examination.resonates(self._pinned, typical)
            if not self._examined:
                accuracy = replace(accuracy, errors=typical)
            elif self._stable is None and has_stability(problem):
                self._stable = swept.examination.is_stable(sweeper.rng)
        if swept.finished and swept.examination and self._pinned:
            accuracy = replace(accuracy, imbalance=swept.examination.imbalance())
        solution = sweeper.patchwork(outcome)
        return CellModel(solution, problem.box, sweeper.constants, outcome.errors, outcome.slopes, accuracy, typical)

    def _left_the_branch(self, cells: CellModel) -> bool:
        """Whether they have gone to another solution than the steady state that the network chose."""
        if self._network is None or self._network.stable is None:
            return False
        chosen, own = self._network.values(self._points), Model((cells,)).values(self._points)
        return bool((np.sqrt(np.mean((chosen - own) ** 2, axis=0)) > _OTHER_BRANCH * self._guessed).any())

    def _needs_a_search(self) -> bool:
        """Whether this is an unstable state or a poor fit, for which the network's fresh starts may find a better."""
        problem = self._trainer.problem
        if self._alone or self._network or problem.guesses or self._trainer.clock.used() > 1 - _FIRST_SHARE:
            return False
        if problem.data is None:
            return self._stable is False
        estimate = self._estimate()
        spreads = dict(zip(problem.unknowns, estimate.spreads, strict=True))
        return any(each.systematic > 3 * _ROUGHLY_RIGHT * spreads[name] for name, each in estimate.misfits.items())

    def _meets(self, goal: float) -> bool:
        estimate = self._estimate()
        return estimate.own_error < goal and outputs_meet(estimate, goal, self._trainer.clock)

    def _estimate(self) -> Estimate:
        assert self._model is not None
        self._trainer.clock.add(work.host_cost(0, 2000))
        return estimate_of_cells(self._model)

    def _check(self) -> None:
        if self._trainer.clock.used() > (1 if self._model or self._alone else _FIRST_SHARE):
            raise OutOfBudget


def more_cells(
    layout: Layout,
    outcome: Outcome,
    laws: Laws,
    basis: Basis,
    scales: np.ndarray,
    clock: Clock,
    cost: float,
    focus: np.ndarray | float = 1.0,
) -> Layout:
    """As many more cells as pay, and as the budget and the memory can bear."""
    affordable = (_SPARE * clock.work_left() / cost) ** (1 / _COST_POWER)
    growth, scales = min(_MOST_GROWTH, affordable), np.where(laws.continuous, scales, np.inf)
    focus = focus * amplification(layout, outcome, laws.direction, scales)
    room = most_cells(laws, basis)
    while growth > _LEAST_GROWTH:
        most = max(2**basis.axes, (growth - 1) * len(outcome.parts))
        refined = layout.refined(*marked(layout, outcome, basis, scales, most, focus)).with_windows_under(room)
        clock.add(work.host_cost(3000 * len(refined.tree.leaves), 1500))
        grown = len(refined.tree.leaves) / len(layout.tree.leaves)
        if grown <= affordable and refined.largest_window() <= room:
            return refined
        growth = 1 + (min(growth, grown) - 1) / 2
    raise Unsolvable if affordable > _MOST_GROWTH else OutOfBudget


def _scales(spreads: np.ndarray, guessed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scales to weigh the fields by, and the same with a flat field at the size that its terms suggest."""
    if not np.isfinite(ratio := (spreads / guessed).max()):
        raise Unsolvable
    if ratio < _FLATTEST:
        return guessed, guessed
    least = guessed * ratio * _FLATTEST_BESIDE_OTHERS
    return np.maximum(spreads, least), np.where(spreads < least, guessed * ratio, spreads)


def has_stalled(trail: list[tuple[float, float]], steady: bool) -> bool:
    """Whether the error has stopped falling. While the residual still falls it may follow, unless it is far above."""
    if len(trail) <= _PATIENCE:
        return False
    (error, residual), earlier = np.min(trail[-_PATIENCE:], axis=0), np.min(trail[:-_PATIENCE], axis=0)
    hopeful = _ROUNDING < residual < _GAIN * earlier[1] and not (steady and error > _AMPLIFIED * residual)
    return error > _GAIN * earlier[0] and not hopeful and residual < _ROUGHLY_RIGHT
