"""How right the importances are, on functions with known main effects.

python -m benchmarks.importances [smooth|sharp|design] [SEEDS]
"""

import sys
from itertools import product

import numpy as np
import optuna
from optuna.importance import FanovaImportanceEvaluator, get_param_importances

from benchmarks.known_indices import KNOWN, SHARP, Known, run_study
from dashboards.table import Table
from study.importance.analysis import analyse

COLUMNS = ["error", "intervals that cover", "the leader's interval", "its widest"]


def measured(known: Known, studies: list[optuna.Study]) -> list[str]:
    """The summed error of the main effects, how often their intervals hold the truth, and the leader's width."""
    errors, covered, widths = [], [], []
    for study in studies:
        found = analyse(study.trials).importances
        errors.append(sum(abs(each.main.importance - known.shares[each.name]) for each in found))
        covered += [each.main.low <= known.shares[each.name] <= each.main.high for each in found]
        widths.append(100 * (found[0].main.high - found[0].main.low))
    return [f"{np.mean(errors):.3f}", f"{np.mean(covered):.0%}", f"{np.mean(widths):.0f} points", f"{max(widths):.0f}"]


def optunas_error(known: Known, study: optuna.Study) -> float:
    theirs = get_param_importances(study, evaluator=FanovaImportanceEvaluator(seed=0))
    return sum(abs(theirs.get(name, 0) - share) for name, share in known.shares.items())


def smooth(seeds: range) -> Table:
    rows = []
    for sampler, prune, (name, known) in product(["random", "tpe"], [False, True], KNOWN.items()):
        studies = [run_study(known, sampler, prune, seed) for seed in seeds]
        theirs = np.mean([optunas_error(known, study) for study in studies])
        rows.append([sampler, "yes" if prune else "no", name, *measured(known, studies), f"{theirs:.3f}"])
    return Table("150 trials", ["sampler", "pruning", "function", *COLUMNS, "Optuna's error"], rows)


def sharp(seeds: range) -> Table:
    rows = [
        [name, str(trials), *measured(known, [run_study(known, "random", False, seed, trials) for seed in seeds])]
        for (name, known), trials in product(SHARP.items(), [20, 50, 150])
    ]
    return Table("Bands, cliffs and two levels, in random trials", ["function", "trials", *COLUMNS], rows)


def design(seeds: range) -> Table:
    known = SHARP["two-level"]
    rows = [
        [name, *measured(known, [run_study(known, "tpe", True, seed, design=designed) for seed in seeds])]
        for name, designed in {"TPE alone": False, "with trials for the importances": True}.items()
    ]
    return Table("150 trials on two levels, with pruning", ["sampler", *COLUMNS], rows)


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    parts = {"smooth": smooth, "sharp": sharp, "design": design}
    for part in sys.argv[1:2] or parts:
        print(parts[part](range(int(sys.argv[2]) if sys.argv[2:] else 5)).markdown(), flush=True)
