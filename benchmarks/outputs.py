"""How honest the errors of outputs are: problems whose outputs are known, at small and large budgets.

python -m benchmarks.outputs [NAME ...] --budgets 0.3 5 --models auto network [--record outputs]
"""

import argparse
import json
import time
import tomllib
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import sympy

import pinnsmith
from benchmarks.runs import RESULTS

PROBLEMS = Path(__file__).with_name("known_outputs.toml")
_ROUNDING = 1e-13


def rows_of(name: str, stated: dict, model: str, budget: float, seed: int) -> list[dict]:
    """`known` holds each output's text, its right value and, unless that is exact, how far that value may be off."""
    known, began = stated["known"], time.process_time()
    problem = {key: value for key, value in stated.items() if key != "known"}
    problem["outputs"] = {f"q{index}": text for index, (text, *_) in enumerate(known)}
    solution = pinnsmith.solve(problem, recipe={"model": model}, budget=budget, tol=1e-7, seed=seed, threads=1)
    run = {"problem": name, "model": solution.model.pieces[0].kind, "asked": model, "budget": budget, "seed": seed}
    run |= {"trusted": solution.trusted, "cpu": time.process_time() - began}
    rows = []
    for (text, formula, *slack), found in zip(known, solution.outputs.values(), strict=True):
        axes = found.get("axes", {})
        right = sympy.lambdify(list(axes), sympy.sympify(formula).evalf(17))(*map(np.array, axes.values()))
        size = float(np.abs(right).max())
        miss, estimate = (
            np.abs(np.array(each, float) - at).max() for each, at in ((found["value"], right), (found["error"], 0))
        )
        miss = max(0.0, miss - sum(slack) - _ROUNDING * size)
        rows.append(
            run | {"output": text, "error": miss / size, "estimate": estimate / size, "marked": found["uncertain"]}
        )
    return rows


def summary(rows: pd.DataFrame) -> pd.DataFrame:
    """An output without an estimate is marked as uncertain, and is left out of the share that is covered."""
    rows = rows.assign(
        covered=(rows.error <= 3 * rows.estimate).where(rows.estimate.notna()).astype(float),
        ratio=rows.estimate / rows.error.clip(lower=_ROUNDING),
        unmarked_wrong=(rows.error > 0.01) & ~rows.marked,
    )
    return rows.groupby(["asked", "budget"]).agg(
        outputs=("error", "size"),
        estimated=("estimate", "count"),
        covered=("covered", "mean"),
        median_error=("error", "median"),
        median_ratio=("ratio", "median"),
        marked=("marked", "sum"),
        unmarked_wrong=("unmarked_wrong", "sum"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--budgets", type=float, nargs="+", default=[0.3, 5])
    parser.add_argument("--models", nargs="+", default=["auto", "network"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--record", help="Add the results to benchmarks/results/RECORD.jsonl.")
    options, problems, rows = parser.parse_args(), tomllib.loads(PROBLEMS.read_text()), []
    for model, budget, name in product(options.models, options.budgets, options.names or problems):
        rows += (found := rows_of(name, problems[name], model, budget, options.seed))
        print(f"{name:14} {found[0]['model']:7} budget {budget:g}, {found[0]['cpu']:.1f} s", flush=True)
        for row in (row for row in found if not row["error"] <= 3 * row["estimate"]):
            print(f"    {row['output']}: error {row['error']:.1e}, estimate {row['estimate']:.1e}")
        if options.record:
            with (RESULTS / f"{options.record}.jsonl").open("a") as file:
                file.writelines(json.dumps(row) + "\n" for row in found)
    print(summary(pd.DataFrame(rows)).to_string())


if __name__ == "__main__":
    main()
