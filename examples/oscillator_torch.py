"""A PINN in plain torch for u'' + 16 u = 0 with u(0) = 1 and u'(0) = 0, and an ordinary Optuna objective for it.

pinnsmith search examples/oscillator_torch.py:objective --trials 30
"""

import networks
import optuna
import torch

FREQUENCY = 4.0
ROUNDS, STEPS_A_ROUND = 5, 100


def derivative(u: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
    return torch.autograd.grad(u.sum(), t, create_graph=True)[0]


def objective(trial: optuna.Trial) -> float:
    """log10 of the relative L2 error."""
    torch.manual_seed(trial.number)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    network = networks.mlp(trial.suggest_int("width", 8, 32, log=True), trial.suggest_int("depth", 1, 3)).to(device)
    weight = trial.suggest_float("condition_weight", 0.1, 100, log=True)
    optimiser = torch.optim.Adam(network.parameters(), trial.suggest_float("learning_rate", 1e-3, 5e-2, log=True))
    t = torch.linspace(0, 1, 64, device=device)[:, None].requires_grad_()
    exact = torch.cos(FREQUENCY * t.detach())
    for finished in range(1, ROUNDS + 1):
        for _ in range(STEPS_A_ROUND):
            u = network(t)
            u_t = derivative(u, t)
            residual = derivative(u_t, t) / FREQUENCY**2 + u
            loss = residual.square().mean() + weight * ((u[0] - 1) ** 2 + (u_t[0] / FREQUENCY) ** 2).sum()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        error = ((network(t) - exact).norm() / exact.norm()).log10().item()
        trial.report(error, finished)
        if trial.should_prune():
            raise optuna.TrialPruned
    return error


if __name__ == "__main__":
    optuna.create_study().optimize(objective, n_trials=30)
