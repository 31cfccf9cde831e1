"""DeepXDE's standard recipe (torch, float32): Adam, then L-BFGS until it stops by itself."""

import contextlib
import math
import os
import sys
import time

os.environ["DDE_BACKEND"] = "pytorch"  # read when deepxde is imported

import deepxde as dde
import numpy as np
import torch
import torch._dynamo  # torch's optimisers import it lazily, which would count as training

from benchmarks.peers.stopwatch import Stopwatch, command_line

SCORE_EVERY = 200
SETTINGS = {
    "burgers": {"interior_points": 2540, "boundary_points": 80, "initial_points": 160, "weights": [1, 1, 1]},
    "allen-cahn": {"interior_points": 4096, "boundary_points": 0, "initial_points": 256, "weights": [1, 100]},
}


def derivatives(xt: torch.Tensor, u: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """u_t, u_x and u_xx."""
    return dde.grad.jacobian(u, xt, j=1), dde.grad.jacobian(u, xt, j=0), dde.grad.hessian(u, xt, i=0, j=0)


def burgers(xt: torch.Tensor, u: torch.Tensor) -> torch.Tensor:
    u_t, u_x, u_xx = derivatives(xt, u)
    return u_t + u * u_x - 0.01 / math.pi * u_xx


def allen_cahn(xt: torch.Tensor, u: torch.Tensor) -> torch.Tensor:
    u_t, _, u_xx = derivatives(xt, u)
    return u_t - 1e-4 * u_xx + 5 * u**3 - 5 * u


def periodic_input(xt: torch.Tensor) -> torch.Tensor:
    angle = math.pi * xt[:, :1]
    return torch.cat([angle.cos(), angle.sin(), xt[:, 1:]], dim=1)


def build(problem: str, hidden: list[int]) -> dde.Model:
    domain = dde.geometry.GeometryXTime(dde.geometry.Interval(-1, 1), dde.geometry.TimeDomain(0, 1))
    if problem == "burgers":
        equation = burgers
        conditions = [
            dde.icbc.DirichletBC(domain, lambda _: 0, lambda _, on: on),
            dde.icbc.IC(domain, lambda xt: -np.sin(np.pi * xt[:, :1]), lambda _, on: on),
        ]
        net = dde.nn.FNN([2, *hidden, 1], "tanh", "Glorot normal")
    else:
        equation = allen_cahn
        conditions = [dde.icbc.IC(domain, lambda xt: xt[:, :1] ** 2 * np.cos(np.pi * xt[:, :1]), lambda _, on: on)]
        net = dde.nn.FNN([3, *hidden, 1], "tanh", "Glorot normal")
        net.apply_feature_transform(periodic_input)
    settings = SETTINGS[problem]
    data = dde.data.TimePDE(
        domain,
        equation,
        conditions,
        num_domain=settings["interior_points"],
        num_boundary=settings["boundary_points"],
        num_initial=settings["initial_points"],
    )
    return dde.Model(data, net)


class Score(dde.callbacks.Callback):
    """Scores every few steps; L-BFGS calls back only once in a thousand."""

    def __init__(self, watch: Stopwatch, device: str) -> None:
        super().__init__()
        self.watch, self.device = watch, device
        self.scored_step = 0

    def on_epoch_end(self) -> None:
        if self.model.train_state.step - self.scored_step >= SCORE_EVERY:
            self.on_train_end()

    def on_train_end(self) -> None:
        if self.model.train_state.step == self.scored_step:
            return
        self.scored_step = self.model.train_state.step
        if self.device == "cuda":
            torch.cuda.synchronize()  # queued training work must not be booked as scoring
        self.watch.score(lambda x, t: self.model.predict(np.column_stack([x, t])))


def main() -> None:
    parser = command_line(__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--adam-steps", type=int, default=15_000)
    options = parser.parse_args()
    torch.set_default_device(options.device)  # deepxde takes any GPU that it finds
    torch.set_num_threads(1)

    watch = Stopwatch(options.expected, time.perf_counter if options.device == "cuda" else time.process_time)
    settings = SETTINGS[options.problem]
    with contextlib.redirect_stdout(sys.stderr):
        dde.config.set_random_seed(options.seed)
        model = build(options.problem, [options.width] * options.depth)
        callbacks = [Score(watch, options.device)]
        model.compile("adam", lr=1e-3, loss_weights=settings["weights"])
        model.train(iterations=options.adam_steps, callbacks=callbacks)
        model.compile("L-BFGS", loss_weights=settings["weights"])
        model.train(callbacks=callbacks)
    recipe = {"device": options.device, "adam_steps": options.adam_steps}
    watch.report("deepxde", options, settings | recipe, "finished")


if __name__ == "__main__":
    main()
