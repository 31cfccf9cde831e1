"""A summary as text in each of the report's formats."""

import json

from dashboards.table import Table
from study.report.summary import Summary
from study.report.tables import tables_of

_CSV_COLUMNS = ("name", "importance", "low", "high", "total", "total_low", "total_high", "forest")


def render(summary: Summary, format: str) -> str:
    if format == "json":
        return json.dumps(summary.as_json(), indent=2, allow_nan=False)
    if format == "csv":
        rows = summary.as_json()["importances"]
        cells = [["" if row[column] is None else str(row[column]) for column in _CSV_COLUMNS] for row in rows]
        return Table("Importances", _CSV_COLUMNS, cells).csv().rstrip("\n")
    write = {"table": Table.text, "markdown": Table.markdown, "latex": Table.latex}[format]
    return "\n\n".join(map(write, tables_of(summary)))
