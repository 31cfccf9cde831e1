"""What a run may spend, and what it tells of itself. Loads no torch."""

import json
from dataclasses import asdict, dataclass, field
from typing import Literal

from solvers.errors import InputError

HISTORY_FORMAT = 1
Status = Literal["converged", "out of budget", "stalled", "diverged", "stopped"]


@dataclass(frozen=True)
class Budget:
    """Training ends at the first limit that it meets."""

    work: float | None = None
    """Counted work; one unit is about a second of one core. With this alone, a seed reproduces a run."""
    seconds: float | None = None
    tol: float | None = None


@dataclass(frozen=True)
class Record:
    """One line of the history."""

    work: float
    seconds: float
    phase: str
    loss: float


@dataclass(frozen=True)
class Event:
    """Something that happened once: a phase began, the rescue fired, the network grew, a window was added."""

    work: float
    kind: str
    details: dict[str, float | str] = field(default_factory=dict)


@dataclass
class History:
    records: list[Record] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)

    def to_bytes(self) -> bytes:
        return json.dumps({"format": HISTORY_FORMAT, **asdict(self)}).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> "History":
        fields = json.loads(content)
        if fields["format"] > HISTORY_FORMAT:
            raise InputError(f"the history has format {fields['format']}, which is newer", hint="Upgrade pinnsmith.")
        return cls([Record(**each) for each in fields["records"]], [Event(**each) for each in fields["events"]])
