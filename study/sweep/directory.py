"""A sweep's directory. Each case is a solution of its own there, marked with all that it depends on."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from solvers.errors import InputError
from solvers.io.atomic import claimed, fill
from solvers.layout import RESULT
from study.digests import digest
from study.sweep.grid import Case, label

FORMAT = 1
SUMMARY = "sweep.json"
_LONGEST_NAME = 120


@dataclass(frozen=True)
class Directory:
    path: Path
    settings: str
    """A digest of the problem, the recipe and the limits."""
    overwrite: bool

    def place(self, case: Case) -> str:
        name = quote(",".join(f"{key}={value}" for key, value in sorted(case.items())), safe="=,+()")
        return f"cases/{name if len(name) <= _LONGEST_NAME else digest(name)[:16]}"

    def result(self, case: Case) -> dict[str, Any] | None:
        """None for a case that has yet to be solved."""
        try:
            result = json.loads((self.path / self.place(case) / RESULT).read_bytes())
        except (OSError, ValueError):
            return None
        if result.get("sweep") == self._mark(case):
            return result
        if not self.overwrite:
            cause = f"its case {label(case)} was solved with another problem, recipe, limit or seed"
            raise InputError(cause, self.path, hint="Choose another --out, or pass --overwrite to solve it again.")
        return None

    def keep(self, case: Case, files: Mapping[str, bytes]) -> dict[str, Any]:
        """The result goes in last, so a case that has one is whole."""
        result = json.loads(files[RESULT]) | {"sweep": self._mark(case)}
        ordered = {name: files[name] for name in files if name != RESULT} | {RESULT: _json(result)}
        fill(self.path, {f"{self.place(case)}/{name}": content for name, content in ordered.items()})
        return result

    def summarise(self, summary: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
        fill(self.path, {**files, SUMMARY: _json({"format": FORMAT, **summary})})

    def _mark(self, case: Case) -> dict[str, Any]:
        return {"format": FORMAT, "constants": case, "settings": self.settings}


@contextmanager
def sweep_directory(path: Path, settings: object, overwrite: bool) -> Iterator[Directory]:
    """An empty directory, or that of a sweep. No other run can use it meanwhile."""
    begun = (path / SUMMARY).is_file() or any(path.glob(f"cases/*/{RESULT}"))
    with claimed(path, overwrite or begun):
        yield Directory(path, digest(settings), overwrite)


def _json(content: Mapping[str, Any]) -> bytes:
    return json.dumps(content, indent=2).encode()
