"""What the tables of a problem file are made of."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MAX_ENTRIES = 500


def _as_text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        raise ValueError("a number or an expression in quotes is needed")
    return str(value)


Formula = Annotated[str, BeforeValidator(_as_text)]
Range = Annotated[list[Formula], Field(min_length=2, max_length=2)]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _any_case(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            raise ValueError(f"a table with some of the keys {', '.join(cls.model_fields)} is needed")
        lowered = {key.strip().lower(): value for key, value in table.items()}
        if len(lowered) < len(table):
            raise ValueError("a key stands twice, in different letter case")
        return lowered
