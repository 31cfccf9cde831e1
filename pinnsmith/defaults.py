"""Defaults and limits of searches and comparisons, light enough for `--help`."""

from numbers import Integral, Real

from solvers.errors import InputError

SPACE = "full"
TRIALS = 50
BUDGET = 10.0
SEEDS = 5
GRACE = 20
_LIMITS = {
    "trials": (Integral, 1, 100_000),
    "budget": (Real, 0.01, 1_000_000),
    "seconds": (Real, 0.01, 10_000_000),
    "tol": (Real, 1e-16, 1),
    "seed": (Integral, 0, 2**32 - 1),
    "seeds": (Integral, 1, 1000),
    "grace": (Integral, 3, 3600),
}


def check_limits(**options: float) -> None:
    for name, value in options.items():
        kind, low, high = _LIMITS[name]
        if isinstance(value, bool) or not (isinstance(value, kind) and low <= value <= high):
            number = "a whole number" if kind is Integral else "a number"
            raise InputError(f"{value!r} is not {number} from {low:,} to {high:,}", key=f"--{name}")
