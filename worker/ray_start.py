"""`ray start`, for a node whose address is given: python -m worker.ray_start IP [OPTIONS]"""

import os
import shutil
import sys
import threading

from worker.environment import OBJECT_STORE, end_session, given_home, ray_folder
from worker.ray_private import start_node


def main(ip: str, *options: str) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    place = [f"--temp-dir={ray_folder()}", f"--object-store-memory={OBJECT_STORE}"]
    # Free ports, so that several nodes can share a machine.
    ports = ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
    start_node(ip, ["--block", "--disable-usage-stats", *place, *ports, *options])


def _end_with_parent() -> None:
    """The parent holds the other end of our standard input, and never writes to it."""
    os.read(sys.stdin.fileno(), 1)
    end_session(os.getsid(0))
    shutil.rmtree(given_home(), ignore_errors=True)
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
