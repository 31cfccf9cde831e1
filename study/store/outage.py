"""Waits for a database that is briefly away."""

import logging
from collections.abc import Callable
from functools import wraps

import tenacity
from optuna.exceptions import StorageInternalError
from sqlalchemy.engine import URL
from sqlalchemy.exc import DBAPIError, OperationalError, PendingRollbackError

from study.errors import DatabaseAway, ServiceError
from study.store.location import is_sqlite, shown
from study.store.storage import cause_of

_DISK_FULL = "53100"
_log = logging.getLogger("pinnsmith")


class Retry:
    """Repeats a call for up to `seconds`. The call must be safe to repeat, since a commit may go unconfirmed."""

    def __init__(self, url: URL, seconds: float) -> None:
        self.url, self.seconds = url, seconds

    def __call__[**P, T](self, function: Callable[P, T]) -> Callable[P, T]:
        @wraps(function)
        def attempt(*args: P.args, **kwargs: P.kwargs) -> T:
            try:
                return function(*args, **kwargs)
            except (DBAPIError, StorageInternalError) as error:
                raise self._explained(error.__cause__ if isinstance(error, StorageInternalError) else error) from None

        return tenacity.retry(
            retry=tenacity.retry_if_exception_type(DatabaseAway),
            stop=lambda state: (state.seconds_since_start or 0) >= self.seconds,
            wait=tenacity.wait_random(0.1, 0.6),
            before_sleep=self._tell,
            reraise=True,
        )(attempt)

    def _explained(self, error: BaseException | None) -> ServiceError:
        cause = cause_of(error or Exception())
        if is_sqlite(self.url):
            passing = "locked" in cause
        else:
            # The second is what remains after Optuna has tried again on a connection that was cut.
            dropped = isinstance(error, OperationalError | PendingRollbackError)
            dropped = dropped or getattr(error, "connection_invalidated", False)
            passing = dropped and getattr(getattr(error, "orig", None), "pgcode", None) != _DISK_FULL
        if passing:
            return DatabaseAway(f"The database {shown(self.url)} is out of reach: {cause}")
        return ServiceError(f"The database {shown(self.url)} failed: {cause}")

    def _tell(self, state: tenacity.RetryCallState) -> None:
        if state.attempt_number == 1:
            _log.warning("The database is out of reach. Waiting for up to %.0f s.", self.seconds)
