"""pinnsmith studies"""

import json
from typing import Any

from pinnsmith.commands import shared
from study.options import Storage


def studies(storage: Storage = None, as_json: shared.Json = False) -> None:
    """List the studies in a store.

    Example: pinnsmith studies --storage postgresql://me@localhost/pinnsmith
    """
    from dashboards.table import Table
    from study.store.listing import list_studies
    from study.store.location import shown
    from study.store.storage import open_storage

    database = open_storage(storage)
    rows = list_studies(database)
    if as_json:
        print(json.dumps(rows, indent=2))
        return
    columns = list(rows[0]) if rows else []
    cells = [[_cell(value) for value in row.values()] for row in rows]
    print(Table(f"Studies in {shown(database.engine.url)}", columns, cells, [] if rows else ["None yet."]).text())


def _cell(value: Any) -> str:
    return "-" if value is None else f"{value:.3g}" if isinstance(value, float) else str(value)
