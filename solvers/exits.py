"""How a program starts, and how it ends on bad input."""

import atexit
import gc
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from solvers.errors import InputError


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def run_program(app: Callable[..., object], name: str) -> None:
    # The libraries make a million lasting objects. Sweeping them, as they load and again at exit, takes a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    with exit_on_bad_input():
        app(prog_name=name)
