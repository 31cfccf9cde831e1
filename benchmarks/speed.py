"""Time to a given error: pinnsmith with default settings beside jinns, ScimBa, pyRFM and DeepXDE, all on one core.

python -m benchmarks.speed [--core N] [--plot docs/images/speed.png]

About two hours from nothing. Finished runs are kept in benchmarks/results/, so it resumes; --stored runs no peer.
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

BENCHMARKS = {"burgers": 1e-9, "allen-cahn": 1e-8}
"""With the error to reach within 300 s."""
TARGET = 1e-4
_DRAWN_TO = {"burgers": 1e-6, "allen-cahn": 1e-5}


def race(problem: str, ours: Results, peers: Results, options: argparse.Namespace) -> dict[str, list[Row]]:
    runs: dict[str, list[Row]] = {name: [] for name in ("pinnsmith", *options.peers)}
    for seed in range(5):
        runs["pinnsmith"].append(ours.run(problem=problem, seed=seed, goal=_DRAWN_TO[problem]))
        for peer in options.peers:
            stored = peers.matching(peer=peer, problem=problem, seed=seed)
            runs[peer] += (
                stored if stored or options.stored else [peers.add(run_peer(peer, problem, seed, options.core))]
            )
    times = {name: [first_under(run, TARGET) for run in runs[name]] for name in runs if name != "deepxde"}
    for name, seconds in times.items():
        print(f"{problem} to {TARGET:g}, {name}: median {median(seconds):.2f} s of {np.round(seconds, 2)}")
    ours_median = median(times.pop("pinnsmith"))
    print(f"  {min(map(median, times.values())) / ours_median:.1f} times sooner than the best peer's median")
    print(f"  {min(map(min, times.values())) / ours_median:.1f} times sooner than the best run of any peer")
    last = median(first_under(run, _DRAWN_TO[problem]) for run in runs["pinnsmith"])
    print(f"  pinnsmith is at {_DRAWN_TO[problem]:g} after {last:.1f} s", flush=True)
    if "deepxde" not in runs:
        return runs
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
                style = {"color": colour, "linewidth": 1, "alpha": 0.8, "marker": "o" * (len(row["curve"]) == 1)}
                panel.loglog(*np.transpose(row["curve"]), **style, label=None if index else name)
        panel.set(
            title=problem, xlabel="CPU seconds on one core", ylabel="relative L2 error", xlim=(0.1, 600), ylim=(5e-7, 2)
        )
        log_ticks(panel.xaxis)
        log_ticks(panel.yaxis)
    axes[0].legend(loc="upper left")
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="race, long; by default both")
    parser.add_argument("--core", type=int, default=0)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=PEERS)
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--stored", action="store_true", help="use the peers' stored runs alone")
    options = parser.parse_args()
    parts, ours = options.parts or ["race", "long"], Results("speed")
    pin(options.core)
    if "race" in parts:
        races = {problem: race(problem, ours, Results("peers"), options) for problem in BENCHMARKS}
        if options.plot:
            options.plot.write_bytes(Picture("", "", lambda: draw(races)).export())
    for problem, goal in BENCHMARKS.items() if "long" in parts else ():
        run = ours.run(problem=problem, seed=0, budget={"seconds": 300}, goal=goal)
        print(f"{problem}, 300 s or until {goal:g}: {run['error']:.1e} at {math.ceil(run['seconds'])} s", flush=True)


if __name__ == "__main__":
    main()
