"""Seconds to an error of 1e-4 on each built-in problem, on one core.

python -m benchmarks.catalogue_speed [--seeds 3] [--against FILE]

Run it in a checkout of another release too, and give that one's benchmarks/results/catalogue.jsonl as FILE.
"""

import argparse
import json
from pathlib import Path
from statistics import geometric_mean, median

from benchmarks.runs import Results, Row, first_under, pin
from solvers.problem.catalogue import built_in

TARGET, LONGEST = 1e-4, 20


def seconds(rows: list[Row], problem: str) -> float:
    """A run that does not get there counts with its whole time."""
    return median(min(LONGEST, first_under(row, TARGET)) for row in rows if row["arguments"]["problem"] == problem)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--against", type=Path)
    options, results, gains = parser.parse_args(), Results("catalogue"), []
    pin(options.core)
    others = [json.loads(line) for line in options.against.read_text().splitlines()] if options.against else []
    for problem in built_in():
        for seed in range(options.seeds):
            results.run(problem=problem, seed=seed, goal=TARGET, budget={"seconds": LONGEST})
        own, other = seconds(results.rows, problem), seconds(others or results.rows, problem)
        gains.append(other / own)
        print(f"| `{problem}` | {other:.2g} | {own:.2g} |", flush=True)
    print(f"Geometric mean: {geometric_mean(gains):.1f} times sooner; the least is {min(gains):.2f}")


if __name__ == "__main__":
    main()
