"""A DeepXDE model of u_t = 0.1 u_xx, and an ordinary Optuna objective for it. It needs `pip install deepxde`.

pinnsmith search examples/diffusion_deepxde.py:objective --trials 30
"""

import os

os.environ.setdefault("DDE_BACKEND", "pytorch")

import deepxde as dde
import numpy as np
import optuna
import torch

DIFFUSIVITY = 0.1
ROUNDS, STEPS_A_ROUND = 4, 100


def residual(points: torch.Tensor, u: torch.Tensor) -> torch.Tensor:
    return dde.grad.jacobian(u, points, j=1) - DIFFUSIVITY * dde.grad.hessian(u, points)


def exact(points: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * points[:, :1]) * np.exp(-DIFFUSIVITY * np.pi**2 * points[:, 1:])


def objective(trial: optuna.Trial) -> float:
    """log10 of the relative L2 error."""
    dde.config.set_random_seed(trial.number)
    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(0, 1), dde.geometry.TimeDomain(0, 1))
    conditions = [
        dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, on_boundary: on_boundary),
        dde.icbc.IC(domain, exact, lambda _, on_initial: on_initial),
    ]
    data = dde.data.TimePDE(domain, residual, conditions, num_domain=100, num_boundary=20, num_initial=20)
    sizes = [2, *[trial.suggest_int("width", 8, 32, log=True)] * trial.suggest_int("depth", 1, 3), 1]
    activation = trial.suggest_categorical("activation", ["tanh", "sin", "swish"])
    model = dde.Model(data, dde.nn.FNN(sizes, activation, "Glorot normal"))
    model.compile("adam", lr=trial.suggest_float("learning_rate", 1e-3, 5e-2, log=True), verbose=0)
    points = domain.random_points(500)
    for finished in range(1, ROUNDS + 1):
        model.train(iterations=STEPS_A_ROUND, verbose=0)
        error = np.log10(dde.metrics.l2_relative_error(exact(points), model.predict(points)))
        trial.report(error, finished)
        if trial.should_prune():
            raise optuna.TrialPruned
    return error


if __name__ == "__main__":
    optuna.create_study().optimize(objective, n_trials=30)
