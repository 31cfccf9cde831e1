"""Starts a private Ray or joins a cluster, and decides what each worker asks of it."""

import math
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil
import ray
from ray._common.utils import get_system_memory
from ray._private.services import find_node_ids
from ray._private.utils import get_num_cpus
from ray._raylet import GcsClient  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError, RayError

from solvers.errors import InputError
from worker.environment import OBJECT_STORE, is_here, node_command, ray_folder
from worker.messages import Handshake, Placement
from worker.ray_start import leave_out

GPU_SHARE = 0.25
WORKER_MEMORY = 2**30


@dataclass(frozen=True)
class Seats:
    """What one worker holds, and how many there may be: without a limit, as many as the cluster takes."""

    resources: dict[str, float]
    device: str
    limit: int | None
    description: str


def connect(handshake: Handshake, note: Callable[[str], None]) -> Seats:
    placement, limit = handshake.placement, handshake.placement.workers
    if placement.address is None:
        limit = limit or _local_workers()
        _start_private(limit)
    else:
        _join(placement.address, str(handshake.own_ip))
        if not ray.cluster_resources().get("CPU"):
            note("The cluster has no workers yet. Waiting for one to join.")
        while not ray.cluster_resources().get("CPU"):
            time.sleep(0.5)
    gpus = ray.cluster_resources().get("GPU", 0)
    share = gpu_share(placement, gpus)
    resources = {"CPU": 1.0, "GPU": share}
    count = int(min(limit or math.inf, ray.cluster_resources()["CPU"], gpus * int(1 / share) if share else math.inf))
    each = f"{share:g} of a GPU" if share else "one CPU core"
    # Ray does not hide GPUs from a worker that holds none.
    device = placement.device if share else "cpu"
    return Seats(resources, device, limit, f"Ray is ready: {count} worker{'s' * (count != 1)}, with {each} each.")


def gpu_share(placement: Placement, gpus: float) -> float:
    """The part of a GPU for each worker. Ray would wait for ever for a GPU that it lacks."""
    if placement.device == "cpu":
        return 0.0
    if not gpus:
        if placement.device == "cuda" or placement.gpu_share is not None:
            where = "the cluster" if placement.address else "this machine"
            raise InputError(f"a GPU was asked for, and {where} has none", hint="Use --device cpu or auto.")
        return 0.0
    if placement.gpu_share is not None:
        return placement.gpu_share
    if placement.workers is None:
        return GPU_SHARE
    return math.floor(1e4 / math.ceil(placement.workers / gpus)) / 1e4


def _local_workers() -> int:
    process = psutil.Process()
    cores = min(get_num_cpus(), len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else math.inf)
    return max(1, int(min(cores, get_system_memory() // WORKER_MEMORY)))


def _start_private(workers: int) -> None:
    leave_out("monitor")
    ray.init(
        "local", num_cpus=workers, object_store_memory=OBJECT_STORE, log_to_driver=False, _temp_dir=str(ray_folder())
    )


def _join(address: str, own_ip: str) -> None:
    """A driver needs a node beside it. Where there is none, it gets one that takes no work."""
    try:
        nodes = GcsClient(address).get_all_node_info(timeout=10)
    except AuthenticationError:
        hint = "Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH to the cluster's token."
        raise InputError("the cluster refused this client's token", address, hint=hint) from None
    except RayError:
        raise InputError("no Ray head answers here", address, hint="Give the head's HOST:PORT.") from None
    running_here = find_node_ids()
    alive = (node for key, node in nodes.items() if key.hex() in running_here and node.state == node.ALIVE)
    beside = next(filter(is_here, (node.node_manager_address for node in alive)), None)
    if beside is None:
        subprocess.Popen(node_command(sys.executable, own_ip, f"--address={address}", "--num-cpus=0", "--num-gpus=0"))
    ray.init(address, log_to_driver=False, _node_ip_address=beside or own_ip)


def this_machine() -> dict[str, float]:
    """The resource that keeps workers beside a SQLite file, also when other machines join later."""
    ips = [node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if not all(map(is_here, ips)):
        hint = "Give --storage a PostgreSQL URL that every node can reach."
        raise InputError("workers on other machines cannot share a SQLite file", hint=hint)
    return {f"node:{ips[0]}": 0.001}
