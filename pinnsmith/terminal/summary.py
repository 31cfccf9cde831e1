"""A solution in a few lines."""

from dashboards.table import printable
from pinnsmith.pages import results
from solvers.layout import PAGE
from solvers.solution import Solution


def summary(solution: Solution) -> str:
    result = solution.result
    lines = [results.headline(result), *(f"- {reason}" for reason in result["reasons"])]
    lines += [f"Note: {note}" for note in result.get("notes", ())]
    if result["error"] is not None:
        lines.append(f"Against the reference ({result['reference']}) the error is {results.percent(result['error'])}.")
    for name, value, error in results.constants(result).rows:
        lines.append(f"{name} is not identified." if error == "not identified" else f"{name} = {value} ± {error}")
    for name, value, error, remarks in results.outputs(result).rows:
        lines.append(f"{name} = {value} ± {error}" + f" ({remarks})" * bool(remarks))
    tables = [table.text() for table in (results.correlations(result, 0.9), results.misfits(result)) if table.rows]
    page = f" See {solution.directory / PAGE}." if solution.directory else ""
    run = f"Trained for {result['seconds']:.1f} s ({result['status']}): {results.size_of(solution.model)}."
    return "\n".join([*map(printable, lines), *tables, run + page])
