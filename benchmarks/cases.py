"""Solve a folder of problems with known answers, and set each result beside its target.

    python -m benchmarks.cases FOLDER [NAME ...] --seconds 60 [--seed 0] [--record NAME]

The folder holds NAME.toml, NAME.expected.csv and targets.toml. The expected values only score the finished model.
"""

import argparse
import json
import time
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd

import pinnsmith
from benchmarks.runs import RESULTS


def scores(solution, expected: pd.DataFrame, fields: list[str] | None) -> dict[str, float]:
    problem = solution.model.problem
    values = solution.model.values(expected[[axis.name for axis in problem.axes]].to_numpy(float))
    known = expected[[name for name in problem.unknowns if name in expected]]
    misses = pd.DataFrame(values, columns=problem.unknowns)[known.columns] - known
    chosen = fields or known.columns
    return {
        "error": float((np.sqrt((misses**2).mean()) / known.std(ddof=0)).max()),
        "worst": float((misses.abs().max() / known.std(ddof=0)).max()),
        "l2re": float(np.sqrt((misses[chosen] ** 2).sum().sum() / (known[chosen] ** 2).sum().sum())),
    }


def meets(row: dict, target: dict) -> bool:
    if target.get("never"):
        return not row["trusted"]
    for group in ("inferred", "outputs"):
        for name, right in target.get(group, {}).items():
            found = row[group][name]["value"] if group == "outputs" else row[group][name]
            spread = (
                5 * (row["standard_errors"].get(name) or 0) if group == "inferred" and "within" not in target else 0
            )
            if not np.all(
                np.abs(np.subtract(found, right)) <= np.maximum(target.get("within", 1e-3) * np.abs(right), spread)
            ):
                return False
    accurate = all(row[key] <= target[key] for key in ("error", "worst", "l2re") if key in target)
    return accurate and (row["trusted"] or target.get("doubted", False))


def solved(path: Path, target: dict, options: argparse.Namespace) -> dict:
    began, limits = time.process_time(), {key: vars(options)[key] for key in ("seconds", "budget", "tol", "seed")}
    solution = pinnsmith.solve(path, threads=1, recipe={"model": options.model}, **limits)
    kept = (
        "trusted",
        "error_estimate",
        "status",
        "work",
        "parameters",
        "reasons",
        "inferred",
        "standard_errors",
        "outputs",
    )
    row = {"case": path.stem, **limits, "model": solution.model.pieces[0].kind, "cpu": time.process_time() - began}
    row |= {key: solution.result.get(key) for key in kept} | {"error": solution.result["error"]}
    if (expected := path.with_suffix(".expected.csv")).exists():
        row |= scores(solution, pd.read_csv(expected, comment="#"), target.get("fields"))
    return row | {"met": meets(row, target)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    for name in ("seconds", "budget", "tol"):
        parser.add_argument(f"--{name}", type=float)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", default="auto")
    parser.add_argument("--record", help="Add the results to benchmarks/results/RECORD.jsonl.")
    options = parser.parse_args()
    listed = options.folder / "targets.toml"
    targets = tomllib.loads(listed.read_text()) if listed.exists() else {}
    for name in options.names or targets or sorted(path.stem for path in options.folder.glob("*.toml")):
        try:
            row = solved(options.folder / f"{name}.toml", targets.get(name, {}), options)
        except pinnsmith.InputError as error:
            print(f"{name:22} refused: {error.cause}")
            continue
        figures = " ".join(f"{key} {row[key]:.1e}" for key in ("error_estimate", "error", "l2re") if row.get(key))
        outcome = "met" if row["met"] else "MISSED"
        print(f"{name:22} {outcome:6} {row['model']:7} {row['cpu']:5.1f} s, work {row['work']:5.1f}", end=" ")
        print(figures, row["status"], *row["inferred"].items(), *(reason[:90] for reason in row["reasons"]), flush=True)
        if options.record:
            with (RESULTS / f"{options.record}.jsonl").open("a") as file:
                print(json.dumps(row), file=file)


if __name__ == "__main__":
    main()
