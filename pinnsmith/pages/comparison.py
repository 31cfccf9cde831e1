"""A comparison of recipes as a table, and as a page with its figures."""

from collections.abc import Callable
from typing import Any

from dashboards.table import Table


def comparison_table(comparison: dict[str, Any]) -> Table:
    recipes = comparison["recipes"]
    rows = [
        [
            each["name"],
            *(_number(each[key]) for key in ("median", "low", "high", "seconds", "time_ratio")),
            str(each["failed"]),
        ]
        for each in recipes
    ]
    seeds = len({run["seed"] for run in comparison["runs"]})
    note = (
        f"{comparison['problem']}: {seeds} seeds a recipe, each with {comparison['budget']:g} units of work. "
        f"Time ratios are to {recipes[0]['name']}."
    )
    columns = ["recipe", f"median {_score(comparison)}", "best", "worst", "seconds", "time ratio", "failed"]
    return Table("Comparison", columns, rows, [note])


def comparison_files(comparison: dict[str, Any]) -> dict[str, bytes]:
    from dashboards.figures.seeds import seeds
    from dashboards.figures.spreads import spreads
    from dashboards.figures.training import WORK_LABEL, Curve, training
    from dashboards.page import Page
    from dashboards.picture import Picture
    from pinnsmith.pages.fields import field_pictures
    from solvers.model.model import Model

    score, runs = _score(comparison), comparison["runs"]
    recipes = {each["name"]: [run for run in runs if run["recipe"] == each["name"]] for each in comparison["recipes"]}

    def by_recipe(part: Callable[[dict[str, Any]], Any]) -> dict[str, list[Any]]:
        return {name: [part(run) for run in its_runs] for name, its_runs in recipes.items()}

    blocks: list[Table | Picture] = [
        comparison_table(comparison),
        seeds(by_recipe(lambda run: run["error"]), score),
        spreads(f"{score.capitalize()} against work", WORK_LABEL, score, by_recipe(lambda run: run["curve"])),
    ]
    if any(run.get("error_in_time") for run in runs):
        blocks.append(spreads("Error against time", "t", "error", by_recipe(lambda run: run["error_in_time"])))
    for number, (name, its_runs) in enumerate(recipes.items(), 1):
        run = sorted(its_runs, key=lambda run: run["error"])[len(its_runs) // 2]
        title = f"Recipe {number}, {name[-40:]}, median seed"
        if run["history"] and run["history"].records:
            blocks.append(training(Curve(run["history"].records, run["curve"], score), f"{title}: training"))
        if run["model"]:
            solution = field_pictures(Model.from_bytes(run["model"], code=run.get("code")))["solution"]
            blocks.append(Picture(f"{title}: solution", solution.caption, solution.draw))
    return Page(f"Recipes on {comparison['problem']}", blocks).files()


def _score(comparison: dict[str, Any]) -> str:
    return "residual score" if comparison["scoring"] == "residual" else "error"


def _number(value: float | None) -> str:
    return "none" if value is None else f"{value:.3g}"
