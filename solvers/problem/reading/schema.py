"""The keys of a problem file and their types."""

import re
from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
)

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.problem.algebra.laws import Between
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.entries import MAX_ENTRIES, Formula, Range, Table
from solvers.problem.geometry.shapes import SHAPE_KEYS, entry_of
from solvers.problem.geometry.shapes.protocol import Entry

FORMAT = 1
MAX_AXES = 14
MAX_MODES = 50


def _as_name(text: str) -> str:
    name = plain(text).strip()
    if not name.isidentifier() or name in ("at", "on", "and", "or", "not") or len(name) > 64:
        raise ValueError(f"{text[:64]!r} cannot be a name; use up to 64 letters, digits and underscores")
    return name


def _as_unknown(text: str) -> str:
    """A name, or one with its axes such as a(x,y)."""
    if found := re.fullmatch(r"([^()]+)\(([^()]*)\)\s*", text):
        return f"{_as_name(found[1])}({','.join(map(_as_name, filter(str.strip, found[2].split(','))))})"
    return _as_name(text)


def _as_vector(value: Any) -> Any:
    """A TOML list, as in U = ["u", "v"], is the vector of its entries."""
    return f"[{', '.join(str(_as_vector(entry)) for entry in value)}]" if isinstance(value, list) else value


def _distinct(table: Any) -> Any:
    if isinstance(table, dict) and len({plain(key).strip() for key in table}) < len(table):
        raise ValueError("a name is declared twice, in two spellings")
    return table


Name = Annotated[str, AfterValidator(_as_name)]
_LISTED = BeforeValidator(lambda value: [value] if isinstance(value, str | dict) else value)
_FILED = BeforeValidator(lambda value: {"file": value} if isinstance(value, str) else value)
_GUESSED = BeforeValidator(lambda value: value if isinstance(value, dict) else {"guess": value})
_DISTINCT = BeforeValidator(_distinct)
_FEW = Field(max_length=MAX_ENTRIES)


class InferEntry(Table):
    guess: Formula | None = None
    positive: bool = False
    eigenvalue: bool = False
    modes: Annotated[int, Field(ge=1, le=MAX_MODES)] | None = None


class SheetFile(Table):
    file: str
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None

    @property
    def key(self) -> str:
        """Its name among a source's files."""
        return self.file if self.sheet is None else f"{self.file}#{self.sheet}"


class DataFile(SheetFile):
    columns: dict[str, str] = {}
    at: dict[Name, Formula] = {}
    sigma: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    start: Annotated[str, BeforeValidator(str)] | None = None


class TableFile(SheetFile):
    between: Between = "linear"


_DataFiles = Annotated[list[Annotated[DataFile, _FILED]], _FEW, _LISTED]
_Names = Annotated[list[Name], _LISTED]


class ProblemFile(Table):
    format: int = FORMAT
    unknowns: Annotated[list[Annotated[str, AfterValidator(_as_unknown)]], Field(min_length=1, max_length=64), _LISTED]
    equations: Annotated[list[str], Field(min_length=1, max_length=64), _LISTED]
    conditions: Annotated[list[str], _FEW, _LISTED] = []
    periodic: _Names = []
    complex: _Names = []
    space: _Names | None = None
    logarithmic: _Names | None = None
    overlaps: Literal["narrower", "both"] = "narrower"
    region: str | None = None
    data: _DataFiles = []
    reference: _DataFiles = []
    domain: Annotated[dict[Name, Range], Field(min_length=1, max_length=MAX_AXES), _DISTINCT]
    constants: Annotated[dict[Name, Formula], _FEW, _DISTINCT] = {}
    define: Annotated[dict[Name, Annotated[Formula, BeforeValidator(_as_vector)]], _FEW, _DISTINCT] = {}
    tables: Annotated[dict[Name, Annotated[TableFile, _FILED]], Field(max_length=100), _DISTINCT] = {}
    shapes: Annotated[dict[Name, Annotated[Entry, BeforeValidator(entry_of)]], Field(max_length=100), _DISTINCT] = {}
    infer: Annotated[dict[Name, Annotated[InferEntry, _GUESSED]], Field(max_length=64), _DISTINCT] = {}
    guess: Annotated[dict[Name, Formula], _DISTINCT] = {}
    exact: Annotated[dict[Name, Formula], _DISTINCT] = {}
    outputs: Annotated[dict[Name, Formula], Field(max_length=100), _DISTINCT] = {}
    units: Annotated[dict[Name, str], _FEW, _DISTINCT] = {}

    @property
    def fields(self) -> list[str]:
        """The names of the unknowns, without their axes."""
        return [unknown.partition("(")[0] for unknown in self.unknowns]

    @property
    def sheets(self) -> list[SheetFile]:
        return [*self.data, *self.reference, *self.tables.values()]


def validate(fields: Mapping[str, Any]) -> ProblemFile:
    if isinstance(fields.get("format"), int) and fields["format"] > FORMAT:
        raise InputError(f"this release reads format {FORMAT}", key="format", hint="Upgrade pinnsmith.")
    _refuse_misplaced(fields)
    try:
        return ProblemFile.model_validate(fields)
    except ValidationError as error:
        first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in first["loc"] if isinstance(part, str) and part != "[key]")
    if first["type"] == "extra_forbidden":
        tables: dict[str, Any] = {
            "shapes": SHAPE_KEYS,
            "infer": InferEntry.model_fields,
            "tables": TableFile.model_fields,
        }
        tables |= dict.fromkeys(("data", "reference"), DataFile.model_fields)
        keys = tables.get(str(first["loc"][0]), ProblemFile.model_fields)
        hint = did_you_mean(str(first["loc"][-1]), keys)
        raise InputError("no such key", key=key, hint=hint or f"The keys are {', '.join(keys)}.")
    if first["type"] == "missing":
        raise InputError("it is missing", key=key, hint="`pinnsmith init` writes a file with every key explained.")
    raise InputError(first["msg"].removeprefix("Value error, "), key=key)


def _refuse_misplaced(fields: Mapping[str, Any]) -> None:
    """TOML puts a key that is typed below a [table] into that table."""
    for name, table in fields.items():
        for key, value in table.items() if isinstance(table, dict) else ():
            plain_key = key in ("unknowns", "equations", "conditions", "periodic", "region", "data", "reference")
            listed = key in ("complex", "space", "logarithmic") and isinstance(value, list)
            if (plain_key and isinstance(value, str | list)) or (listed and name.strip().lower() != "domain"):
                raise InputError(f"{key} stands inside [{name}]", hint="Move it above the first [table].")
