"""Short runs that several tests look at."""

import tomllib
from functools import cache

import pinnsmith


@cache
def solved(problem, model="cells", budget=0.15):
    """A built-in problem, or the text of one."""
    stated = tomllib.loads(problem) if "=" in problem else problem
    return pinnsmith.solve(stated, recipe={"model": model}, budget=budget, tol=1e-4, device="cpu")
