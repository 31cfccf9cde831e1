"""How right the verdict is over the whole catalogue, and what each problem reaches with default settings.

python -m benchmarks.verdicts [--seconds 2 10 60] [--seeds 3] [--problems NAME ...]

The summary covers every run kept in benchmarks/results/verdicts.jsonl. The verdict never sees a reference.
"""

import argparse
from statistics import median

import numpy as np
from scipy.stats import spearmanr

from benchmarks.runs import Results, Row, pin
from solvers.problem.catalogue import built_in


def summarise(rows: list[Row]) -> None:
    errors, estimates, scores = (np.array([row[key] for row in rows]) for key in ("error", "estimate", "score"))
    trusted, names = np.array([row["trusted"] for row in rows]), np.array([row["arguments"]["problem"] for row in rows])
    ratios = estimates / errors
    print(
        f"{len(rows)} runs, {trusted.sum()} trusted; the largest error of a trusted one is {errors[trusted].max():.1e}"
    )
    print(f"Error over 1%: {(errors > 0.01).sum()} runs, {(trusted & (errors > 0.01)).sum()} of them trusted")
    print(f"Error under 0.1%, yet not trusted: {(~trusted & (errors < 1e-3)).sum()} runs")
    far = (ratios < 0.1) | (ratios > 10)
    print(
        f"Estimate within a factor of 10: {1 - far.mean():.1%}; the others are on {sorted(map(str, set(names[far])))}"
    )
    within = [
        spearmanr(scores[names == name], errors[names == name])[0] for name in set(names) if (names == name).sum() > 3
    ]
    print(f"Rank correlation of the score with the error: {spearmanr(scores, errors)[0]:.2f} over all runs,", end=" ")
    print(f"median {median(within or [np.nan]):.2f} within a problem")
    budgets = sorted({row["arguments"]["budget"]["seconds"] for row in rows})
    print(
        "| Problem | "
        + " | ".join(f"{seconds:g} s" for seconds in budgets)
        + " |\n"
        + "|---" * (len(budgets) + 1)
        + "|"
    )
    for name in sorted(set(names)):
        own = [row for row in rows if row["arguments"]["problem"] == name]
        cells = [_cell([row for row in own if row["arguments"]["budget"]["seconds"] == seconds]) for seconds in budgets]
        print(f"| {name} | {' | '.join(cells)} |")


def _cell(rows: list[Row]) -> str:
    if not rows:
        return ""
    error, estimate = (median(row[key] for row in rows) for key in ("error", "estimate"))
    return f"{error:.0e} ({estimate:.0e})".replace("e-0", "e-") + " ✗" * sum(not row["trusted"] for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, nargs="*", default=[2, 10, 60])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--problems", nargs="+", default=list(built_in()))
    parser.add_argument("--core", type=int, default=0)
    options = parser.parse_args()
    pin(options.core)
    results = Results("verdicts")
    for seconds in options.seconds:
        for seed in range(options.seeds):
            for problem in options.problems:
                results.run(problem=problem, seed=seed, budget={"seconds": seconds, "tol": 1e-7}, verdict=True)
    summarise(results.rows)


if __name__ == "__main__":
    main()
