"""pinnsmith cluster"""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from study.errors import ServiceError
from study.options import Storage

cluster = typer.Typer(
    no_args_is_help=True,
    help="Set up machines that share searches.\n\nExample: pinnsmith cluster join 10.0.0.1:6379",
)


@cluster.command()
def secrets(directory: Path) -> None:
    """Generate Ray's token and a database password, unless they are there already.

    Example: pinnsmith cluster secrets ~/pinnsmith-secrets
    """
    from worker.node import write_secrets

    write_secrets(directory)
    print(f"token, password and pgpass are in {directory}.")


@cluster.command()
def schema(storage: Storage = None) -> None:
    """Create the tables in an empty database. `search` does so too.

    Example: pinnsmith cluster schema --storage postgresql://pinnsmith@db/pinnsmith
    """
    from study.store.location import shown
    from study.store.storage import open_storage

    print(f"The tables are in {shown(open_storage(storage, create=True).engine.url)}.")


@cluster.command()
def head(
    host: Annotated[str, typer.Option(help="This machine's address, as the other nodes reach it.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 6379,
    cpus: Annotated[int, typer.Option(min=0, help="Workers on the head itself.")] = 0,
) -> None:
    """Run a cluster's head until it is stopped. Needs RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH.

    Example: pinnsmith cluster head --host 10.0.0.1
    """
    from worker.node import run_head

    with _until_stopped():
        run_head(host, port, cpus)


@cluster.command()
def join(
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="The cluster's head.")],
    cpus: Annotated[int | None, typer.Option(min=0, help="Workers on this machine; by default one a core.")] = None,
    gpus: Annotated[int | None, typer.Option(min=0, help="GPUs to offer; by default all.")] = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait for the head, and join again if it is lost.")] = False,
) -> None:
    """Lend this machine to a cluster until it is stopped. Needs the head's token.

    Example: pinnsmith cluster join 10.0.0.1:6379 --cpus 8
    """
    from worker import node

    with _until_stopped():
        node.join(address, cpus, gpus, wait)


@contextmanager
def _until_stopped() -> Iterator[None]:
    """Being told to stop is how a node's work ends, so its status is 0."""
    from worker.environment import check_system

    check_system()
    signals = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signals.append(signal.SIGHUP)

    def stop(*_: object) -> None:
        for number in signals:  # a second signal must not cut the clean-up short
            signal.signal(number, signal.SIG_IGN)
        raise KeyboardInterrupt

    for number in signals:
        signal.signal(number, stop)
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped.", file=sys.stderr)
    except ServiceError as error:
        sys.exit(str(error))
