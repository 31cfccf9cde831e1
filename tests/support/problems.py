"""Problems stated in place, and the parts of a training run that tests need alone."""

from pathlib import Path

import numpy as np
import tomli_w
import torch

from solvers.compute.work import Meter
from solvers.loss.loss import Loss
from solvers.loss.sampling import Sampler
from solvers.loss.scaling import Balance
from solvers.problem.load import load_problem, parse_problem
from solvers.problem.problem import Source
from solvers.recipe import Recipe
from solvers.training.builder import Builder

CODE = {"own_code.py": Path(__file__).with_name("own_code.py").read_text()}


def stated(equations, conditions, domain, unknowns="u", files=None, **more):
    equations = [equations] if isinstance(equations, str) else equations
    fields = {"unknowns": unknowns.split(), "equations": equations, "conditions": conditions, "domain": domain}
    return parse_problem(Source("stated", tomli_w.dumps(fields | more), files or {}))


def heat(initial="sin(pi*x)", sides=("u = 0 on boundary",), **more):
    return stated("u_t = 0.1*u_xx", [f"u = {initial} at t = 0", *sides], {"x": [0, 1], "t": [0, 1]}, **more)


def fresh_loss(problem, device="cpu", points=64, **knobs):
    """A float64 loss with its points drawn, and a piece of random weights for it."""
    problem = load_problem(problem)
    sampler, device = Sampler(len(problem.axes), np.random.default_rng(0)), torch.device(device)
    builder = Builder(problem, Recipe(depth=2, **knobs), sampler, device, Meter())
    piece, _ = builder.start(problem.box, 6, None)
    loss = Loss(piece.network, Balance(piece.frame, piece.constants), points, torch.float64, device, sampler, Meter())
    loss.redraw(piece.weights)
    return loss, piece
