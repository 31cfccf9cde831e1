"""How a program starts, and how it ends on bad input or a signal."""

import atexit
import gc
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from types import FrameType

from solvers.errors import InputError

_MANY_MODULES = 30
_PASSWORD = re.compile(r"://[^/]*:.*@|(^|[\s?&;])password\s*=")


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)


def run_program(app: Callable[..., object], name: str) -> None:
    # The libraries make a million lasting objects. Sweeping them, as they load and again at exit, takes a second.
    gc.set_threshold(100_000, 50)
    gc.callbacks.append(_sparing_imports())
    # Triton, which comes with torch for CUDA, reports as a leak whatever is not collected.
    atexit.register(lambda: gc.unfreeze() if "triton" in sys.modules else gc.freeze())
    with exit_on_bad_input():
        _refuse_stray_passwords(sys.argv[1:])
        app(prog_name=name)


def _sparing_imports() -> Callable[[str, object], None]:
    """Before a collection that follows many imports, set all objects aside as lasting."""
    loaded = len(sys.modules)

    def spare(phase: str, _: object) -> None:
        nonlocal loaded
        if phase == "start" and len(sys.modules) > loaded + _MANY_MODULES:
            gc.freeze()
        loaded = len(sys.modules)

    return spare


def _refuse_stray_passwords(words: list[str]) -> None:
    """The parser would repeat an argument that it does not expect."""
    for before, word in pairwise(["", *words]):
        if before != "--storage" and not word.startswith("--storage=") and _PASSWORD.search(word):
            raise InputError(
                "an argument holds a password", hint="Give the whole connection string to --storage, in quotes."
            )


@contextmanager
def signals_interrupt() -> Iterator[None]:
    """SIGTERM and a closed terminal raise KeyboardInterrupt, as Ctrl-C does. It carries the signal's name."""

    def interrupt(number: int, _: FrameType | None) -> None:
        raise KeyboardInterrupt(signal.Signals(number).name)

    with _handled(interrupt, lambda number: not callable(signal.getsignal(number))):
        yield


@contextmanager
def signals_held() -> Iterator[None]:
    """A signal takes effect only once the block has ended."""
    received: list[int] = []
    with _handled(lambda number, _: received.append(number), lambda _: True):
        yield
    if received:
        signal.raise_signal(received[0])


@contextmanager
def _handled(handler: Callable[[int, FrameType | None], None], wanted: Callable[[int], bool]) -> Iterator[None]:
    numbers = [signal.SIGINT, signal.SIGTERM]
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
        numbers.append(signal.SIGHUP)
    allowed = threading.current_thread() is threading.main_thread()
    previous = {number: signal.signal(number, handler) for number in numbers if allowed and wanted(number)}
    try:
        yield
    finally:
        for number, earlier in previous.items():
            signal.signal(number, earlier)
