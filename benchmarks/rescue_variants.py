"""Forms of the rescue among the weights, between Adam and L-BFGS, at equal work.

python -m benchmarks.rescue_variants burgers --budget 3 --seeds 20
python -m benchmarks.rescue_variants blasius --budget 2 --seeds 20    at a wrong branch of Gauss-Newton
"""

import argparse
from functools import partial
from itertools import islice
from statistics import median
from unittest.mock import patch

import numpy as np
import torch

from solvers.phases.cma_rescue import DIRECTIONS, evolution, losses_of, principal_directions
from solvers.phases.lbfgs import lbfgs
from solvers.phases.protocol import Step
from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import BUILT_IN, Recipe
from solvers.reference import reference_for
from solvers.rescuing import rescue_constants
from solvers.restarts import restart_if_lost
from solvers.train import train
from tests.training.problems import stated


def recent(loss, weights, updates):
    return principal_directions(updates[-200:], DIRECTIONS), 0.01


def strided(loss, weights, updates):
    return principal_directions([part.sum(0) for part in torch.stack(updates).tensor_split(100)], DIRECTIONS), 0.01


def whitened(loss, weights, updates):
    directions = recent(loss, weights, updates)[0]
    residuals, jacobian = loss.batch.linearise(weights)
    left, sizes, _ = torch.linalg.svd(directions @ jacobian.double(), full_matrices=False)
    return (left / (sizes + 1e-4 * sizes[0])).T @ directions, 0.3 * residuals.norm().item() / DIRECTIONS


def least_curved(loss, weights, updates):
    directions, gradient = principal_directions(updates[-200:], 60), loss.batch.value_and_gradient(weights)[1]
    changes = torch.stack([loss.batch.value_and_gradient(weights + 1e-2 * each)[1] - gradient for each in directions])
    hessian = changes @ directions.T
    return torch.linalg.eigh(hessian + hessian.T)[1][:, :DIRECTIONS].T @ directions, 0.03


def self_set(loss, weights, updates):
    directions, start = recent(loss, weights, updates)[0], losses_of(loss, weights[None]).item()
    moves = weights.new_tensor(loss.sampler.rng.standard_normal((4, len(directions)))) @ directions
    for sigma in 0.1 / 3.0 ** np.arange(9):
        if losses_of(loss, weights + sigma * moves).median() < 1.1 * start:
            break
    return directions, sigma


def far(loss, weights, updates):
    return recent(loss, weights, updates)[0], 0.1


def variant(subspace, descend, loss, weights, context):
    if not context.plateau:
        return
    directions, sigma = subspace(loss, weights, list(context.updates))
    strategy = evolution(len(directions), sigma, 6 if descend else 16, loss.sampler.rng)
    start = lowest = losses_of(loss, weights[None]).item()
    best, report = weights, context.note("rescue", loss_before=start, loss_after=start)
    for _ in range(300):
        asked = strategy.ask()
        candidates = weights + weights.new_tensor(np.array(asked)) @ directions
        if descend:
            candidates = torch.stack([next(islice(lbfgs(loss, each, context), 1)).weights for each in candidates])
        values = losses_of(loss, candidates).tolist()
        strategy.tell(asked, np.minimum(values, 1e300).tolist())
        if min(values) < lowest:
            lowest, best = min(values), candidates[int(np.argmin(values))]
        report.update(loss_after=lowest)
        yield Step(best, lowest)


def phases(*shares):
    return {"phases": [{"method": method, "share": share} for method, share in shares]}


ONCE = phases(("adam", 0.4), ("rescue", 0.15), ("lbfgs", 0.45))
VARIANTS = {
    "none": (recent, False, phases(("adam", 0.4), ("lbfgs", 0.6))),
    "published": (recent, False, ONCE),
    "whitened": (whitened, False, ONCE),
    "strided history": (strided, False, ONCE),
    "least curvature": (least_curved, False, ONCE),
    "self-set step": (self_set, False, ONCE),
    "descent in the score": (far, True, ONCE),
    "whitened, three times": (whitened, False, phases(*[("adam", 0.28), ("rescue", 0.05)] * 3, ("lbfgs", 0.01))),
}


def among_weights(name, budget, seeds):
    problem = load_problem(name)
    reference = reference_for(problem)
    base = BUILT_IN["hybrid"].with_knobs({"width": 16, "points": 750, "warmup": 200, "patience": 30})
    for label, (subspace, descend, knobs) in VARIANTS.items():
        with (
            patch("solvers.phases.cma_rescue.rescue", partial(variant, subspace, descend)),
            patch("solvers.phases.protocol._UPDATES_KEPT", 5000),
        ):
            runs = [train(problem, base.with_knobs(knobs), Budget(work=budget), seed=seed) for seed in range(seeds)]
        errors = [reference.relative_l2(run.model.values(reference.samples.points)) for run in runs]
        fired = [event.details for run in runs for event in run.history.events if event.kind == "rescue"]
        gain = median([1 - each["loss_after"] / each["loss_before"] for each in fired] or [0])
        print(
            f"{label}: median {median(errors):.3g} of {np.sort(errors).round(3)}; {len(fired)} fired, loss -{gain:.0%}"
        )


def at_wrong_branch(budget, seeds):
    problem = stated("u''' + u*u''/2 = 0", ["u = 0 at x = 0", "u' = 0 at x = 0", "u' = 1 at x = 10"], {"x": [0, 10]})
    arms = {"none": lambda *_: None, "fresh starts": restart_if_lost, "rescue": lambda each, _: rescue_constants(each)}
    for label, arm in arms.items():
        with patch("solvers.train.restart_if_lost", arm), patch("solvers.restarts._BUDGET_SHARE", 0.7):
            runs = [train(problem, Recipe(), Budget(work=budget, tol=1e-3), seed=seed) for seed in range(seeds)]
        failed = sum(abs(run.model.values(np.zeros((1, 1)), (2,))[0, 0] - 0.332057) > 0.01 for run in runs)
        print(f"{label}: {failed} of {seeds} failed")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problem")
    parser.add_argument("--budget", type=float, default=3)
    parser.add_argument("--seeds", type=int, default=20)
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.problem == "blasius":
        at_wrong_branch(options.budget, options.seeds)
    else:
        among_weights(options.problem, options.budget, options.seeds)
