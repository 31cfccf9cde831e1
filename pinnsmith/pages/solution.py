"""report.html: how right a solution is, and what it looks like."""

from pathlib import Path

from dashboards.figures.training import Curve, training
from dashboards.page import Banner, Block, Listing, Page
from dashboards.picture import Picture
from dashboards.table import Table
from pinnsmith.pages import results
from pinnsmith.pages.curves import output_curves
from pinnsmith.pages.extremes import extremes
from pinnsmith.pages.fields import FieldViews
from pinnsmith.pages.modes import modes_picture
from solvers.io.atomic import write_directory
from solvers.layout import PAGE
from solvers.solution import Solution


def write_solution(solution: Solution, directory: str | Path, overwrite: bool = False) -> None:
    write_directory(directory, {PAGE: solution_page(solution).encode()} | solution.files(), overwrite)


def solution_page(solution: Solution) -> str:
    problem, views = solution.model.problem, views_of(solution)
    pictures = pictures_of(solution, views)
    blocks: list[Block | None] = [
        *_answers(solution),
        pictures.pop("outputs", None),
        None if solution.model.modes else extremes(views.survey),
        *pictures.values(),
        _facts(solution),
        Listing("Problem", problem.source.text),
    ]
    return Page(problem.name, [block for block in blocks if block]).html()


def pictures_of(solution: Solution, views: FieldViews) -> dict[str, Picture]:
    curves, records = output_curves(solution.model.problem, solution.outputs), solution.history.records
    pictures = {
        "outputs": curves,
        "solution": main_picture(views),
        **views.details(),
        "training": training(Curve(records), columns=2) if len(records) > 1 else None,
    }
    return {name: picture for name, picture in pictures.items() if picture}


def main_picture(views: FieldViews) -> Picture:
    return modes_picture(views.model) if views.model.modes else views.solution()


def plain_page(solution: Solution, why: str) -> str:
    """Without pictures, so that it needs nothing of the model."""
    source = solution.model.problem.source
    return Page(source.name, [*_answers(solution), Listing("No pictures", why), Listing("Problem", source.text)]).html()


def notebook_view(solution: Solution) -> str:
    return Page(solution.model.problem.name, [*_answers(solution), main_picture(views_of(solution))]).fragment()


def views_of(solution: Solution) -> FieldViews:
    """With bands where measurements have a part in the answer, and it is near enough for them to mean something."""
    banded = solution.model.problem.data is not None and (solution.result["error_estimate"] or 1) < 0.5
    return FieldViews(solution.model, solution.estimate.band if banded else None, solution.result.get("misfit"))


def _answers(solution: Solution) -> list[Block]:
    result = solution.result
    notes = [*result.get("notes", ()), *results.remarks_of(solution.model.problem)]
    banner = Banner(result["trusted"], results.headline(result), result["reasons"], results.MEANING)
    return [banner, *results.tables_of(result), *([Table("Notes", (), [], notes)] if notes else [])]


def _facts(solution: Solution) -> Table:
    result, rows = solution.result, []
    if result["error"] is not None:
        rows.append((f"error against the reference ({result['reference']})", results.percent(result["error"])))
    rows += [
        ("training", f"{result['seconds']:.1f} s, {result['work']:.1f} units of work, {result['status']}"),
        ("model", results.size_of(solution.model)),
        ("seed and device", f"{result['seed']}, {result['device']}"),
    ]
    return Table("The run", (), rows)
