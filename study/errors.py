"""Failures that end a whole search, and not only a trial."""

from solvers.errors import InputError


class ServiceError(Exception):
    """The database, the cluster or the trials gave out. The message says why, so it needs no traceback."""


class DatabaseAway(ServiceError):
    """The database stayed out of reach for longer than it is waited for."""


class UnfitCode(InputError):
    """A worker has found that no trial could succeed with the user's code."""


def one_line(error: BaseException) -> str:
    """An exception with its notes, short enough for a message."""
    told = f"{type(error).__name__}: {error}".strip(": \n")[:500]
    return " ".join([told, *getattr(error, "__notes__", ())])
