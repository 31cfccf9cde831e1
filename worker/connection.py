"""Starts a private Ray or joins a cluster, and decides what each worker asks of it."""

import math
import os
import subprocess
import sys
import time
from collections.abc import Callable

import psutil
import ray
from ray.exceptions import AuthenticationError, RayError

from solvers.errors import InputError
from worker import ray_private
from worker.cards import WorkerResources, worker_resources
from worker.environment import OBJECT_STORE, is_here, node_command, ray_folder
from worker.messages import Handshake

WORKER_MEMORY = 2**30


def connect(handshake: Handshake, note: Callable[[str], None]) -> WorkerResources:
    placement, limit = handshake.placement, handshake.placement.workers
    if placement.address is None:
        limit = limit or _local_workers()
        _start_private(limit, handshake.preload)
    else:
        _join(placement.address, str(handshake.own_ip))
        if not ray.cluster_resources().get("CPU"):
            note("The cluster has no workers yet. Waiting for one to join.")
        while not ray.cluster_resources().get("CPU"):
            time.sleep(0.5)
    return worker_resources(placement, limit, note)


def _local_workers() -> int:
    process = psutil.Process()
    cores = min(ray_private.cores(), len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else math.inf)
    return max(1, int(min(cores, ray_private.memory() // WORKER_MEMORY)))


def _start_private(workers: int, preload: tuple[str, ...]) -> None:
    os.environ.update(RAY_preload_python_modules="worker.preload", PINNSMITH_PRELOAD=" ".join(preload))
    ray_private.start_alone(ray_folder(), num_cpus=workers, object_store_memory=OBJECT_STORE)


def _join(address: str, own_ip: str) -> None:
    """A driver needs a node beside it. Where there is none, it gets one that takes no work."""
    try:
        nodes = ray_private.nodes_running_here(address)
    except AuthenticationError:
        hint = "Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH to the cluster's token."
        raise InputError("the cluster refused this client's token", address, hint=hint) from None
    except RayError:
        raise InputError("no Ray head answers here", address, hint="Give the head's HOST:PORT.") from None
    beside = next(filter(is_here, nodes), None)
    if beside is None:
        lifeline, _ = os.pipe()  # open for as long as this process lives
        idle = f"--address={address}", "--num-cpus=0", "--num-gpus=0"
        subprocess.Popen(node_command(sys.executable, own_ip, *idle), stdin=lifeline)
    ray_private.attach(address, beside or own_ip)


def this_machine() -> dict[str, float]:
    """The resource that keeps workers beside a SQLite file, also when other machines join later."""
    ips = [node["NodeManagerAddress"] for node in ray.nodes() if node["Alive"] and node["Resources"].get("CPU")]
    if not all(map(is_here, ips)):
        hint = "Give --storage a PostgreSQL URL that every node can reach."
        raise InputError("workers on other machines cannot share a SQLite file", hint=hint)
    return {f"node:{ips[0]}": 0.001}
