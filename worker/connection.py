"""Starts a private Ray or joins a cluster, and decides what each worker asks of it."""

import math
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import psutil
import ray
from ray._private.services import find_node_ids
from ray._private.utils import get_num_cpus
from ray._raylet import GcsClient
from ray.core.generated.gcs_pb2 import GcsNodeInfo
from ray.exceptions import AuthenticationError, RayError

from solvers.errors import InputError
from worker.environment import OBJECT_STORE, ray_start
from worker.messages import Opening, Placement

GPU_SHARE = 0.25
WORKER_MEMORY = 2**30


@dataclass(frozen=True)
class Seats:
    """What one worker holds, and how many there may be: without a limit, as many as the cluster takes."""

    resources: dict[str, float]
    device: str
    limit: int | None
    description: str


def connect(opening: Opening, note: Callable[[str], None]) -> Seats:
    placement, limit = opening.placement, opening.placement.workers
    if placement.address is None:
        limit = limit or _local_workers()
        ray.init(
            "local",
            num_cpus=limit,
            object_store_memory=OBJECT_STORE,
            include_dashboard=False,
            log_to_driver=False,
            _temp_dir=str(Path.home()),
        )
    else:
        _join(placement.address, str(opening.own_ip))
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
    return max(1, int(min(cores, ray._common.utils.get_system_memory() // WORKER_MEMORY)))


def _join(address: str, own_ip: str) -> None:
    """A driver needs a node beside it. Where there is none, it gets one that takes no work."""
    try:
        nodes = GcsClient(address).get_all_node_info(timeout=10)
    except AuthenticationError:
        hint = "Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH to the cluster's token."
        raise InputError("the cluster refused this client's token", address, hint=hint) from None
    except RayError:
        raise InputError("no Ray head answers here", address, hint="Give the head's HOST:PORT.") from None
    beside = find_node_ids()
    alive = [node for key, node in nodes.items() if key.hex() in beside and node.state == GcsNodeInfo.ALIVE]
    if not any(node.node_manager_address == own_ip for node in alive):
        subprocess.Popen(ray_start(Path.home(), own_ip, f"--address={address}", "--num-cpus=0", "--num-gpus=0"))
    ray.init(address, log_to_driver=False, _node_ip_address=own_ip)


def this_machine(own_ip: str) -> dict[str, float]:
    """Keeps workers beside a SQLite file, which no other machine can share."""
    nodes = [node for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if not nodes or any(node["NodeManagerAddress"] != own_ip for node in nodes):
        hint = "Give --storage a PostgreSQL URL that every node can reach."
        raise InputError("workers on other machines cannot share a SQLite file", hint=hint)
    return {f"node:{own_ip}": 0.001}
