"""A sheet of an Excel workbook, as CSV text with the sheet's own row numbers."""

import csv
import io
import warnings
import zipfile
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

from solvers.errors import InputError
from solvers.io.textfile import located, read_text

MAX_BYTES = 200_000_000


def table_text(path: Path, sheet: str | None = None) -> str:
    """The text of a table's file, which may be a workbook."""
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise InputError(f"{path.suffix} files are not read", path, hint="Save it as .xlsx or as CSV UTF-8.")
    if not is_workbook(path):
        return read_text(path, MAX_BYTES)
    import openpyxl

    with located(file=path), warnings.catch_warnings(action="ignore"):
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
                    raise InputError(f"unpacked, it is larger than {MAX_BYTES // 1_000_000} MB")
            with path.open("rb") as stream:
                return _as_csv(_rows(_chosen(openpyxl.load_workbook(stream, read_only=True, data_only=True), sheet)))
        except OSError as error:
            raise InputError(f"it cannot be read: {error.strerror or error}") from None
        except (zipfile.BadZipFile, KeyError, ValueError, SyntaxError, TypeError):
            raise InputError("it is not an Excel workbook, or it is damaged or has a password") from None


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() in (".xlsx", ".xlsm")


def _chosen(book: Any, name: str | None) -> Any:
    """The named sheet, or the only one that holds a table of numbers."""
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if name is not None:
        if name not in sheets:
            raise InputError(f"it has no sheet {name!r}", hint=f"Its sheets are {', '.join(sheets)}.")
        return sheets[name]
    filled = [title for title, sheet in sheets.items() if sum(map(_has_number, islice(_rows(sheet), 200))) > 1]
    if len(filled) > 1:
        hint = f'Choose one: {{ file = "...", sheet = "{filled[0]}" }}.'
        raise InputError(f"several sheets hold numbers: {', '.join(filled)}", hint=hint)
    return sheets[(filled or list(sheets))[0]]


def _has_number(row: tuple[Any, ...]) -> bool:
    return any(isinstance(cell, int | float) for cell in row)


def _rows(sheet: Any) -> Iterable[tuple[Any, ...]]:
    sheet.reset_dimensions()  # Some programs state them wrongly, which would cut the table short.
    return sheet.iter_rows(values_only=True)


def _as_csv(rows: Iterable[tuple[Any, ...]]) -> str:
    """Whole numbers get a point, so that none can be taken for the first half of one with a decimal comma."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [
            cell.replace("\n", " ") if isinstance(cell, str) else float(cell) if type(cell) is int else cell
            for cell in row
        ]
        for row in rows
    )
    return text.getvalue()
