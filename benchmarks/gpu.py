"""On a GPU: time to DeepXDE's final error at 15,000 parameters, agreement with the CPU, and gains over a core.

python -m benchmarks.gpu [race] [agreement] [sharing] [large]

The race runs DeepXDE with this interpreter, so install benchmarks/peers/requirements.txt's DeepXDE beside a CUDA torch.
"""

import argparse
import json
import multiprocessing
import subprocess
import sys
from statistics import median
from threading import Barrier

import torch

from benchmarks.peers import ROOT
from benchmarks.runs import first_under, timed_run

LARGE = {"model": "network", "width": 70, "depth": 4, "points": 4096, "grow": False, "march": False}
SPAWN = multiprocessing.get_context("spawn")


def on_the_card(problem: str, seed: int, **arguments: object) -> dict:
    # DeepXDE's clock also starts with the CUDA context made.
    torch.zeros(1, device="cuda")
    return timed_run(problem, seed, device="cuda", **arguments)


def race(problems: list[str]) -> None:
    for problem in problems:
        expected = ROOT / "solvers" / "problem" / "catalog" / f"{problem}.expected.csv"
        driver = [sys.executable, "-m", "benchmarks.peers.run_deepxde", problem, f"--expected={expected}"]
        options = ["--device=cuda", f"--width={LARGE['width']}", f"--depth={LARGE['depth']}"]
        peer = json.loads(subprocess.check_output([*driver, *options], cwd=ROOT).splitlines()[-1])
        print(f"{problem}: DeepXDE ends at {peer['final_error']:.1e} after {peer['final_seconds']:.0f} s", flush=True)
        with SPAWN.Pool(1, maxtasksperchild=1) as pool:
            arguments = {"knobs": LARGE, "budget": {"seconds": 30}, "goal": peer["final_error"]}
            runs = [pool.apply(on_the_card, (problem, seed), arguments) for seed in range(3)]
        times = [first_under(run, peer["final_error"]) for run in runs]
        sooner = peer["final_seconds"] / median(times)
        print(f"  pinnsmith, {runs[0]['parameters']:,} parameters: {times} s, {sooner:.0f} times sooner", flush=True)


def agreement(problems: list[str]) -> None:
    for problem in problems:
        for work in (0.2, 4.0):
            arguments = {"knobs": {"precision": "float64"}, "budget": {"work": work}, "verdict": True}
            runs = {device: timed_run(problem, 0, device=device, **arguments) for device in ("cpu", "cuda")}
            found = (f"{name} {run['error']:.6e} (estimated {run['estimate']:.1e})" for name, run in runs.items())
            print(f"{problem}, error after {work} units of work: {', '.join(found)}", flush=True)


def _trial(problem: str, barrier: Barrier, recipe: str, knobs: dict, work: float) -> float:
    on_the_card(problem, 0, recipe=recipe, knobs=knobs, budget={"work": 0.2}, verdict=True)
    barrier.wait()
    return on_the_card(problem, 1, recipe=recipe, knobs=knobs, budget={"work": work})["seconds"]


def sharing(problems: list[str]) -> None:
    trials = {"hybrid": ("hybrid", {}, 30), "cells": ("auto", {}, 10), "15,000 parameters": ("auto", LARGE, 100)}
    for name, (recipe, knobs, work) in trials.items():
        on_a_core = timed_run(problems[0], 1, recipe, knobs, {"work": work})["seconds"]
        print(f"{name}, budget {work}: {3600 / on_a_core:.0f} trials an hour on one core", flush=True)
        for count in (1, 2, 4, 8):
            with SPAWN.Manager() as manager, SPAWN.Pool(count) as pool:
                arguments = problems[0], manager.Barrier(count), recipe, knobs, work
                seconds = max(pool.starmap(_trial, [arguments] * count, 1))
            print(f"  {count} at once on the card: {count * on_a_core / seconds:.1f} times as many", flush=True)


def large(_: list[str]) -> None:
    for problem in ("cavity", "cube"):
        on_a_core, on_card = (run(problem, 0, budget={"work": 30})["seconds"] for run in (timed_run, on_the_card))
        print(f"{problem} on cells: {on_a_core:.1f} s on one core, {on_card:.1f} s on the card", flush=True)


def main() -> None:
    parts = {part.__name__: part for part in (race, agreement, sharing, large)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--problems", nargs="+", default=["burgers", "allen-cahn"])
    options = parser.parse_args()
    print(torch.cuda.get_device_name(), "with torch", torch.__version__)
    for name in options.parts or parts:
        parts[name](options.problems)


if __name__ == "__main__":
    main()
