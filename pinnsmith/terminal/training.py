"""Progress of one training on standard error: a live line on a terminal, plain lines elsewhere."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.markup import escape

from pinnsmith.pages.results import size_of
from pinnsmith.terminal.console import progress_console
from solvers.model.model import Model
from solvers.progress import Record
from solvers.training.trainer import Watch


@contextmanager
def training_display(quiet: bool) -> Iterator[Watch]:
    console = progress_console(quiet)
    interval, shown = 0.25 if console.is_terminal else 5.0, 0.0

    def watch(record: Record, current: Callable[[], Model]) -> None:
        nonlocal shown
        if record.seconds < shown + interval:
            return
        shown, model = record.seconds, current()
        line = f"{shown:.0f} s: {record.phase}, loss {record.loss:.1e}, {size_of(model)}"
        if model.coverage < 1:
            line += f", over {model.coverage:.0%} of the time range"
        if console.is_terminal:
            status.update(escape(line))
        else:
            console.out(line, highlight=False)

    with console.status("Setting up", refresh_per_second=4) as status:
        yield watch
