"""Trains recipes by seeds at equal work, on the Ray workers."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from solvers.errors import InputError
from solvers.recipe import Recipe, load_recipe
from study.objective import Objective, Result, train_whole
from study.store.records import WORST_ERROR
from worker.messages import Progress, Show
from worker.pool import Pool
from worker.retries import run_batch

FORMAT = 1


def named_recipes(given: str | Path | Sequence[str | Path] | Mapping[str, Any]) -> dict[str, Recipe]:
    """A file is known by its stem, unless that is another recipe's name too."""
    if isinstance(given, Mapping) and given:
        return {str(label): load_recipe(recipe) for label, recipe in given.items()}
    listed = given.split(",") if isinstance(given, str) else [given] if isinstance(given, Path) else given
    if not isinstance(listed, Iterable) or not all(isinstance(name, str | Path) for name in listed):
        raise InputError("give names or files, or a dictionary from labels to recipes", key="--recipes")
    names = [str(name).strip() for name in listed if str(name).strip()]
    if not names or len(set(names)) < len(names):
        raise InputError("name one or more recipes, each once", key="--recipes", hint="For example: adam,hybrid,auto.")
    stems = [Path(name).stem for name in names]
    return {
        stem if stems.count(stem) == 1 else name: load_recipe(name) for name, stem in zip(names, stems, strict=True)
    }


def compare_recipes(
    pool: Pool, objective: Objective, recipes: dict[str, Recipe], seeds: int, show: Show
) -> dict[str, Any]:
    """A row for each recipe, and one for each run. The seeds are those of `solve --seed`, from 0."""
    # Seed by seed, so that a machine that slows down slows all recipes alike.
    pairs = [(name, seed) for seed in range(seeds) for name in recipes]
    pool.start(objective)
    show(Progress("runs", 0, len(pairs)))
    results = {}
    for index, outcome in run_batch(pool, [partial(train_whole, recipes[name], seed) for name, seed in pairs]):
        results[pairs[index]] = outcome.value or Result(WORST_ERROR, f"failed: {outcome.failure}")
        show(Progress("runs", len(results), len(pairs)))
    rows = [_row(name, [results[name, seed] for seed in range(seeds)]) for name in recipes]
    for row in rows:
        row["time_ratio"] = row["seconds"] / rows[0]["seconds"] if row["seconds"] and rows[0]["seconds"] else None
    runs = [{"recipe": name, "seed": seed} | vars(results[name, seed]) for name in recipes for seed in range(seeds)]
    return {"format": FORMAT, "recipes": rows, "runs": runs}


def _row(name: str, results: list[Result]) -> dict[str, Any]:
    """A run that diverged or failed counts with the worst error, and not at all for the time."""
    errors = [result.error for result in results]
    times = [result.seconds for result in results if not result.status.startswith(("diverged", "failed"))]
    spread = {"median": median(errors), "low": min(errors), "high": max(errors)}
    return {"name": name, **spread, "seconds": median(times) if times else None, "failed": len(results) - len(times)}
