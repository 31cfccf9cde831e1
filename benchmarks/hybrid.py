"""The published hybrid on its two problems: when it reaches the published errors, and what its rescue gains.

python -m benchmarks.hybrid
"""

import argparse
from statistics import median

import numpy as np

from benchmarks.runs import Results, first_under, pin

PUBLISHED = {"burgers": 0.0015, "allen-cahn": 0.021}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--core", type=int, default=0)
    pin(parser.parse_args().core)
    results = Results("hybrid")
    for problem, goal in PUBLISHED.items():
        runs = [
            results.run(problem=problem, seed=seed, recipe="hybrid", budget={"seconds": 240}, goal=goal)
            for seed in range(3)
        ]
        times = [first_under(run, goal) for run in runs]
        gains = [f"{1 - each['loss_after'] / each['loss_before']:.0%}" for run in runs for each in run["rescues"]]
        print(f"{problem} to {goal:.2%}: median {median(times):.0f} s of {np.round(times)};", end=" ")
        print(f"the rescue lowered the loss by {', '.join(gains) or 'nothing: it never fired'}", flush=True)


if __name__ == "__main__":
    main()
