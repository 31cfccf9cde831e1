"""Progress of a search or a comparison on standard error: a live bar on a terminal, plain lines elsewhere."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta

import optuna
import rich.progress
from rich.console import Console

from pinnsmith.terminal.console import progress_console
from worker.messages import Progress, Show

_LINE_SECONDS = 2


class _Display(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self.console = console
        columns = rich.progress.BarColumn(bar_width=20), rich.progress.TextColumn("{task.description}", markup=False)
        self.bar = rich.progress.Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=2)
        self.first = self.printed = Progress("", 0, 0)
        self.began = self.printed_at = time.monotonic()

    def emit(self, record: logging.LogRecord) -> None:
        self.console.out(record.getMessage(), highlight=False)

    def show(self, progress: Progress) -> None:
        now = time.monotonic()
        if progress.stage != self.first.stage:
            self.first, self.began, self.task = progress, now, self.bar.add_task("")
        line = f"{progress.done}/{progress.total} {progress.stage} finished"
        line += f", {progress.detail}" if progress.detail else ""
        if self.first.done < progress.done < progress.total:
            left = (now - self.began) * (progress.total - progress.done) / (progress.done - self.first.done)
            line += f", {timedelta(seconds=round(left))} left"
        due = progress is self.first or progress.done == progress.total or now > self.printed_at + _LINE_SECONDS
        if self.console.is_terminal:
            self.bar.update(self.task, completed=progress.done, total=progress.total, description=line)
        elif due and progress != self.printed:
            self.console.out(line, highlight=False)
            self.printed, self.printed_at = progress, now


@contextmanager
def progress_display(quiet: bool = False) -> Iterator[Show]:
    """Meanwhile the service's log goes to the same place, and Optuna keeps its news to itself."""
    display = _Display(progress_console(quiet))
    log = logging.getLogger("pinnsmith")
    with ExitStack() as undo:
        undo.callback(optuna.logging.set_verbosity, optuna.logging.get_verbosity())
        undo.callback(log.setLevel, log.level)
        undo.callback(log.removeHandler, display)
        optuna.logging.set_verbosity(logging.ERROR)
        log.setLevel(logging.INFO)
        log.addHandler(display)
        if display.console.is_terminal:
            undo.enter_context(display.bar)
        yield display.show
