"""A problem given in Python, written out as the text and the files that it would have on disk."""

import datetime
import os
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import tomli_w

from solvers.errors import InputError

_DEEPEST = 8


def as_text(fields: Mapping[Any, Any]) -> tuple[str, dict[str, str]]:
    """The problem file, and a CSV text for each DataFrame."""
    files: dict[str, str] = {}

    def filed(value: Any, name: str) -> Any:
        if isinstance(value, list | tuple) and not name.startswith("table"):
            return [filed(entry, f"{name}-{index}") for index, entry in enumerate(value, 1)]
        if isinstance(value, Mapping) and "file" in value:
            entry = filed(value["file"], name)
            return dict(value) | (entry if isinstance(entry, dict) else {})
        if not isinstance(value, Mapping) and not hasattr(value, "to_csv"):
            return value
        files[f"{name}.csv"] = _csv(value, name)
        return {"file": f"{name}.csv", "decimal": "."}

    fields = dict(fields)
    for key, value in fields.items():
        if (name := str(key).strip().lower()) in ("data", "reference"):
            fields[key] = filed(value, name)
        elif name == "tables" and isinstance(value, Mapping):
            fields[key] = {table: filed(entry, f"table-{table}") for table, entry in value.items()}
    return tomli_w.dumps(_plain(fields, [])), files


def _csv(table: Any, name: str) -> str:
    """From a DataFrame, a Series or a dictionary of columns. A named index is a column too."""
    import pandas as pd

    try:
        frame = pd.DataFrame(table)
    except (ValueError, TypeError) as error:
        raise InputError(f"it is not a table of columns: {error}", key=name) from None
    index_counts = any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index)
    frame = frame.rename_axis("t") if isinstance(frame.index, pd.DatetimeIndex) and not frame.index.name else frame
    titled = not name.startswith("table") or not isinstance(frame.columns, pd.RangeIndex)
    return str(frame.to_csv(index=index_counts or frame.shape[1] == 1, header=titled, lineterminator="\n"))


def _plain(value: Any, path: list[str]) -> Any:
    """In the types that TOML has."""
    if len(path) > _DEEPEST:
        raise InputError("it is nested too deeply", key=path[0])
    if isinstance(value, Mapping):
        for key in (key for key in value if not isinstance(key, str)):
            raise InputError(f"the key {key!r} is not text", key=".".join(path))
        return {key: _plain(entry, [*path, key]) for key, entry in value.items() if entry is not None}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist(), [*path, ""])
    if isinstance(value, list | tuple):
        return [_plain(entry, [*path, ""]) for entry in value]
    if isinstance(value, str | bool):
        return value
    if isinstance(value, os.PathLike | datetime.date | datetime.time):
        return str(value)
    if isinstance(value, Real):
        return int(value) if isinstance(value, Integral) else float(value)
    if isinstance(value, complex):
        return f"{value.real!r} + {value.imag!r}*i"
    hint = 'Write expressions as text, like "sin(pi*x)".' if callable(value) else None
    raise InputError(f"a {type(value).__name__} cannot stand here", key=".".join(filter(None, path)), hint=hint)
