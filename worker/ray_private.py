"""All that pinnsmith uses of Ray's private API. tests/worker/test_ray_private.py fails when a release changes it."""

from pathlib import Path
from typing import Any
from unittest.mock import patch

import ray
from ray._common.utils import get_system_memory
from ray._private import ray_constants, services
from ray._private.node import Node
from ray._private.utils import get_num_cpus
from ray._raylet import GcsClient  # type: ignore[attr-defined]

# Ray has no switch for these processes, which serve nothing here and take seconds to start.
# The first is also the one that reports usage.
UNWANTED = ("start_api_server", "start_log_monitor")
UNWANTED_ALONE = (*UNWANTED, "start_monitor")


def cores() -> int:
    """Within a container's limit, as is `memory`."""
    return int(get_num_cpus())


def memory() -> int:
    return int(get_system_memory())


def start_alone(folder: Path, **options: Any) -> None:
    """A Ray for this process only."""
    _leave_out(UNWANTED_ALONE)
    ray.init("local", log_to_driver=False, _temp_dir=str(folder), **options)

    from ray.tune.execution import class_cache

    # These workers have our environment already. Given one of its own, an actor would not take a process that is ready.
    _replace(class_cache, "DEFAULT_ENV_VARS", {})
    _replace(class_cache, "ENV_VARS_TO_PROPAGATE", set())


def attach(address: str, ip: str) -> None:
    """Become a driver of a cluster, beside the node that has this IP address."""
    ray.init(address, log_to_driver=False, _node_ip_address=ip)


def nodes_running_here(address: str) -> list[str]:
    """The IP addresses of the cluster's live nodes whose processes this one can see."""
    nodes, here = GcsClient(address).get_all_node_info(timeout=10), services.find_node_ids()
    return [node.node_manager_address for key, node in nodes.items() if key.hex() in here and node.state == node.ALIVE]


def start_node(ip: str, options: list[str]) -> None:
    """`ray start`, on exactly this address."""
    from ray.scripts.scripts import start

    _leave_out(UNWANTED)
    # As it comes, Ray either refuses a second node on loopback, or swaps 127.0.0.1 for the public address.
    _replace(ray_constants, "ENABLE_RAY_CLUSTER", True)
    _replace(services, "get_node_ip_address", lambda address=None: ip)
    start([f"--node-ip-address={ip}", *options])


def _leave_out(starters: tuple[str, ...]) -> None:
    for name in starters:
        _replace(Node, name, lambda *_, **__: None)


def _replace(owner: object, name: str, value: object) -> None:
    """Raises where Ray has renamed it, where an assignment would silently do nothing."""
    patch.object(owner, name, value).start()
