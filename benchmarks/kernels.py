"""One loss and gradient against nested autograd, a Gauss-Newton step against the product rate, and peak memory.

python -m benchmarks.kernels
"""

import argparse
import math
import resource
import timeit
from collections.abc import Callable
from itertools import islice, pairwise

import numpy as np
import torch

from benchmarks.runs import alone, pin
from solvers.compute.device import CPU
from solvers.compute.linalg import lower_gram
from solvers.compute.memory import freed_memory_kept
from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import BUILT_IN
from solvers.training.trainer import Trainer
from solvers.training.window import Window

SMALL, LARGE = {"width": 20, "depth": 3, "points": 2560}, {"width": 70, "depth": 4, "points": 4096}


def window_of(**knobs: object) -> Window:
    recipe = BUILT_IN["hybrid"].with_knobs(knobs)
    trainer = Trainer(load_problem("burgers"), recipe, Budget(work=1), 0, CPU, None)
    return trainer.window(trainer.start(recipe.width))


def best_seconds(function: Callable[[], object], repeat: int = 20) -> float:
    return min(timeit.repeat(function, number=2, repeat=repeat)) / 2


def nested_autograd(window: Window) -> Callable[[], None]:
    """The same network and points, as PINNs are usually written in torch."""
    layers = [
        part for sizes in pairwise(window.best.network.sizes) for part in (torch.nn.Linear(*sizes), torch.nn.Tanh())
    ]
    network = torch.nn.Sequential(*layers[:-1])
    inside, *edges = (torch.tensor(rows.points, dtype=torch.float32) for rows in window.loss.batch.rows)
    edge = torch.cat(edges)
    values = -torch.sin(math.pi * edge[:, :1]) * (edge[:, 1:] == 0)

    def loss_and_gradient() -> None:
        network.zero_grad()
        points = inside.clone().requires_grad_()
        u = network(points)[:, 0]
        u_x, u_t = torch.autograd.grad(u.sum(), points, create_graph=True)[0].T
        u_xx = torch.autograd.grad(u_x.sum(), points, create_graph=True)[0][:, 0]
        ((u_t + u * u_x - 0.01 / math.pi * u_xx).square().mean() + (network(edge) - values).square().mean()).backward()

    return loss_and_gradient


def gradient(size: dict) -> str:
    window = window_of(**size)
    both = nested_autograd(window), torch.inference_mode()(lambda: window.loss.batch.value_and_gradient(window.weights))
    # In turns, so that a busy moment of the machine meets both.
    theirs, ours = np.min([[best_seconds(each, 3) for each in both] for _ in range(15)], axis=0)
    return (
        f"Loss and gradient, {window.best.network.size:,} parameters, {window.loss.batch.size:,} points, float32: "
        f"{1e3 * ours:.2f} ms; nested autograd {1e3 * theirs:.2f} ms; {theirs / ours:.1f} times faster"
    )


def product_share(width: int) -> str:
    window = window_of(width=width, depth=5, points=10 * width**2, precision="float64", polish="gauss-newton")
    weights, rows = len(window.weights), window.loss.batch.size
    square = np.ones((1500, 1500))
    rate = max(2 * 1500**3 / best_seconds(lambda m=m: m @ m, 3) for m in (square, torch.from_numpy(square)))
    steps = window.steps()
    step = best_seconds(lambda: next(steps), 5)
    jacobian = torch.ones(weights, rows, dtype=torch.float64)
    return (
        f"Gauss-Newton step, {weights:,} parameters, {rows:,} rows, float64: {1e3 * step:.0f} ms, "
        f"{best_seconds(lambda: lower_gram(jacobian), 3) / step:.0%} of it in the Gram matrix; "
        f"its flops reach {(weights**2 * rows + weights**3 / 3) / step / rate:.0%} of {rate / 1e9:.0f} Gflop/s"
    )


def peak_memory(method: str, points: int) -> str:
    window = window_of(**LARGE | {"points": points, "precision": "float64", "polish": method})
    list(islice(window.steps(), 1 if method == "adam" else 2))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return f"Peak memory, {method}, {window.best.network.size:,} parameters, {points:,} points: {peak:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", type=int, default=0)
    pin(parser.parse_args().core)
    with freed_memory_kept():
        report()


def report() -> None:
    for size in (SMALL, LARGE):
        print(alone(gradient, size=size), flush=True)
    for width in (10, 20):
        print(alone(product_share, width=width), flush=True)
    for method in ("adam", "gauss-newton"):
        for points in (12_500, 50_000):
            print(alone(peak_memory, method=method, points=points), flush=True)


if __name__ == "__main__":
    main()
