"""Where progress goes."""

import sys

from rich.console import Console


def progress_console(quiet: bool) -> Console:
    """Standard error. A notebook claims to be a terminal, so only a real one gets live output."""
    return Console(stderr=True, quiet=quiet, force_jupyter=False, force_terminal=sys.stderr.isatty())
