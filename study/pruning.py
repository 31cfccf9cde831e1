"""When a trial of a recipe is given up. All values are log10 of errors, so differences are decades."""

from collections.abc import Mapping
from statistics import median, quantiles

import optuna
from optuna.pruners import BasePruner
from optuna.trial import FrozenTrial, TrialState

from solvers.recipe import Recipe
from study.store.records import STEPS

_STARTUP_TRIALS = 5
_LATEST_PRUNING = 7
_MARGIN = 0.8
"""How far a trial may trail the best third at the start. It shrinks to nothing at the end of the budget."""
_MOMENTUM = 2
"""A trial is credited with its latest gain this many times more."""
_STALL_STEPS, _STALL_GAIN = 2, 0.15
_CLEARLY_BETTER = 0.5
_FIRST_DESCENT = 40


class _Pruner(BasePruner):
    """A lenient percentile rule, since seeds alone move an error severalfold, and a rule for plateaus."""

    def __init__(self, first_step: int) -> None:
        self.first_step = first_step

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        step = trial.last_step or 0
        if not self.first_step <= step <= _LATEST_PRUNING:
            return False
        complete = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE,))
        others = [(t.intermediate_values[step], t.values[0]) for t in complete if step in t.intermediate_values]
        if len(others) < _STARTUP_TRIALS:
            return False
        curve = [value for _, value in sorted(trial.intermediate_values.items())]
        best_third = quantiles((now for now, _ in others), n=3, method="inclusive")[0]
        return _trails(curve, step, best_third) or _left_on_plateau(curve, others)


def _trails(curve: list[float], step: int, rivals: float) -> bool:
    gain = max(0, min(curve[:-1], default=curve[-1]) - curve[-1])
    return min(curve) - _MARGIN * (1 - step / STEPS) - _MOMENTUM * gain > rivals


def _left_on_plateau(curve: list[float], others: list[tuple[float, float]]) -> bool:
    """Where most trials stall, the plateau is typical. So a stalled trial is set against those that ended below it.

    It is given up once most of them were already below it at the same step.
    """
    if len(curve) <= _STALL_STEPS or min(curve[:-_STALL_STEPS]) - min(curve) > _STALL_GAIN:
        return False
    below = min(curve) - _CLEARLY_BETTER
    escaped = [now for now, final in others if final < below]
    return bool(escaped) and median(escaped) < below


def pruner_for(recipe: Recipe) -> BasePruner:
    """The gains come in the last phase, so a trial is judged only once that has begun."""
    shares = [phase.share for phase in recipe.phases]
    return _Pruner(first_step=int(STEPS * sum(shares[:-1]) / sum(shares)) + 1)


def too_early_to_prune(recipe: Recipe, steps_by_phase: Mapping[str, int]) -> bool:
    """Gauss-Newton's first descent takes as many steps on a large network as on a small one, and says little."""
    return recipe.phases[-1].method == "gauss-newton" and steps_by_phase.get("gauss-newton", 0) < _FIRST_DESCENT
