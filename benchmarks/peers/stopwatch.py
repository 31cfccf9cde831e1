"""What the peer drivers share: their command line, the clock, the score and the result line."""

import argparse
import json
import math
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import numpy as np

CURVE_POINTS = 100
TARGET = 1e-4
# A run that has never been below this error after this many seconds has settled on a wrong solution.
WRONG_BRANCH_ERROR, WRONG_BRANCH_SECONDS = 0.3, 35.0

Curve = list[tuple[float, float]]


def command_line(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("problem", choices=["burgers", "allen-cahn"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--expected", type=Path, required=True, help="CSV of reference values: columns x, t, u")
    parser.add_argument("--width", type=int, default=20)
    parser.add_argument("--depth", type=int, default=3)
    return parser


def thin(curve: Curve, size: int = CURVE_POINTS) -> Curve:
    """About `size` evenly spread points, plus the first crossing of each power of ten."""
    kept = set(np.linspace(0, len(curve) - 1, size).round().astype(int))
    lowest = math.inf
    for index, (_, error) in enumerate(curve):
        decade = math.ceil(math.log10(error))
        if decade < lowest:
            lowest = decade
            kept.add(index)
    return [point for index, point in enumerate(curve) if index in kept]


class Stopwatch:
    """Runs from its creation, pausing while a model is scored.

    The default clock is the process's CPU time, so that other load on the machine is never charged to a peer.
    """

    def __init__(self, expected: Path, clock: Callable[[], float] = time.process_time) -> None:
        table = np.genfromtxt(expected, delimiter=",", names=True)
        self.x, self.t, self._u = table["x"], table["t"], table["u"]
        self.curve: Curve = []
        self._diverged = False
        self._clock = clock
        self._origin = clock()

    def score(self, predict: Callable[[np.ndarray, np.ndarray], np.ndarray]) -> None:
        """Add the relative L2 error of `predict(x, t)` to the curve."""
        paused = self._clock()
        error = float(np.linalg.norm(np.ravel(predict(self.x, self.t)) - self._u) / np.linalg.norm(self._u))
        self._diverged = not math.isfinite(error)
        if not self._diverged:
            self.curve.append((round(paused - self._origin, 3), error))
        self._origin += self._clock() - paused

    def outcome(self, cap: float) -> str | None:
        """Why a race to the target is over, or None while it is not."""
        if self._diverged:
            return "diverged"
        seconds, error = self.curve[-1]
        if error <= TARGET:
            return "target"
        if seconds > WRONG_BRANCH_SECONDS and min(error for _, error in self.curve) > WRONG_BRANCH_ERROR:
            return "wrong branch"
        return "cap" if seconds >= cap else None

    def report(self, peer: str, options: argparse.Namespace, settings: dict, outcome: str) -> None:
        seconds, error = self.curve[-1]
        result = {
            "peer": peer,
            "version": version(peer),
            "problem": options.problem,
            "seed": options.seed,
            "settings": {"width": options.width, "depth": options.depth, **settings},
            "outcome": outcome,
            "final_error": error,
            "final_seconds": seconds,
            "curve": thin(self.curve),
        }
        print(json.dumps(result), flush=True)
