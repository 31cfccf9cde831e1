"""report.html: how right a solution is, and what it looks like."""

from pathlib import Path

import numpy as np

from dashboards.figures.fields import fields
from dashboards.figures.lines import Lines
from dashboards.figures.training import Curve, training
from dashboards.page import Banner, Block, Listing, Page
from dashboards.picture import Picture
from dashboards.table import Table
from pinnsmith.pages import results
from pinnsmith.pages.extremes import extremes
from pinnsmith.pages.fields import FieldViews
from pinnsmith.pages.known import MOST_SERIES
from pinnsmith.pages.slices import titled, words
from solvers.io.atomic import write_directory
from solvers.layout import PAGE
from solvers.problem.problem import Problem
from solvers.solution import Solution

_MOST_CURVES = 12


def write_solution(solution: Solution, directory: str | Path, overwrite: bool = False) -> None:
    write_directory(directory, {PAGE: solution_page(solution).encode()} | solution.files(), overwrite)


def solution_page(solution: Solution) -> str:
    problem, views = solution.model.problem, views_of(solution)
    pictures = pictures_of(solution, views)
    blocks: list[Block | None] = [
        *_answers(solution),
        pictures.pop("outputs", None),
        extremes(views.survey),
        *pictures.values(),
        _facts(solution),
        Listing("Problem", problem.source.text),
    ]
    return Page(problem.name, [block for block in blocks if block]).html()


def pictures_of(solution: Solution, views: FieldViews) -> dict[str, Picture]:
    curves, records = _output_curves(solution.model.problem, solution.result), solution.history.records
    pictures = {
        "outputs": curves,
        **views.pictures(),
        "training": training(Curve(records), columns=2) if len(records) > 1 else None,
    }
    return {name: picture for name, picture in pictures.items() if picture}


def plain_page(solution: Solution, why: str) -> str:
    """Without pictures, so that it needs nothing of the model."""
    source = solution.model.problem.source
    return Page(source.name, [*_answers(solution), Listing("No pictures", why), Listing("Problem", source.text)]).html()


def notebook_view(solution: Solution) -> str:
    return Page(solution.model.problem.name, [*_answers(solution), views_of(solution).solution()]).fragment()


def views_of(solution: Solution) -> FieldViews:
    """With bands where measurements have a part in the answer, and it is near enough for them to mean something."""
    banded = solution.model.problem.data is not None and (solution.result["error_estimate"] or 1) < 0.5
    return FieldViews(solution.model, solution.estimate.band if banded else None, solution.result.get("misfit"))


def _output_curves(problem: Problem, result: results.Result) -> Picture | None:
    """Each along its first axis, at a few values of any others."""
    parts, axes = [], {axis.name: index for index, axis in enumerate(problem.axes)}
    for name, output in result.get("outputs", {}).items():
        if "axes" not in output:
            continue
        first, *others = sorted(output["axes"], key=lambda axis: axis != "t")
        x, values, errors = (
            np.array(each, float) for each in (output["axes"][first], output["value"], output["error"])
        )
        rest = np.reshape([output["axes"][axis] for axis in others], (len(others), len(x))).T
        places = np.unique(rest, axis=0) if others else rest[:1]
        chosen = places[np.unique(np.linspace(0, len(places) - 1, MOST_SERIES).round().astype(int))]
        rows = {
            words(problem, dict(zip(map(axes.__getitem__, others), at, strict=True))): (rest == at).all(1)
            for at in chosen
        }
        lines, bands = ({key: each[row] for key, row in rows.items()} for each in (values, errors))
        log_x = problem.axes[axes[first]].logarithmic
        parts.append(Lines(titled(problem, first), name, np.unique(x), lines, {}, bands, log_x=log_x))
    caption = "A band shows the uncertainty. The command predict --outputs prints the numbers."
    return fields("Output curves", caption, parts[:_MOST_CURVES]) if parts else None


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
