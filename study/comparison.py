"""What `comparison.json` tells of each run, beyond its error."""

from dataclasses import asdict
from typing import Any

import numpy as np

from solvers.model.model import Model
from solvers.problem.problem import Array, Problem, Samples
from solvers.reference import Reference
from study.store.records import bounded

TIME_BINS = 40


def details_of(run: dict[str, Any], reference: Reference | None) -> dict[str, Any]:
    details = {"events": [asdict(event) for event in run["history"].events], "relative_l2": None, "error_in_time": []}
    if reference is None or run["model"] is None or run["status"] == "diverged":
        return details
    model, samples = Model.from_bytes(run["model"], code=run["code"]), reference.samples
    predicted = model.values(samples.points)
    in_time = [] if model.problem.time is None else error_in_time(model.problem, samples, predicted).tolist()
    return details | {"relative_l2": bounded(reference.relative_l2(predicted)), "error_in_time": in_time}


def error_in_time(problem: Problem, samples: Samples, predicted: Array) -> Array:
    """Pairs of time and the worst field's RMS error then, over that field's standard deviation at all times."""
    times = samples.points[:, problem.time]
    spreads = np.nanstd(samples.values, axis=0)
    sizes = np.where(spreads > 0, spreads, spreads.max() or 1)
    squares = np.ma.masked_invalid((predicted - samples.values) / sizes) ** 2
    bins = np.digitize(times, np.linspace(times.min(), times.max(), TIME_BINS + 1)[1:-1])
    pairs = [(times[bins == each].mean(), squares[bins == each].mean(0).max() ** 0.5) for each in np.unique(bins)]
    return np.array([pair for pair in pairs if pair[1] is not np.ma.masked])
