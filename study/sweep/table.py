"""A sweep's results as rows, one for each case."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from study.sweep.grid import Case

Measured = tuple[float | None, float | None]
"""A value and its estimated error."""


@dataclass(frozen=True)
class Solved:
    case: Case
    result: dict[str, Any]
    """What its result.json holds."""
    directory: str | None

    @classmethod
    def failed(cls, case: Case, cause: str) -> "Solved":
        return cls(case, {"trusted": False, "error_estimate": None, "reasons": [f"It was not solved: {cause}"]}, None)

    @property
    def numbers(self) -> dict[str, Measured]:
        """The outputs that are no curves, and the inferred constants."""
        outputs, errors = self.result.get("outputs", {}), self.result.get("standard_errors", {})
        found = [(name, each["value"], each["error"]) for name, each in outputs.items() if "axes" not in each]
        found += [(name, value, errors.get(name)) for name, value in self.result.get("inferred", {}).items()]
        return dict(entry for name, value, error in found for entry in _by_mode(name, value, error))

    @property
    def curves(self) -> dict[str, dict[str, Any]]:
        """The outputs that vary with one axis."""
        return {name: each for name, each in self.result.get("outputs", {}).items() if len(each.get("axes", ())) == 1}

    @property
    def uncertain(self) -> list[str]:
        return [name for name, each in self.result.get("outputs", {}).items() if each.get("uncertain")]


def _by_mode(name: str, value: Any, error: Any) -> Iterator[tuple[str, Measured]]:
    if not isinstance(value, list):
        yield name, (value, error)
        return
    for mode, each in enumerate(value):
        yield f"{name}_{mode + 1}", (each, error[mode] if isinstance(error, list) else None)


def number_names(solved: Sequence[Solved]) -> list[str]:
    return list(dict.fromkeys(name for each in solved for name in each.numbers))


def rows_of(solved: Sequence[Solved], with_directories: bool = True) -> list[dict[str, Any]]:
    names, rows = number_names(solved), []
    for each in solved:
        row: dict[str, Any] = dict(each.case)
        numbers = each.numbers
        for name in names:
            row[name], row[f"{name}_error"] = numbers.get(name, (None, None))
        facts = {key: each.result[key] for key in ("error_estimate", "trusted")}
        facts |= {"uncertain": ", ".join(each.uncertain), "reasons": " ".join(each.result["reasons"])}
        facts |= {"directory": each.directory} if with_directories else {}
        rows.append(row | {f"case_{key}" if key in row else key: value for key, value in facts.items()})
    return rows
