"""Objectives whose main effects are known in closed form, and studies of them with learning curves to prune by."""

from collections.abc import Callable
from dataclasses import dataclass
from math import log10, pi, prod, sin
from random import Random

import numpy as np
import optuna

from study.importance.design import informative_params, is_due

STEPS = 8


@dataclass(frozen=True)
class Known:
    objective: Callable[[optuna.Trial], float]
    variances: dict[str, float]
    """Of each hyperparameter's main effect."""
    total: float

    @property
    def shares(self) -> dict[str, float]:
        return {name: variance / self.total for name, variance in self.variances.items()}


def _ishigami(trial: optuna.Trial) -> float:
    x = [trial.suggest_float(f"x{index}", -pi, pi) for index in range(6)]
    return sin(x[0]) + 7 * sin(x[1]) ** 2 + 0.1 * x[2] ** 4 * sin(x[0])


G_DAMPING = (0, 1, 4.5, 9, 99, 99)
G_VARIANCES = [1 / 3 / (1 + a) ** 2 for a in G_DAMPING]


def _sobol_g(trial: optuna.Trial) -> float:
    return prod((abs(4 * trial.suggest_float(f"x{i}", 0, 1) - 2) + a) / (1 + a) for i, a in enumerate(G_DAMPING))


def _mixed(trial: optuna.Trial) -> float:
    """A log scale, an integer, a category, a pair, one that only one category has, and an idle one."""
    rate = (log10(trial.suggest_float("rate", 1e-5, 1e-1, log=True)) + 3) / 2
    ratio = log10(trial.suggest_float("ratio", 1e-2, 1e2, log=True)) / 2
    depth = trial.suggest_int("depth", 1, 5)
    method = trial.suggest_categorical("method", ["a", "b", "c"])
    trial.suggest_float("idle", 0, 1)
    value = 3 * rate**2 + ratio + 1.5 * rate * ratio - 0.3 * depth + {"a": 0, "b": 0.5, "c": -0.5}[method]
    return value + (2 * trial.suggest_float("momentum", -1, 1) if method == "b" else 0)


_ISHIGAMI = [(1 + 0.1 * pi**4 / 5) ** 2 / 2, 49 / 8, 0, 0, 0, 0]
_MIXED = {"rate": 4 / 5, "ratio": 1 / 3, "depth": 0.18, "method": 1 / 6, "momentum": 4 / 27, "idle": 0}
KNOWN = {
    "ishigami": Known(_ishigami, {f"x{i}": v for i, v in enumerate(_ISHIGAMI)}, sum(_ISHIGAMI) + 0.08 * pi**8 / 225),
    "sobol-g": Known(_sobol_g, {f"x{i}": v for i, v in enumerate(G_VARIANCES)}, prod(1 + v for v in G_VARIANCES) - 1),
    "mixed": Known(_mixed, _MIXED, sum(_MIXED.values()) + 1 / 4 + 8 / 27),
}


def _units(trial: optuna.Trial) -> tuple[list[float], Random]:
    """Six hyperparameters, and the trial's luck."""
    x = [trial.suggest_float(f"x{index}", 0, 1) for index in range(6)]
    return x, Random(repr(x))


def _band(trial: optuna.Trial) -> float:
    x, luck = _units(trial)
    return 0.6 * x[1] - (0.35 < x[0] < 0.65) + luck.gauss(0, 0.1)


def _cliff(trial: optuna.Trial) -> float:
    x, luck = _units(trial)
    return 2 * (x[0] > 0.7) + x[1] + 0.5 * x[2] + luck.gauss(0, 0.1)


def _two_level(trial: optuna.Trial) -> float:
    """Like Allen-Cahn: a plateau, left only in a band of one hyperparameter, past a cliff of another, and by luck."""
    x, luck = _units(trial)
    return luck.gauss(0, 0.05) - (0.3 < x[0] < 0.65 and x[1] > 0.15 and luck.random() < 0.85) * (1 + 0.3 * x[2])


def _luck(trial: optuna.Trial) -> float:
    _, luck = _units(trial)
    return luck.gauss(0, 0.05) - (luck.random() < 0.35)


def _six(*variances: float) -> dict[str, float]:
    return {f"x{index}": variance for index, variance in enumerate([*variances, 0, 0, 0, 0, 0, 0][:6])}


_ESCAPES = 0.35 * 0.85 * 0.85
_GAIN = (_ESCAPES * 1.15) ** 2
SHARP = {
    "band": Known(_band, _six(0.21, 0.03), 0.25),
    "cliff": Known(_cliff, _six(0.84, 1 / 12, 1 / 48), 0.85 + 5 / 48),
    "two-level": Known(
        _two_level,
        _six(_GAIN * 0.65 / 0.35, _GAIN * 0.15 / 0.85, _ESCAPES**2 * 0.0075),
        _ESCAPES * 1.33 - _GAIN + 0.0025,
    ),
    "luck": Known(_luck, _six(), 0.23),
}


def run_study(
    known: Known, sampler: str, prune: bool, seed: int, trials: int = 150, design: bool = False
) -> optuna.Study:
    """Curves start high, close together and noisy, so that a pruned trial's last value is not its final one."""
    random, size = np.random.default_rng(seed), known.total**0.5

    def objective(trial: optuna.Trial) -> float:
        final = known.objective(trial)
        luck = random.normal()
        for step in range(STEPS if prune else 0):
            left = 1 - (step + 1) / (STEPS + 1)
            trial.report((1 - left / 2) * final + left * size * (4 + 0.2 * luck + 0.1 * random.normal()), step)
            if trial.should_prune() and "designed" not in trial.user_attrs:
                raise optuna.TrialPruned
        return final

    study = optuna.create_study(
        sampler={"random": optuna.samplers.RandomSampler, "tpe": optuna.samplers.TPESampler}[sampler](seed=seed),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=10, n_warmup_steps=2),
    )

    def enqueue(study: optuna.Study, _: object) -> None:
        done = study.get_trials(deepcopy=False)
        due = design and is_due(len(done)) and len(done) < trials
        if due and (settings := informative_params(done, done[0].distributions, seed * trials + len(done))):
            study.enqueue_trial(settings, {"designed": True})

    study.optimize(objective, n_trials=trials, callbacks=[enqueue])
    return study
