"""What a search tells its user to do next: shell commands, or under Docker Compose, its commands and variables."""

import os
import re
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from solvers.errors import InputError
from study.errors import ServiceError

_OPTIONS_WITH_VARIABLES = re.compile(r"--(trials|budget|space|study)\b")


def composed_dashboard() -> str | None:
    """The dashboard's published address. Only docker-compose.yml sets this."""
    return os.environ.get("PINNSMITH_COMPOSE_DASHBOARD")


def next_steps(study: str, storage: str | None, has_model: bool) -> str:
    from study.store.location import has_secret, resolve_url, shown

    url = resolve_url(storage)
    where = ["--storage", shown(url)] if storage else []
    best = shlex.join(["pinnsmith", "best", "--out", "best", "--study", study, *where])
    dashboard = shlex.join(["pinnsmith", "dashboard", *where])
    if address := composed_dashboard():
        best = f"docker compose exec dashboard {best} --overwrite && docker compose cp dashboard:/home/pinnsmith/best ."
        dashboard = address
    lines = [f"The winning model: {best}"] * has_model + [f"The dashboard:     {dashboard}"]
    if storage and has_secret(url):
        lines.append("Add the database's password to these, or set PGPASSWORD.")
    return "\n".join(lines)


@contextmanager
def for_compose(head: str | None) -> Iterator[None]:
    """Under Compose a search waits for its head, and its messages name what can be set there."""
    if not composed_dashboard():
        yield
        return
    from worker.environment import await_head

    try:
        if head:
            await_head(head)
        yield
    except KeyboardInterrupt:
        print("Stopped. Finished trials are kept, and `docker compose up` resumes the study.", file=sys.stderr)
        # The usual status after SIGTERM. With 0, Docker would not resume the search after a reboot.
        raise SystemExit(128 + signal.SIGTERM) from None
    except ServiceError as error:
        raise ServiceError(_with_variables(str(error))) from None
    except InputError as error:
        message = _with_variables(str(error))
        if error.file and not os.access(str(error.file), os.R_OK) and "://" not in str(error.file):
            folder = os.environ.get("PINNSMITH_FOLDER")
            message += f" Files are read from PINNSMITH_FOLDER, which is {folder!r}, by user {os.getuid()}."
            if not os.path.isabs(folder or ""):
                message += " It is relative to docker-compose.yml."
        raise InputError(message) from None


def _with_variables(message: str) -> str:
    return _OPTIONS_WITH_VARIABLES.sub(lambda option: f"PINNSMITH_{option[1].upper()}", message)
