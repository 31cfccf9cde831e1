"""The numbers of a result in words and tables, for the terminal and the page alike."""

import math
import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from dashboards.table import Table
from solvers.problem.problem import Problem

if TYPE_CHECKING:
    from solvers.model.model import Model

Result = dict[str, Any]
MEANING = "The error is, for the worst field, the RMS difference from the true field over its standard deviation."
_MOST_CORRELATED, _MOST_MODES = 8, 50


def headline(result: Result) -> str:
    estimate = result["error_estimate"]
    error = "the error cannot be estimated" if estimate is None else f"the estimated error is {percent(estimate)}"
    return f"{'Trusted' if result['trusted'] else 'NOT trusted'}: {error}."


def remarks_of(problem: Problem) -> list[str]:
    """The choices that were made in reading the problem and its data, but for columns that were simply taken."""
    notes = problem.data.notes if problem.data else ()
    return [*problem.remarks, *(note for note in notes if not re.search(r"column '(.+)' is \1$", note))]


def size_of(model: "Model") -> str:
    if cells := getattr(model.pieces[0], "cells", 0):
        return f"{model.parameters:,} parameters on {cells:,} cell{'s' * (cells > 1)}"
    return f"{model.parameters:,} parameters in " + (
        f"{model.windows} windows of time" if model.windows > 1 else "one network"
    )


def percent(share: float) -> str:
    """One too small to read as a percentage stays a plain share."""
    if 0 < share < 1e-5:
        return f"{share:.1e}"
    return f"{100 * share:.0f}%" if 0.1 <= share < 1e4 else f"{100 * share:.2g}%"


def number(value: float | None, digits: int = 6) -> str:
    return "unknown" if value is None or math.isnan(value) else f"{value:.{digits}g}"


def _digits(value: float | None, error: float | None) -> int:
    """Six, or up to ten where the error is small enough for them."""
    return int(np.clip(1 + np.log10(abs(value) / error), 6, 10)) if value and error else 6


def outputs(result: Result) -> Table:
    rows = []
    for name, output in _mode_by_mode(result.get("outputs", {})):
        remarks = ["too uncertain to use"] * bool(output.get("uncertain"))
        if "axes" in output:
            values, errors = (np.array(output[key], float) for key in ("value", "error"))
            shown = f"{number(np.fmin.reduce(values))} to {number(np.fmax.reduce(values))}", number(errors.max(), 2)
            remarks.append(f"varies with {', '.join(output['axes'])}")
        else:
            shown = number(output["value"], _digits(output["value"], output["error"])), number(output["error"], 2)
        if "at" in output:
            remarks.append("at " + ", ".join(f"{axis} = {value:.4g}" for axis, value in output["at"].items()))
        rows.append([name, *shown, "; ".join(remarks)])
    return Table("Outputs", ["output", "value", "±", ""], rows)


def _mode_by_mode(outputs: dict[str, Result]) -> Iterator[tuple[str, Result]]:
    for name, output in outputs.items():
        if list(output.get("axes", ())) != ["mode"] or len(output["value"]) > _MOST_MODES:
            yield name, output
            continue
        for mode, value, error in zip(output["axes"]["mode"], output["value"], output["error"], strict=True):
            yield f"{name}, mode {mode}", {"value": value, "error": error, "uncertain": output["uncertain"]}


def constants(result: Result) -> Table:
    rows = []
    for name, errors in result["standard_errors"].items():
        if isinstance(values := result["inferred"][name], list):
            errors = errors or [None] * len(values)
            named = [(f"{name}, mode {mode}", *pair) for mode, pair in enumerate(zip(values, errors, strict=True), 1)]
        else:
            named = [(name, values, errors)]
        rows += [
            [each, number(value, _digits(value, error)), number(error, 2) if error is not None else "not identified"]
            for each, value, error in named
        ]
    if any(isinstance(value, list) for value in result["inferred"].values()):
        return Table("Eigenvalues", ["eigenvalue", "value", "±"], rows)
    return Table("Inferred constants", ["constant", "value", "standard error"], rows)


def correlations(result: Result, least: float = 0) -> Table:
    covariance = result.get("covariance") or {}
    names = [name for name, row in covariance.items() if row[name]]
    pairs = [
        (covariance[one][other] / covariance[one][one] ** 0.5 / covariance[other][other] ** 0.5, f"{one} and {other}")
        for index, one in enumerate(names)
        for other in names[index + 1 :]
    ]
    strongest = sorted((pair for pair in pairs if abs(pair[0]) >= least), key=lambda pair: -abs(pair[0]))[
        :_MOST_CORRELATED
    ]
    note = "Near 1 or -1, the measurements fix only a combination of the two. result.json has the whole covariance."
    return Table("Correlations", ["constants", "correlation"], [[pair, f"{r:.3f}"] for r, pair in strongest], [note])


def misfits(result: Result) -> Table:
    misfit = result.get("misfit") or {}
    titles = {"rms": "RMS", "noise": "noise", "systematic": "systematic", "reduced_chi_square": "reduced χ²"}
    keys = [key for key in titles if any(field[key] is not None for field in misfit.values())]
    rows = [[name, str(field["count"]), *(number(field[key], 3) for key in keys)] for name, field in misfit.items()]
    notes = [
        f"Outliers in {name}: {'; '.join(field['outliers'])}." for name, field in misfit.items() if field["outliers"]
    ]
    return Table("Misfit of the measurements", ["field", "count", *(titles[key] for key in keys)], rows, notes)


def tables_of(result: Result) -> list[Table]:
    return [table for make in (outputs, constants, correlations, misfits) if (table := make(result)).rows]
