"""The rescue that `auto` uses: CMA-ES on the inferred constants, where Gauss-Newton has settled on wrong ones.

The subspace has one direction for each constant and one for the first layer's frequency. A candidate is scored after a
few steps of its own, since no weights fit both the old constants and the new.
"""

import math

import numpy as np

from solvers.phases.cma_rescue import evolution
from solvers.problem.problem import Array
from solvers.training.aliasing import outruns_readings
from solvers.training.restarts import RIGHT_BRANCH
from solvers.training.trainer import HELD_STEPS, Trainer
from solvers.training.window import Window

METHOD = "gauss-newton"
_SETTLING_SHARE, _BUDGET_SHARE = 0.3, 0.7
_POPULATION, _GENERATIONS, _SIGMA = 6, 2, 1.3
_EFFORTS = (2, 2, 3, 4)
"""For each repeat, how many times the usual steps a candidate gets."""
_FREE_STEPS, _ROWS = 6, 256
_FREQUENCY, _FARTHEST = 2.0, 8
_PROMISING = 0.6


def rescue_constants(trainer: Trainer) -> None:
    """Go on with the first candidate whose estimated error shows the right branch, or else with the best."""
    if _settles(trainer, trainer.windows[0]):
        return
    trainer.windows[0].rebalance()
    stalled = trainer.windows[0].score ** 2
    report = trainer.note("rescue", loss_before=stalled, loss_after=stalled, generations=0)
    for repeat, effort in enumerate(_EFFORTS):
        strategy = evolution(len(trainer.problem.inferred) + 1, _SIGMA, _POPULATION, trainer.sampler.rng)
        for generation in range(1, _GENERATIONS + 1):
            asked, scores = strategy.ask(), []
            for point in asked:
                if trainer.status or trainer.clock.used() > _BUDGET_SHARE:
                    return
                rival = _scouted(trainer, point.clip(-_FARTHEST, _FARTHEST), effort)
                scores.append(min(rival.score, 1e300))
                found = rival.score < _PROMISING * trainer.windows[0].score and _takes_over(trainer, rival)
                report.update(loss_after=trainer.windows[0].score ** 2, generations=repeat * _GENERATIONS + generation)
                if found:
                    return
            strategy.tell(asked, scores)


def _settles(trainer: Trainer, window: Window) -> bool:
    return trainer.settle(window, METHOD, RIGHT_BRANCH, _SETTLING_SHARE * trainer.clock.work_left())[0]


def _takes_over(trainer: Trainer, rival: Window) -> bool:
    """Train a rival on, and let it replace the window if it is then better. True if it also is on the right branch."""
    settled = bool(trainer.status) or _settles(trainer, rival)
    _rescore(trainer, rival)
    if rival.score >= trainer.windows[0].score:
        return False
    trainer.windows[0] = rival
    return settled


def _scouted(trainer: Trainer, point: Array, effort: int) -> Window:
    *moves, frequency = point
    constants = zip(trainer.problem.inferred, moves, strict=True)
    entries = np.array([move if constant.positive else math.sinh(move) for constant, move in constants])
    rival = trainer.candidate(entries, _FREQUENCY * math.exp(frequency / 2), effort * HELD_STEPS)
    rival.loss.limit_rows(round(_ROWS * effort**0.5), rival.weights)
    trainer.fit(rival, METHOD, effort * (HELD_STEPS + _FREE_STEPS), shown_as="rescue")
    _rescore(trainer, rival)
    return rival


def _rescore(trainer: Trainer, rival: Window) -> None:
    # Wild constants may overflow, which ends this candidate and not the run.
    if trainer.status == "diverged":
        trainer.status, rival.score = None, math.inf
        return
    rival.rebalance()
    if outruns_readings(rival.best):
        rival.score = math.inf
