"""Each published claim beside what the finished parts of the reproduction measured. Errors are relative L2 errors."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from dashboards.table import Table
from solvers.problem.load import load_problem
from solvers.reference import reference_for
from study.store import records
from study.store.storage import find_study, open_storage

Line = tuple[str, str, str]
Run = dict[str, Any]
PUBLISHED = {
    "burgers": {"adam": "0.9%", "lbfgs": "4.1%", "hybrid": "0.15%", "time": "1.7"},
    "allen-cahn": {"adam": "38.4%", "lbfgs": "51.7%", "hybrid": "2.1%", "time": "1.4"},
}
STUDY = "reproduction"
_TIMES = (0.1, 0.35, 0.6, 0.9)


def claims(out: Path, storage: str) -> Table:
    lines: list[Line] = []
    for problem in PUBLISHED:
        for part in ("recipes", "published"):
            if recipes := _runs(out / f"{part}-{problem}"):
                lines += [(f"{problem}, {part}: {what}", *rest) for what, *rest in _comparison(problem, recipes)]
        if (numbers := out / f"landscape-{problem}" / "landscape.npz").exists():
            lines.append((f"{problem}: the slice at the stall", "a ravine's wall", _slice(np.load(numbers))))
    if storage and (out / "study.json").exists():
        lines += _study(json.loads((out / "study.json").read_text()), storage)
    for runs in _runs(out / "winner").values():
        lines.append(("the winner at full length", "1.47%", _errors(runs)))
    return Table("Claims", ["what", "published", "measured"], lines)


def _runs(folder: Path) -> dict[str, list[Run]]:
    runs = json.loads((folder / "comparison.json").read_text())["runs"] if folder.exists() else []
    return {run["recipe"]: [each for each in runs if each["recipe"] == run["recipe"]] for run in runs}


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%" if share > 1e-5 else f"{share:.1e}"


def _errors(runs: list[Run]) -> str:
    errors = [run["relative_l2"] or records.WORST_ERROR for run in runs]
    spread = f" ({_percent(min(errors))} to {_percent(max(errors))})" if len(errors) > 1 else ""
    return _percent(median(errors)) + spread


def _comparison(problem: str, recipes: dict[str, list[Run]]) -> Iterator[Line]:
    published, adam, hybrid = PUBLISHED[problem], recipes["adam"], recipes["hybrid"]
    for name, runs in recipes.items():
        yield name, published.get(name, ""), _errors(runs)
    ratio = median(run["seconds"] for run in hybrid) / median(run["seconds"] for run in adam)
    goal = median(run["error"] for run in adam)
    share = median(next((w for w, e in run["curve"] if e <= goal), math.inf) / run["work"] for run in hybrid)
    reached = f"at Adam's final error by {share:.0%} of the work" if share < math.inf else "never at Adam's final error"
    yield (
        "hybrid's time over Adam's",
        published["time"],
        f"{ratio:.2f}; {reached}",
    )
    rescues = [event["details"] for run in hybrid for event in run["events"] if event["kind"] == "rescue"]
    gains = ", ".join(f"{1 - each['loss_after'] / each['loss_before']:.0%}" for each in rescues)
    yield "fall of the loss in the rescue", "sharp", gains or "it never fired"
    for name, claim in (("adam", "climbs from 0.35"), ("hybrid", "flat")):
        curves = [
            np.interp(_TIMES, *np.transpose(run["error_in_time"])) for run in recipes[name] if run["error_in_time"]
        ]
        yield f"{name} at t = {_TIMES}", claim, ", ".join(map(_percent, np.median(curves, axis=0)))


def _slice(numbers: Any) -> str:
    loss, middle = numbers["loss"], len(numbers["xs"]) // 2
    stall = loss[middle, middle]
    along = [np.diff(line[middle - 1 : middle + 2], 2)[0] for line in (loss[middle], loss[:, middle])]
    first, second = (curve / np.diff(numbers[axis])[0] ** 2 for curve, axis in zip(along, ("xs", "ys"), strict=True))
    return f"its floor is {1 - loss.min() / stall:.0%} lower; curvatures {first:.2g} and {second:.2g}"


def _study(report: dict[str, Any], storage: str) -> Iterator[Line]:
    reference = reference_for(load_problem("allen-cahn"))
    assert reference is not None
    # Trials are scored against the field's spread, and the literature against its size.
    zero = np.zeros_like(reference.samples.values)
    factor = reference.relative_l2(zero) / reference.error(zero)
    trials = find_study(open_storage(storage), STUDY).trials
    errors = [factor * trial.user_attrs.get(records.ERROR, math.inf) for trial in trials]
    yield "trials", "150", ", ".join(f"{count} {state}" for state, count in report["trials"].items())
    yield "the best single trial", "1.47%", _percent(min(errors))
    yield (
        "trials with an error above 1",
        "a tail",
        f"{sum(e > 1 for e in errors)}; the worst is {_percent(max(errors))}",
    )
    for each in report["importances"]:
        claim = {"weight_ratio": "about a third", "patience": "second"}.get(each["name"], "")
        yield (
            f"importance of {each['name']}",
            claim,
            f"{each['importance']:.0%} ({each['low']:.0%} to {each['high']:.0%})",
        )
