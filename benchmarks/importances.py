"""How right the importances are, on functions with known main effects: python -m benchmarks.importances [SEEDS]"""

import sys
from itertools import product

import numpy as np
import optuna
from optuna.importance import FanovaImportanceEvaluator, get_param_importances

from benchmarks.known_indices import KNOWN, Known, run_study
from dashboards.table import Table
from study.importance.analysis import analyse


def measure(known: Known, sampler: str, prune: bool, seed: int) -> list[float]:
    """Our summed error, that of Optuna's evaluator as it comes, and the share of our intervals that hold the truth."""
    study, truth = run_study(known, sampler, prune, seed), known.shares
    ours = {each.name: each.main for each in analyse(study.trials).importances}
    theirs = get_param_importances(study, evaluator=FanovaImportanceEvaluator(seed=seed))
    return [
        sum(abs((ours[name].importance if name in ours else 0) - share) for name, share in truth.items()),
        sum(abs(theirs.get(name, 0) - share) for name, share in truth.items()),
        float(np.mean([name in ours and ours[name].low <= share <= ours[name].high for name, share in truth.items()])),
    ]


def main(seeds: int) -> None:
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    rows = []
    for sampler, prune in product(["random", "tpe"], [False, True]):
        runs = {name: [measure(known, sampler, prune, seed) for seed in range(seeds)] for name, known in KNOWN.items()}
        for name, measured in (runs | {"all three": [run for each in runs.values() for run in each]}).items():
            ours, theirs, covered = np.mean(measured, axis=0)
            figures = [f"{ours:.3f}", f"{theirs:.3f}", f"{ours / theirs:.2f}", f"{covered:.0%}"]
            rows.append([sampler, "yes" if prune else "no", name, *figures])
    columns = ["sampler", "pruning", "function", "our error", "Optuna's error", "ratio", "intervals that cover"]
    print(Table(f"Summed error of six main effects, 150 trials, mean of {seeds} seeds", columns, rows).markdown())


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5)
