"""`ray start`, for a node whose address is given: python -m worker.ray_start IP [OPTIONS]"""

import atexit
import shutil
import sys

from ray._private import ray_constants, services
from ray._private.node import Node

from worker.environment import OBJECT_STORE, given_home, ray_folder


def leave_out(*processes: str) -> None:
    """Ray has no switch for some of its processes, which serve nothing here and take seconds to start."""
    for process in ("api_server", "log_monitor", *processes):  # the first is also the one that reports usage
        setattr(Node, f"start_{process}", lambda *_, **__: None)


def main(ip: str, *options: str) -> None:
    from ray.scripts.scripts import start

    leave_out()
    # As it comes, Ray either refuses a second node on loopback, or swaps 127.0.0.1 for the public address.
    ray_constants.ENABLE_RAY_CLUSTER = True
    services.get_node_ip_address = lambda address=None: ip
    atexit.register(shutil.rmtree, given_home(), ignore_errors=True)
    place = [f"--node-ip-address={ip}", f"--temp-dir={ray_folder()}", f"--object-store-memory={OBJECT_STORE}"]
    # Free ports, so that several nodes can share a machine.
    ports = ["--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"]
    start(["--block", "--disable-usage-stats", *place, *ports, *options])


if __name__ == "__main__":
    main(*sys.argv[1:])
