"""The rescue: at a plateau, CMA-ES along the leading principal directions of Adam's recent updates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from solvers.compute.device import uploaded
from solvers.compute.memory import population_bytes
from solvers.loss.loss import Loss
from solvers.phases.protocol import Stage, Step

DIRECTIONS = 30
_GENERATIONS = 300


def principal_directions(updates: Iterable[Tensor], count: int) -> Tensor:
    """Orthonormal rows, the direction of the largest movement first."""
    return torch.linalg.svd(torch.stack(list(updates)), full_matrices=False).Vh[:count]


def losses_of(loss: Loss, candidates: Tensor) -> Tensor:
    """The loss of each row of weights, in one batch where memory allows; infinite where it is not a number."""
    batch = loss.batch
    each = 24 * batch.largest_chunk * len(batch.jets) * sum(loss.network.sizes)
    groups = candidates.split(max(1, population_bytes(candidates.device) // each))
    return torch.cat([batch.residuals(group).square().sum(-1) for group in groups]).nan_to_num(
        nan=np.inf, posinf=np.inf
    )


def evolution(dimensions: int, sigma: float, population: int, rng: np.random.Generator) -> Any:
    """CMA-ES about the origin, silent, and drawing from `rng`."""
    import cma  # It imports matplotlib, which no other phase should pay for.

    options = {"popsize": population, "verbose": -9, "signals_filename": "", "verb_log": 0}
    # Its own seed would reseed numpy's global generator.
    options |= {"seed": np.nan, "randn": lambda *shape: rng.standard_normal(shape)}
    return cma.CMAEvolutionStrategy(np.zeros(dimensions), sigma, options)


@dataclass
class Rescue:
    sigma: float
    population: int

    def steps(self, loss: Loss, weights: Tensor, stage: Stage) -> Iterator[Step]:
        if len(stage.plateau) < 2:
            return
        directions = principal_directions(stage.plateau, DIRECTIONS)
        strategy = evolution(len(directions), self.sigma, self.population, loss.sampler.rng)
        start = lowest = losses_of(loss, weights[None]).item()
        best, report = weights, stage.note("rescue", loss_before=start, loss_after=start, generations=0)
        for generation in range(1, _GENERATIONS + 1):
            asked = strategy.ask()
            candidates = weights + uploaded(np.array(asked), weights.device) @ directions
            values = losses_of(loss, candidates).tolist()
            strategy.tell(asked, np.minimum(values, 1e300).tolist())
            if min(values) < lowest:
                lowest, best = min(values), candidates[int(np.argmin(values))]
            report.update(loss_after=lowest, generations=generation)
            yield Step(best, lowest)
