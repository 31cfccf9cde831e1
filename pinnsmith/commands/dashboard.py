"""pinnsmith dashboard"""

import contextlib
import signal
import sys
from functools import partial
from typing import Annotated

import typer

from solvers.errors import InputError
from study.options import Storage


def dashboard(
    storage: Storage = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8080,
    host: Annotated[str, typer.Option(help="The address to listen on. There is no login.")] = "127.0.0.1",
    writable: Annotated[bool, typer.Option("--writable", help="Allow notes, renaming and deleting.")] = False,
    allow_host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", envvar="PINNSMITH_ALLOW_HOST", help="Answer to this name too, e.g. a proxy's."),
    ] = None,
) -> None:
    """Show the stored studies in a browser, read-only. Each trial has its plots, and each study its importances.

    Example: pinnsmith dashboard --port 8080
    """
    from study.store.storage import open_storage

    database = open_storage(storage)

    from dashboards.server import Access, Dashboard, host_name, listen
    from pinnsmith.pages.dashboard import StudyViews
    from pinnsmith.terminal.advice import composed_dashboard

    names = tuple(host_name(name) for given in allow_host or () for name in given.replace(",", " ").split())
    if not all(names) or "*" in "".join(names):
        raise InputError("give each name in full, such as studies.example.org", key="--allow-host")
    app = Dashboard(partial(StudyViews, database), Access(host, names, writable))
    try:
        server = listen(app, host, port)
    except OSError as error:
        raise InputError(
            f"cannot listen: {error.strerror}", f"{host}:{port}", hint="Try another --port or --host."
        ) from None
    reachable = "127.0.0.1" if host in ("0.0.0.0", "") else host
    print(composed_dashboard() or f"http://{reachable}:{server.server_port}/", flush=True)
    print(f"The dashboard is {'writable' if writable else 'read-only'}. Ctrl-C stops it.", file=sys.stderr)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a container's first process has no default
    with server, contextlib.suppress(KeyboardInterrupt):
        server.serve_forever()
