"""report.html: how right a solution is, and what it looks like."""

from pathlib import Path
from typing import Any

from dashboards.figures.training import Curve, training
from dashboards.page import Banner, Block, Listing, Page
from dashboards.table import Table
from pinnsmith.pages.fields import field_pictures
from solvers.io.atomic import write_directory
from solvers.layout import PAGE
from solvers.solution import Solution


def write_solution(solution: Solution, directory: str | Path, overwrite: bool = False) -> None:
    write_directory(directory, {PAGE: solution_page(solution).encode()} | solution.files(), overwrite)


def plain_page(solution: Solution, why: str) -> str:
    """Without pictures, so that it needs nothing of the model."""
    result, source = solution.result, solution.model.problem.source
    return Page(source.name, [_banner(result), Listing("No pictures", why), Listing("Problem", source.text)]).html()


def solution_page(solution: Solution) -> str:
    result, source = solution.result, solution.model.problem.source
    pictures = field_pictures(solution.model)
    blocks: list[Block] = [
        _banner(result),
        *([_inferred(result)] if result["inferred"] else []),
        *(pictures[name] for name in ("solution", "error", "profiles", "residual") if name in pictures),
        *([training(Curve(solution.history.records))] if solution.history.records else []),
        _facts(result),
        Listing("Problem", source.text),
    ]
    return Page(source.name, blocks).html()


def _banner(result: dict[str, Any]) -> Banner:
    verdict = "Trusted" if result["trusted"] else "Not trusted"
    return Banner(result["trusted"], f"{verdict}: {_estimate(result['error_estimate'])}", result["reasons"])


def _estimate(estimate: float | None) -> str:
    return "the error cannot be estimated" if estimate is None else f"the error is estimated at {estimate:.2g}"


def _inferred(result: dict[str, Any]) -> Table:
    rows = []
    for name, value in result["inferred"].items():
        error = result["standard_errors"].get(name)
        rows.append([name, _number(value, 6), "the data do not identify it" if error is None else _number(error, 2)])
    return Table("Inferred constants", ["constant", "value", "standard error"], rows)


def _facts(result: dict[str, Any]) -> Table:
    rows = [("estimated error, without a reference", _number(result["error_estimate"], 2))]
    if result["reference"]:
        rows.append((f"error against the reference ({result['reference']})", _number(result["error"], 2)))
    rows += [
        ("training", f"{result['seconds']:.1f} s, {result['work']:.1f} units of work, {result['status']}"),
        (
            "network",
            f"{result['parameters']:,} parameters" + f" in {result['windows']} windows" * (result["windows"] > 1),
        ),
        ("seed and device", f"{result['seed']}, {result['device']}"),
    ]
    note = "An error is, for the worst field, the RMS of the difference over the standard deviation of the field."
    return Table("The run", (), rows, [note])


def _number(value: float | None, digits: int) -> str:
    return "unknown" if value is None else f"{value:.{digits}g}"
