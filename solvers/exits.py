"""How a program ends on bad input."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from solvers.errors import InputError


@contextmanager
def exit_on_bad_input() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
