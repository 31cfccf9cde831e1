"""One multistart: starts are proposed, screened by a few cheap steps, and accepted if they train on to a solution.

It runs first where the fit is lost, and then to look for a second solution. `proposals` says where to start.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from solvers.model.model import Alternative
from solvers.training.aliasing import outruns_readings
from solvers.training.proposals import Proposal, Search, fresh_starts, other_constants
from solvers.training.trainer import Trainer
from solvers.training.window import Window

_RIGHT_BRANCH = 0.05
_SETTLING_SHARE = 0.3


@dataclass(frozen=True)
class Choice:
    window: Window
    alternatives: tuple[Alternative, ...] = ()
    stable: bool | None = None


def multistart(trainer: Trainer, first: Window) -> Choice:
    problem = trainer.problem
    inverse = bool(problem.inferred) and problem.data is not None and first.method == "gauss-newton"
    if not (inverse or any(term.residual.nonlinear for term in first.loss.terms)):
        return Choice(first)
    best, settled = first, _settles(trainer, first)
    if not settled and not trainer.ended:
        best, settled = _recovered(trainer, first, inverse)
    return Choice(best)


def _recovered(trainer: Trainer, best: Window, inverse: bool) -> tuple[Window, bool]:
    """The first start whose estimated error shows the right branch, or else the best; and which it is."""
    if inverse:
        best.rebalance()
    search = (other_constants if inverse else fresh_starts)(trainer, lambda: best)
    for rival, settled in _rivals(trainer, search):
        # Each frame has scales of its own, so a score alone cannot outvote an estimate.
        if rival.score < best.score or (settled and not inverse):
            best = rival
            trainer.present([best])
            if settled:
                search.close()
                return best, True
    return best, False


def _rivals(trainer: Trainer, search: Search) -> Iterator[tuple[Window, bool]]:
    """The proposals that pass their screening, trained on, each with whether it has settled."""
    score = None
    while not trainer.ended:
        try:
            proposal = search.send(score)  # type: ignore[arg-type]
        except StopIteration:
            return
        rival = trainer.window(proposal.start, held_steps=proposal.held_steps)
        score = _screened(trainer, rival, proposal)
        if score < proposal.bar and not trainer.ended:
            settled = _settles(trainer, rival)
            if math.isfinite(_score(rival)):
                yield rival, settled


def _screened(trainer: Trainer, rival: Window, proposal: Proposal) -> float:
    if not proposal.steps:
        return rival.score
    rival.loss.limit_rows(proposal.rows, rival.weights)
    trainer.fit(rival, proposal.steps, shown_as="rescue")
    return _score(rival)


def _score(rival: Window) -> float:
    """Wild constants may overflow, which ends this rival and not the run. An alias of the measurements is no answer."""
    if rival.diverged:
        return math.inf
    if not rival.best.problem.inferred:
        return rival.score
    rival.rebalance()
    return math.inf if outruns_readings(rival.best) else rival.score


def _settles(trainer: Trainer, window: Window) -> bool:
    return trainer.settle(window, _RIGHT_BRANCH, _SETTLING_SHARE * trainer.clock.work_left())[0]
