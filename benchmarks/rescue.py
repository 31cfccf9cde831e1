"""Does auto's rescue pay? Inverse problems at equal work: with it, with fresh starts, and with blind draws.

python -m benchmarks.rescue
"""

import argparse
from contextlib import nullcontext
from statistics import median
from unittest.mock import patch

from benchmarks.inverse_problems import CASES, drawn, truth
from benchmarks.runs import Results, Row, pin
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.training.proposals import fresh_starts
from solvers.training.train import train
from solvers.verdict.verdict import judge

FAILED = 0.1
ARMS = {
    "fresh starts": lambda: patch("solvers.training.multistart.other_constants", fresh_starts),
    "rescue": nullcontext,
    "blind draws": lambda: patch("cma.CMAEvolutionStrategy.tell"),
}


def inverse_run(case: str, arm: str, seed: int, budget: float) -> Row:
    with ARMS[arm]():
        recipe = Recipe(model="network")
        run = train(drawn(case, seed), recipe, Budget(work=budget, tol=0.02), seed=seed, device="cpu")
    error = truth(case).error(run.model.values(truth(case).samples.points))
    trusted = error > FAILED and judge(run.model).trusted
    return {"error": error, "work": run.work, "inferred": run.model.inferred, "wrong and trusted": trusted}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=CASES)
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=ARMS)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--budget", type=float, default=6)
    parser.add_argument("--core", type=int, default=0)
    options = parser.parse_args()
    pin(options.core)
    results = Results("rescue")
    for case in options.cases:
        for arm in options.arms:
            keys = [{"case": case, "arm": arm, "seed": seed, "budget": options.budget} for seed in range(options.seeds)]
            runs = [(results.matching(**key) or [results.add(key | inverse_run(**key))])[0] for key in keys]
            print(
                f"{case}, {arm}: {sum(run['error'] > FAILED for run in runs)} of {len(runs)} failed, "
                f"{sum(run['wrong and trusted'] for run in runs)} of them trusted; "
                f"median error {median(run['error'] for run in runs):.1e}",
                flush=True,
            )


if __name__ == "__main__":
    main()
