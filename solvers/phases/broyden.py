"""Self-scaled Broyden (Urbán, Stefanou and Pons): a dense inverse Hessian, rescaled at every update."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import torch
from torch import Tensor

from solvers.compute import work
from solvers.compute.memory import fits_dense
from solvers.loss.loss import Loss
from solvers.phases.lbfgs import Lbfgs
from solvers.phases.line_search import wolfe
from solvers.phases.protocol import Stage, Step, iterations_a_step

_ITERATIONS_A_STEP = 20
_REDRAW_EVERY = 200


@dataclass
class Broyden:
    history: int
    """Of the L-BFGS that takes its place where the matrix would not fit."""

    def steps(self, loss: Loss, weights: Tensor, stage: Stage) -> Iterator[Step]:
        if not fits_dense(len(weights), weights.device):
            stage.note("fallback", method="lbfgs", cause="the inverse Hessian would not fit in memory")
            yield from Lbfgs(self.history).steps(loss, weights, stage)
            return
        inverse, batch, failures = weights.new_ones(len(weights)).diag(), None, 0
        for steps in count(1):
            if batch is not loss.batch:
                batch = loss.batch
                start, gradient = batch.value_and_gradient(weights)
                value = start.item()
            pushed = inverse @ gradient
            found = wolfe(batch, weights, -pushed, value, gradient)
            if found is None:
                # New points first; if the search fails on them too, the matrix is at fault.
                failures += 1
                if not loss.raise_precision() and failures > 1:
                    inverse = weights.new_ones(len(weights)).diag()
            else:
                length, value, new_gradient = found
                update_inverse(inverse, -length * pushed, new_gradient - gradient, gradient, length)
                weights, gradient, failures = weights - length * pushed, new_gradient, 0
                loss.meter.add(work.stream_cost(5 * inverse.numel(), inverse.dtype) + work.host_cost(0, 100))
            redraw = failures > 0 or steps % _REDRAW_EVERY == 0
            if redraw or steps % iterations_a_step(loss, _ITERATIONS_A_STEP) == 0:
                yield Step(weights, value, redraw)
            if failures > 3:
                return


def update_inverse(inverse: Tensor, step: Tensor, change: Tensor, old_gradient: Tensor, length: float) -> None:
    """In place; afterwards `inverse @ change` is `step`. The letters are the paper's."""
    pushed = inverse @ change
    curvature, weight, descent = torch.stack([change @ step, change @ pushed, step @ old_gradient]).tolist()
    if not (curvature > 0 and weight > 0 and descent < 0):
        return
    h, b = weight / curvature, -length * descent / curvature
    a = max(b * h - 1, 1e-12)
    m = min(1, h * (1 - math.sqrt(a / (1 + a))))
    if not m > 0:
        return
    theta = max((m - 1) / a, min(1 / m, (1 - b) / b))
    sigma = 1 + theta * a
    q, r = abs(sigma) ** (1 / (1 - len(step))), min(1, 1 / b)
    tau = min(r * q, sigma) if theta <= 0 else r * min(q, 1 / theta)
    vectors = torch.stack([pushed, step / curvature - pushed / weight, step])
    factors = vectors.new_tensor([[-1 / weight / tau], [(1 - theta) / sigma * weight / tau], [1 / curvature]])
    inverse.addmm_(vectors.T, vectors * factors, beta=1 / tau)
