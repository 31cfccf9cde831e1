"""What each trial reached, or would have reached had it not been pruned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from optuna.trial import FrozenTrial, TrialState

from study.importance.knobs import Array

FEWEST_CURVES = 4


@dataclass(frozen=True)
class Outcomes:
    """Lower is better."""

    values: Array
    doubts: Array
    """How far each value may be off: zero unless it was forecast."""
    shared: Array
    """[trials, trials]: the covariance of the error that forecasts share, because one fitted line made them."""
    unit: float = 1.0
    """A value times this is the objective."""


def outcomes_of(
    trials: Sequence[FrozenTrial], objective: int, sign: float, diverged: Callable[[FrozenTrial], bool]
) -> Outcomes:
    """`sign` is -1 for a study that maximises. A trial without a finite value counts as the worst with one."""
    pruned = np.array([trial.state == TrialState.PRUNED for trial in trials])
    values = sign * np.array([t.values[objective] if t.values and not diverged(t) else np.nan for t in trials], float)
    doubts, shared = np.zeros(len(trials)), np.zeros((len(trials), len(trials)))
    finite = np.isfinite(values)
    if not finite.any():
        return Outcomes(np.zeros(len(trials)), doubts, shared)
    unit = sign * (np.abs(values[finite]).max() or 1)  # a penalty of 1e308 must not overflow a square
    values /= abs(unit)

    complete = np.flatnonzero(finite & ~pruned).tolist()
    last_steps = np.array([trial.last_step if trial.intermediate_values else -1 for trial in trials])
    for step in np.unique(last_steps[finite & pruned]):
        stopped = np.flatnonzero(finite & pruned & (last_steps == step))
        early = np.array([trials[index].intermediate_values.get(step, np.nan) for index in complete]) / unit
        known = np.isfinite(early)
        if known.sum() >= FEWEST_CURVES:
            forecast = _forecast(early[known], values[complete][known], values[stopped])
            values[stopped], doubts[stopped], shared[np.ix_(stopped, stopped)] = forecast

    best, worst = values[finite].min(), values[finite].max()
    if worst == best:  # even so, the others did worse
        worst += abs(worst) + 1
    return Outcomes(np.nan_to_num(values, nan=worst, posinf=worst, neginf=best), doubts, shared, unit)


def _forecast(early: Array, final: Array, stopped: Array) -> tuple[Array, float, Array]:
    """Regress the final value on the value at one step.

    The pruner chose by the early value, and choosing by the regressor leaves a regression unbiased. Where the complete
    trials say little, the slope stays near 1: a trial keeps its distance from the others.
    """
    offsets, distances = early - early.mean(), stopped - early.mean()
    gain, leverage = final - early, offsets @ offsets + np.finfo(float).tiny
    scatter = (gain - offsets * (offsets @ gain / leverage)).var(ddof=2)
    tilt = offsets @ gain / (leverage + scatter)
    shared = scatter / len(early) + scatter / (leverage + scatter) * np.outer(distances, distances)
    return stopped + gain.mean() + tilt * distances, scatter**0.5, shared
