"""The report command, which `python -m study.report` and `pinnsmith report` share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from study.options import Storage, Study


class Format(StrEnum):
    table = "table"
    json = "json"
    csv = "csv"
    markdown = "markdown"
    latex = "latex"


def report(
    study: Study = None,
    storage: Storage = None,
    format: Annotated[Format, typer.Option(case_sensitive=False, help="How to print it.")] = Format.table,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Also write one page, with figures.")] = None,
    figures: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Also write figures as PNG and PDF, and tables as LaTeX and CSV.")
    ] = None,
    objective: Annotated[int | None, typer.Option(help="Which one, from 0, in a study that has several.")] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace an earlier FILE or DIR.")] = False,
) -> None:
    """Say which knobs mattered in a study, and which trials were best. The study may be running.

    Example: pinnsmith report --html allen-cahn.html
    """
    from solvers.io.atomic import check_writable, write_directory, write_file
    from study.store.storage import find_study, open_storage

    if html:
        check_writable(html, overwrite, file=True)
    if figures:
        check_writable(figures, overwrite)
    database = open_storage(storage)
    found = find_study(database, study)

    from study.report.formats import render
    from study.report.summary import summarise

    summary = summarise(found, objective)
    if html or figures:
        from study.report.page import study_page

        page = study_page(summary, database)
        if figures:
            write_directory(figures, page.files(), overwrite)
        if html:
            write_file(html, page.html().encode(), overwrite)
    # Last, so that a reader who stops early, such as `head`, costs no file.
    print(render(summary, format))
    if format == Format.csv and summary.analysis.obstacle:
        typer.echo(summary.analysis.obstacle, err=True)
