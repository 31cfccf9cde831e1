"""One multistart: starts are proposed, screened by a few cheap steps, and accepted if they train on to a solution.

It runs first where the fit is lost, and then to look for a second solution. `proposals` says where to start.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from solvers.loss.scaling import DATA_WEIGHT
from solvers.model.model import Alternative, Model
from solvers.problem.problem import Array
from solvers.training.aliasing import outruns_readings
from solvers.training.proposals import Proposal, Search, fresh_starts, other_constants
from solvers.training.second_solutions import Solved, along_modes, deviance, differ, distances, swapped_constants
from solvers.training.trainer import Trainer
from solvers.training.window import Window
from solvers.verdict.stability import has_stability

_RIGHT_BRANCH = 0.05
_SETTLING_SHARE = 0.3
_SOLVED = 0.01
_MOST_RIVALS, _LOOKING_SHARE = 6, 0.3
# Two fits to measurements are alike within three standard deviations, and what the networks' own errors add.
_CHI_SQUARE, _SLACK_A_MEASUREMENT = 9, 0.1
_POLISHING_STEPS = 12
_ERRORS_APART = 5
_POINTS = 512


@dataclass(frozen=True)
class Choice:
    window: Window
    alternatives: tuple[Alternative, ...] = ()
    stable: bool | None = None


def multistart(trainer: Trainer, first: Window, resumed: bool = False) -> Choice:
    """A window that is `resumed` from a saved model stays on its branch, if that is stable."""
    problem = trainer.problem
    inverse = bool(problem.inferred) and problem.data is not None and first.method == "gauss-newton"
    if not (inverse or any(term.residual.nonlinear for term in first.loss.terms)):
        return Choice(first)
    best, settled = first, _settles(trainer, first)
    if not settled and not trainer.ended:
        best, settled = _recovered(trainer, first, inverse)
    choice = _among_solutions(trainer, best, inverse, resumed) if settled else Choice(best)
    if trainer.ended and inverse and len(problem.inferred) > 1:
        trainer.note("unsearched")
    return choice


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


def _among_solutions(trainer: Trainer, first: Window, inverse: bool, resumed: bool) -> Choice:
    """Look for other solutions than this one, and choose."""
    problem, clock = trainer.problem, trainer.clock
    if not (len(problem.inferred) > 1 if inverse else has_stability(problem)):
        return Choice(first)
    if inverse:
        first.rebalance()
    points, _ = trainer.sampler.locate(first.best.frame, problem.interior, _POINTS)
    solved, limit = [Solved(first, trainer)], clock.work + _LOOKING_SHARE * clock.work_left()
    search = (swapped_constants if inverse else along_modes)(trainer, solved)

    def new(rival: Window) -> bool:
        return all(differ(rival.best, each.window.best, points) for each in solved)

    for tried, (rival, settled) in enumerate(_rivals(trainer, search, _RIGHT_BRANCH if inverse else _SOLVED, new), 1):
        if settled and new(rival):
            found = Solved(rival, trainer)
            pairs = [(each.window.best, _ERRORS_APART * (each.errors + found.errors)) for each in solved]
            if all(differ(rival.best, other, points, errors) for other, errors in pairs):
                solved.append(found)
        if tried == _MOST_RIVALS or clock.work > limit:
            break
    if inverse:
        solved = _best_fits(trainer, solved)
    kept = inverse or problem.guesses or (resumed and solved[0].stable)
    chosen = solved[0] if kept else _natural(solved, points)
    others = [_alternative(chosen, each, points) for each in solved if each is not chosen]
    return Choice(chosen.window, tuple(others), chosen.stable)


def _best_fits(trainer: Trainer, solved: list[Solved]) -> list[Solved]:
    """Those that the measurements cannot tell from the best, once noise no longer bends the equations."""
    if len(solved) == 1:
        return solved
    for each in solved:
        each.window.discount_data(DATA_WEIGHT)
        if not trainer.ended:
            trainer.fit(each.window, _POLISHING_STEPS)
    deviances, counts = zip(*(deviance(each.window.best) for each in solved), strict=True)
    bar = min(deviances) + _CHI_SQUARE + _SLACK_A_MEASUREMENT * counts[0]
    return [each for each, own in zip(solved, deviances, strict=True) if own <= bar]


def _natural(solved: list[Solved], points: Array) -> Solved:
    """A stable state; of several, the one on that side of an unstable state on which the fields lie at rest."""
    stable, unstable = ([each for each in solved if each.stable is kind] for kind in (True, False))
    if not (stable and unstable):
        return (stable or solved)[0]
    frame = solved[0].window.best.frame
    rest = np.array(frame.offsets)[:, None]
    ridge = min((each.window.best.values(points) for each in unstable), key=lambda at: np.abs(at - rest).mean())
    downhill = (rest - ridge) / np.square(frame.scales)[:, None]
    return max(stable, key=lambda each: np.sum((each.window.best.values(points) - ridge) * downhill))


def _alternative(chosen: Solved, other: Solved, points: Array) -> Alternative:
    piece = other.window.best
    gaps, sizes = distances(chosen.window.best, piece, points)
    distance = float((gaps / sizes)[: len(piece.problem.unknowns)].max())
    return Alternative(distance, Model((piece,)).inferred, other.stable)


def _rivals(
    trainer: Trainer, search: Search, goal: float = _RIGHT_BRANCH, new: Callable[[Window], bool] = lambda _: True
) -> Iterator[tuple[Window, bool]]:
    """The proposals that pass their screening, trained on, each with whether it has settled."""
    score = None
    while not trainer.ended:
        try:
            proposal = search.send(score)  # type: ignore[arg-type]
        except StopIteration:
            return
        rival = trainer.window(proposal.start, near=proposal.near, **proposal.options)
        score = _screened(trainer, rival, proposal)
        if score < proposal.bar and new(rival) and not trainer.ended:
            settled = _settles(trainer, rival, goal)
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


def _settles(trainer: Trainer, window: Window, goal: float = _RIGHT_BRANCH) -> bool:
    return trainer.settle(window, goal, _SETTLING_SHARE * trainer.clock.work_left())[0]
