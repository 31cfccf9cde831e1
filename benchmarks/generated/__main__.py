"""How right the verdict is on generated problems with known answers.

python -m benchmarks.generated [--first 30000] [--mixed 300] [--inverse 100] [--model auto|network]

It runs in one process, and resumes from benchmarks/results/generated.jsonl. Delete that file to measure afresh.
"""

import argparse
from collections import Counter
from itertools import product

import numpy as np

from benchmarks.generated.runs import MODELS, Draw
from benchmarks.runs import Results, Row
from solvers.compute.device import limited_threads
from solvers.verdict.verdict import TRUSTED_ERROR


def summarise_trust(rows: list[Row]) -> None:
    solved = [row for row in rows if "refused" not in row]
    known = [row for row in solved if row["error"] is not None]
    print(f"{len(rows)} problems, {len(rows) - len(solved)} refused, {sum(row['trusted'] for row in solved)} trusted")
    bands = {
        "No single answer": [row for row in solved if row["error"] is None],
        "Error over 1%": [row for row in known if row["error"] > TRUSTED_ERROR],
        "Error from 0.3% to 10%": [row for row in known if 0.003 <= row["error"] <= 0.1],
        "Error under 0.1%": [row for row in known if row["error"] < 0.001],
    }
    for name, band in bands.items():
        print(f"{name}: {len(band)} runs, {sum(row['trusted'] for row in band)} trusted")
    wrong = [row for row in bands["No single answer"] + bands["Error over 1%"] if row["trusted"]]
    print("Wrongly trusted:", [(row["seed"], row["kind"], row["error"]) for row in wrong])
    print("Right, yet doubted:", dict(Counter(row["kind"] for row in bands["Error under 0.1%"] if not row["trusted"])))
    print(f"Largest error of a trusted run: {max((row['error'] for row in known if row['trusted']), default=0):.2%}")
    ratios = [row["estimate"] / row["error"] for row in bands["Error from 0.3% to 10%"]]
    print("Estimate over error from 0.3% to 10%; least, median:", np.percentile(ratios or [np.nan], [0, 50]).round(2))
    outputs = np.abs([each for row in solved for each in row["outputs"]])
    print(f"Outputs within three times their estimate: {np.sum(outputs <= 3)} of {len(outputs)}")
    print("Answers by model:", dict(Counter(row["model"] for row in solved)))
    judging, training = (sum(row[key] for row in solved) for key in ("judging", "training"))
    print(f"The verdict's CPU seconds for a unit of budget: {judging / sum(row['work'] for row in solved):.2f}")
    print(f"CPU seconds: {training:.0f} for training, {judging:.0f} for the verdict ({judging / training:.0%} of that)")


def summarise_coverage(rows: list[Row]) -> None:
    for name, runs in {"All": rows, "Trusted": [row for row in rows if row.get("trusted")]}.items():
        deviations = [each for row in runs for each in row.get("deviations", {}).values()]
        sizes = np.abs([each for each in deviations if each is not None] or [np.nan])
        print(
            f"{name} inverse runs: {len(runs)}, with {len(deviations)} constants, {deviations.count(None)} of them "
            f"without a standard error. Two standard errors cover {np.mean(sizes <= 2):.0%} of the others; "
            f"the median miss is {np.median(sizes):.2f} and the largest {sizes.max():.1f}."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=30_000, help="the first seed")
    parser.add_argument("--mixed", type=int, default=300)
    parser.add_argument("--inverse", type=int, default=100)
    parser.add_argument("--model", nargs="+", choices=MODELS, default=MODELS)
    options, results = parser.parse_args(), Results("generated")
    suites = {"mixed": summarise_trust, "inverse": summarise_coverage}
    for model, (suite, summarise) in product(options.model, suites.items()):
        rows = []
        for seed in range(options.first, options.first + getattr(options, suite)):
            key = {"suite": suite, "asked": model, "seed": seed}
            with limited_threads(1):
                rows += results.matching(**key) or [results.add(key | Draw.of(suite, model, seed).outcome())]
        if rows:
            print(f"\n{suite}, model = {model}")
            summarise(rows)


if __name__ == "__main__":
    main()
