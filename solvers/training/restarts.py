"""Fresh starts for a nonlinear problem whose first network has settled on a wrong branch."""

from solvers.training.trainer import Trainer

_MOST_STARTS = 5
_BUDGET_SHARE = 0.3
RIGHT_BRANCH = 0.05


def restart_if_lost(trainer: Trainer, method: str) -> None:
    """Go on with the first start whose estimated error shows the right branch, or else with the best."""
    clock, tried = trainer.clock, [trainer.windows[0]]
    if not any(term.residual.nonlinear for term in tried[0].loss.terms):
        return
    while not trainer.settle(tried[-1], method, RIGHT_BRANCH, _BUDGET_SHARE * clock.work_left())[0]:
        if len(tried) == _MOST_STARTS or clock.used() > _BUDGET_SHARE:
            trainer.windows[0] = min(tried, key=lambda window: window.score)
            return
        trainer.note("restart", score=trainer.windows.pop().score)
        tried.append(trainer.add_window(trainer.recipe.width))
