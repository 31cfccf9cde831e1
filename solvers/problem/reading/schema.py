"""The keys of a problem file and their types."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationError,
)

from solvers.errors import InputError
from solvers.io.spelling import plain
from solvers.problem.algebra.naming import did_you_mean
from solvers.problem.entries import MAX_ENTRIES, Formula, Range, Table
from solvers.problem.geometry.shapes import SHAPE_KEYS, entry_of
from solvers.problem.geometry.shapes.protocol import Entry

FORMAT = 1


def _as_name(text: str) -> str:
    name = plain(text).strip()
    if not name.isidentifier() or name in ("at", "on", "and", "or", "not") or len(name) > 64:
        raise ValueError(f"{text[:64]!r} cannot be a name; use up to 64 letters, digits and underscores")
    return name


def _distinct(table: Any) -> Any:
    if isinstance(table, dict) and len({plain(key).strip() for key in table}) < len(table):
        raise ValueError("a name is declared twice, in two spellings")
    return table


Name = Annotated[str, AfterValidator(_as_name)]
_LISTED = BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
_GUESSED = BeforeValidator(lambda value: value if isinstance(value, dict) else {"guess": value})
_DISTINCT = BeforeValidator(_distinct)
_FEW = Field(max_length=MAX_ENTRIES)


class InferEntry(Table):
    guess: Formula
    positive: bool = False


class ProblemFile(Table):
    format: int = FORMAT
    unknowns: Annotated[list[Name], Field(min_length=1, max_length=64), _LISTED]
    equations: Annotated[list[str], Field(min_length=1, max_length=64), _LISTED]
    conditions: Annotated[list[str], _FEW, _LISTED] = []
    periodic: Annotated[list[Name], _LISTED] = []
    region: str | None = None
    data: str | None = None
    reference: str | None = None
    domain: Annotated[dict[Name, Range], Field(min_length=1, max_length=8), _DISTINCT]
    constants: Annotated[dict[Name, Formula], _FEW, _DISTINCT] = {}
    define: Annotated[dict[Name, Formula], _FEW, _DISTINCT] = {}
    shapes: Annotated[dict[Name, Annotated[Entry, BeforeValidator(entry_of)]], Field(max_length=100), _DISTINCT] = {}
    infer: Annotated[dict[Name, Annotated[InferEntry, _GUESSED]], Field(max_length=64), _DISTINCT] = {}
    exact: Annotated[dict[Name, Formula], _DISTINCT] = {}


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
        tables = {"shapes": SHAPE_KEYS, "infer": InferEntry.model_fields}
        keys = tables.get(str(first["loc"][0]), ProblemFile.model_fields)
        hint = did_you_mean(str(first["loc"][-1]), keys)
        raise InputError("no such key", key=key, hint=hint or f"The keys are {', '.join(keys)}.")
    if first["type"] == "missing":
        raise InputError("it is missing", key=key, hint="`pinnsmith init` writes a file with every key explained.")
    raise InputError(first["msg"].removeprefix("Value error, "), key=key)


def _refuse_misplaced(fields: Mapping[str, Any]) -> None:
    """TOML puts a key that is typed below a [table] into that table."""
    for name, table in fields.items():
        for key in ("unknowns", "equations", "conditions", "periodic", "region", "data", "reference"):
            if isinstance(table, dict) and isinstance(table.get(key), str | list):
                raise InputError(f"{key} stands inside [{name}]", hint="Move it above the first [table].")
