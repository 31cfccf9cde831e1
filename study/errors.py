"""Failures that are not the input's fault."""


class ServiceError(Exception):
    """The database, the cluster or the trials gave out. The message says why, so it needs no traceback."""


class DatabaseAway(ServiceError):
    """The database stayed out of reach for longer than it is waited for."""
