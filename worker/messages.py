"""What passes between a pool, its scheduler and its caller."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from solvers.errors import InputError

MOST_WORKERS = 4096


@dataclass(frozen=True)
class Placement:
    """Where jobs run, and how many at once."""

    address: str | None = None
    """A cluster's head. Without one, a private Ray runs on this machine."""
    workers: int | None = None
    device: str = "auto"
    gpu_share: float | None = None
    mixed: bool = False
    """Whether the jobs may run on CPUs and GPUs side by side, each on whichever trains it sooner."""
    own_code: bool = False

    def __post_init__(self) -> None:
        if self.workers is not None and not 1 <= self.workers <= MOST_WORKERS:
            raise InputError(f"must be from 1 to {MOST_WORKERS}", key="--workers")
        if self.device not in ("auto", "cpu", "cuda"):
            hint = "Choose auto, cpu or cuda; CUDA_VISIBLE_DEVICES selects the cards."
            raise InputError(f"no device {self.device!r}", key="--device", hint=hint)
        if self.gpu_share is not None and not 0.01 <= self.gpu_share <= 1:
            raise InputError("must be from 0.01 to 1", key="--gpu-share")


@dataclass(frozen=True)
class Handshake:
    """A scheduler's first message."""

    placement: Placement
    own_ip: str | None
    grace: float
    preload: tuple[str, ...]
    """Modules that the jobs will need."""


@dataclass(frozen=True)
class SchedulerMessage:
    kind: Literal["note", "refused", "ready"]
    content: Any = None


@dataclass(frozen=True)
class Outcome:
    """A job's return value or, if it has none, why."""

    key: str
    value: Any = None
    failure: str | None = None
    error: Exception | None = None
    """The job's own exception, where it is one of those that end a search."""
    blameless: bool = False
    """The job was lost with Ray or the database, which says nothing about the job."""


@dataclass(frozen=True)
class Progress:
    stage: str
    done: int
    total: int
    detail: str = ""


Show = Callable[[Progress], None]
