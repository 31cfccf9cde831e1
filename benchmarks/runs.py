"""Timed runs of pinnsmith, each in a fresh process, and a file of results that lets a benchmark resume."""

import json
import multiprocessing
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from solvers.compute.device import limited_threads
from solvers.problem.load import load_problem
from solvers.progress import Budget, Record
from solvers.recipe import load_recipe
from solvers.reference import reference_for
from solvers.training.train import train
from solvers.verdict.verdict import judge

RESULTS = Path(__file__).with_name("results")
Row = dict[str, Any]


def timed_run(
    problem: str,
    seed: int,
    recipe: str = "auto",
    knobs: dict | None = None,
    budget: dict | None = None,
    goal: float = 0.0,
    device: str = "cpu",
    verdict: bool = False,
) -> Row:
    """The error, over time, of the model that a stop would return. The run ends early once that is under `goal`.

    The clock is the peers': CPU time of the process, or wall time on a GPU. Reading the problem and set-up count;
    imports and scoring do not.
    """
    clock = time.process_time if device == "cpu" else time.perf_counter
    origin = clock()
    stated = load_problem(problem)
    paused = clock()
    reference = reference_for(stated)
    assert reference is not None
    measure = reference.relative_l2 if problem in ("burgers", "allen-cahn") else reference.error
    origin += clock() - paused
    curve: list[tuple[float, float]] = []

    def watch(_: Record, model: Callable) -> bool:
        nonlocal origin
        paused = clock()
        if not curve or paused - origin > 1.04 * curve[-1][0]:
            curve.append((round(paused - origin, 3), measure(model().values(reference.samples.points))))
            origin += clock() - paused
        return curve[-1][1] <= goal

    chosen = load_recipe(recipe).with_knobs(knobs or {})
    with limited_threads(1):
        run = train(stated, chosen, Budget(**budget or {}), seed=seed, device=device, watch=None if verdict else watch)
        curve.append((round(clock() - origin, 3), measure(run.model.values(reference.samples.points))))
        row = {"error": curve[-1][1], "seconds": curve[-1][0], "work": run.work, "status": run.status, "curve": curve}
        row |= {"parameters": run.model.parameters, "windows": len(run.model.pieces), "inferred": run.model.inferred}
        row["rescues"] = [event.details for event in run.history.events if event.kind == "rescue"]
        if verdict:
            row["estimate"] = judge(run.model, run.seconds / 4, run.estimate).error_estimate
    return row


def first_under(row: Row, error: float) -> float:
    return next((seconds for seconds, reached in row["curve"] if reached <= error), float("inf"))


def alone(function: Callable, **arguments: Any) -> Any:
    """In a fork of this process, so that imports are done and no cache is warm."""
    with multiprocessing.get_context("fork").Pool(1) as pool:
        return pool.apply(function, kwds=arguments)


def pin(core: int) -> None:
    os.sched_setaffinity(0, {core})
    torch.set_num_threads(1)


class Results:
    """One JSON line for each finished run. Delete the file to measure afresh."""

    def __init__(self, name: str) -> None:
        self.path = RESULTS / f"{name}.jsonl"
        self.rows = [json.loads(line) for line in self.path.read_text().splitlines()] if self.path.exists() else []

    def matching(self, **key: Any) -> list[Row]:
        return [row for row in self.rows if all(row.get(name) == value for name, value in key.items())]

    def add(self, row: Row) -> Row:
        self.rows.append(row)
        with self.path.open("a") as file:
            print(json.dumps(row), file=file)
        return row

    def run(self, **arguments: Any) -> Row:
        found = [row for row in self.rows if row["arguments"] == arguments]
        return found[0] if found else self.add({"arguments": arguments} | alone(timed_run, **arguments))
