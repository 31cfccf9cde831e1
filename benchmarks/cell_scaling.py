"""Time and memory of one solve on even cells, with its error estimate, as the weights grow.

python -m benchmarks.cell_scaling
"""

import resource
import time

import numpy as np
import torch

from benchmarks.runs import alone, pin
from solvers.cells.laws import Laws
from solvers.cells.mesh.layout import first_layout
from solvers.cells.plan import basis_with_room
from solvers.cells.sweep import Sweeper
from solvers.compute.device import limited_threads
from solvers.compute.memory import memory_planned
from solvers.compute.work import Meter
from solvers.problem.load import load_problem


def one_solve(side: int) -> str:
    problem = {"unknowns": "u", "equations": "lap(u) = sin(40*x*y)", "conditions": "u = 0 on boundary"}
    laws = Laws(load_problem(problem | {"domain": {"x": [0, 1], "y": [0, 1]}}))
    layout, basis = first_layout(laws.problem, (0, 1), False), basis_with_room(laws, None, 1, torch.device("cpu"))
    sweeper = Sweeper(laws, basis, np.zeros(1), np.ones(1), (), Meter(), lambda: None, np.random.default_rng(0))
    with torch.inference_mode(), limited_threads(1), memory_planned(as_on_cpu=True):
        sweeper.sweep(layout, None)
        while len(leaves := layout.tree.leaves) < side**2:
            largest = leaves[np.argsort(-layout.tree.size[leaves, 0], kind="stable")][
                : -(-(side**2 - len(leaves)) // 3)
            ]
            layout = layout.refined(largest, np.ones((len(largest), 2), dtype=bool))
        began, before = time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        weights = sweeper.sweep(layout, None).outcome.weights.numel()
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
    return f"| {weights:,} | {time.process_time() - began:.2f} | {megabytes:.0f} |"


if __name__ == "__main__":
    pin(0)
    for side in (12, 20, 28, 39, 55):
        print(alone(one_solve, side=side), flush=True)
