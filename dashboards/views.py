"""What the dashboard asks of pinnsmith. All of it is made on request, and none of it is stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from optuna.storages import BaseStorage
from optuna.trial import FrozenTrial

from dashboards.picture import Picture


@dataclass(frozen=True)
class StudyView:
    value_names: list[str]
    captions: Callable[[list[float]], list[str]]
    """A trial's values in words, such as "error = 0.0141"."""
    note: str
    """Markdown, shown below the user's own note."""
    facts: Sequence[Sequence[str]] = ()
    """Labels and values for the first screen."""
    winner: FrozenTrial | None = None
    """Where reruns have chosen one, which need not have the best value."""
    trial_records: tuple[str, ...] = ()
    """Attributes of trials that are not for reading."""


class Views(Protocol):
    """A study that does not exist raises KeyError."""

    cached: BaseStorage
    artifacts: Any
    study_records: tuple[str, ...]
    """Attributes of studies that are not for reading."""

    def study(self, study: int) -> StudyView: ...
    def importances(self, study: int) -> list[list[tuple[str, float]]]: ...
    def study_page(self, study: int) -> str: ...
    def trial_note(self, study: int, trial: int, artifacts: list[str]) -> str: ...
    def trial_picture(self, study: int, trial: int, name: str) -> Picture | None: ...
    def began(self, study: int) -> str: ...
    def is_stale(self, study: int) -> bool: ...
    def fault_of_name(self, name: str) -> str | None: ...
    def rename(self, study: int, name: str) -> None: ...
