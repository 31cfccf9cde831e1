"""Time to a given error: pinnsmith with default settings beside jinns, ScimBa and DeepXDE, all on one core.

python -m benchmarks.speed [--core N] [--plot docs/images/speed.png]

About three hours from nothing. Finished runs are kept in benchmarks/results/, so it resumes; --stored runs no peer.
"""

import argparse
import math
from pathlib import Path
from statistics import median

import numpy as np
from matplotlib.figure import Figure

from benchmarks.peers import PEERS, run_peer
from benchmarks.runs import Results, Row, first_under, pin
from dashboards.picture import COLOURS, Picture, log_ticks, panels

BENCHMARKS = {"burgers": 3e-8, "allen-cahn": 1e-5}
"""With the error to reach within 300 s."""
OTHERS = ("burgers-moving", "allen-cahn-walls", "helmholtz", "kdv", "wave", "fisher-kpp")
TARGET = 1e-4


def race(problem: str, ours: Results, peers: Results, options: argparse.Namespace) -> dict[str, list[Row]]:
    runs: dict[str, list[Row]] = {name: [] for name in ("pinnsmith", *PEERS)}
    for seed in range(5):
        runs["pinnsmith"].append(ours.run(problem=problem, seed=seed, goal=TARGET / 10))
        for peer in PEERS:
            stored = peers.matching(peer=peer, problem=problem, seed=seed)
            runs[peer] += (
                stored if stored or options.stored else [peers.add(run_peer(peer, problem, seed, options.core))]
            )
    times = {name: [first_under(run, TARGET) for run in runs[name]] for name in ("pinnsmith", "jinns", "scimba")}
    for name, seconds in times.items():
        print(f"{problem} to {TARGET:g}, {name}: median {median(seconds):.1f} s of {np.round(seconds, 1)}")
    ours_median = median(times.pop("pinnsmith"))
    print(f"  {min(map(median, times.values())) / ours_median:.1f} times sooner than the best peer's median")
    print(f"  {min(map(min, times.values())) / ours_median:.1f} times sooner than the best run of any peer")
    error, seconds = (median(run[key] for run in runs["deepxde"]) for key in ("final_error", "final_seconds"))
    sooner = median(first_under(run, error) for run in runs["pinnsmith"])
    print(f"  DeepXDE ({len(runs['deepxde'])} seeds) ends at {error:.1e} after {seconds:.0f} s;", end=" ")
    print(f"pinnsmith is there after {sooner:.2f} s, {seconds / sooner:.0f} times sooner", flush=True)
    return runs


def draw(races: dict[str, dict[str, list[Row]]]) -> Figure:
    figure, axes = panels(len(races), columns=2)
    for panel, (problem, runs) in zip(axes, races.items(), strict=True):
        for colour, (name, rows) in zip(COLOURS, runs.items(), strict=False):
            for index, row in enumerate(rows):
                panel.loglog(
                    *np.transpose(row["curve"]), color=colour, linewidth=1, alpha=0.8, label=None if index else name
                )
        panel.set(
            title=problem, xlabel="CPU seconds on one core", ylabel="relative L2 error", xlim=(0.1, 600), ylim=(5e-6, 2)
        )
        log_ticks(panel.xaxis)
        log_ticks(panel.yaxis)
    axes[0].legend(loc="lower left")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="race, others, seeds, long; by default all")
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--stored", action="store_true", help="use the peers' stored runs alone")
    options = parser.parse_args()
    parts, ours = options.parts or ["race", "others", "seeds", "long"], Results("speed")
    pin(options.core)
    if "race" in parts:
        races = {problem: race(problem, ours, Results("peers"), options) for problem in BENCHMARKS}
        if options.plot:
            options.plot.write_bytes(Picture("", "", lambda: draw(races)).export())
    for problem in OTHERS if "others" in parts else ():
        times = [first_under(ours.run(problem=problem, seed=seed, goal=TARGET), TARGET) for seed in range(5)]
        print(f"{problem} to {TARGET:g}: median {median(times):.1f} s of {np.round(times, 1)}", flush=True)
    for problem in BENCHMARKS if "seeds" in parts else ():
        errors = [ours.run(problem=problem, seed=seed, budget={"seconds": 3})["error"] for seed in range(20)]
        print(
            f"{problem}, 20 seeds of 3 s: {sum(not error <= 1e-2 for error in errors)} fail; worst {max(errors):.1e}",
            flush=True,
        )
    for problem, goal in BENCHMARKS.items() if "long" in parts else ():
        runs = [ours.run(problem=problem, seed=seed, budget={"seconds": 300}, goal=goal) for seed in range(3)]
        ends = [f"{run['error']:.1e} at {math.ceil(run['seconds'])} s" for run in runs]
        print(f"{problem}, 300 s or until {goal:g}: {', '.join(ends)}", flush=True)


if __name__ == "__main__":
    main()
