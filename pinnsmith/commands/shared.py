"""What the commands around a study share: their options, and how a long one ends."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from study.errors import ServiceError

Budget = Annotated[float, typer.Option(help="Counted work for each training; one unit is about a second of one core.")]
Workers = Annotated[int | None, typer.Option(help="Trainings at once. By default, as many as there are cores.")]
Ray = Annotated[str | None, typer.Option(metavar="HOST:PORT", help="A Ray cluster's head, in place of a private Ray.")]
Device = Annotated[str, typer.Option(help="auto (GPUs where there are any), cpu or cuda.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Constants = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Override a constant. May be repeated.")
]
GpuShare = Annotated[float | None, typer.Option(help="The part of a GPU that one training holds.")]


@contextmanager
def guarded(resumable: bool, kept: str = "trials") -> Iterator[None]:
    """SIGTERM acts as Ctrl-C does. Both, and a service that gives out, end in one paragraph and status 1."""

    def interrupt(*_: object) -> None:
        # A second signal must not cut the clean-up short.
        for number in previous:
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    previous = {number: signal.signal(number, interrupt) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    except (KeyboardInterrupt, ServiceError) as error:
        resume = f" Finished {kept} are kept: run the same command again to resume." if resumable else ""
        print(f"{str(error).rstrip('.') or 'Stopped'}.{resume}", file=sys.stderr)
        raise SystemExit(1) from None
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
