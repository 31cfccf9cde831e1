"""What each worker asks of Ray, given the GPUs that there are and that torch can use."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from solvers.errors import InputError
from worker.messages import Placement

GPU_SHARE = 0.25
_CARDS_HINT = "Use --device cpu or auto, or install a build of torch that fits the card and its driver."


@dataclass(frozen=True)
class WorkerResources:
    share: float
    """The part of a GPU that a worker holds, if it holds any. Each holds one core."""
    mixed: bool
    """Whether the cores that are left over once the cards are full get workers too."""
    limit: int | None
    """How many workers there may be. Without one, as many as the cluster takes."""

    @property
    def gpu_device(self) -> str:
        return "auto" if self.mixed else "cuda"

    def seats(self, nodes: list[dict[str, Any]]) -> tuple[int, int]:
        """How many workers fit on these nodes: in all, and with a GPU."""
        cores = [int(node["Resources"].get("CPU", 0)) for node in nodes]
        shares = [int(node["Resources"].get("GPU", 0)) * int(1 / self.share) if self.share else 0 for node in nodes]
        on_gpus = sum(map(min, cores, shares))
        total = on_gpus if self.share and not self.mixed else sum(cores)
        total = min(total, self.limit or total)
        return total, min(on_gpus, total)

    def description(self, nodes: list[dict[str, Any]]) -> str:
        total, on_gpus = self.seats(nodes)
        held = f", and {on_gpus} of them {self.share:g} of a GPU" * bool(on_gpus)
        return f"Ray is ready: {total} worker{'s' * (total != 1)}, with one CPU core each{held}."


def live_nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def worker_resources(placement: Placement, limit: int | None, note: Callable[[str], None]) -> WorkerResources:
    nodes = [node for node in live_nodes() if node["Resources"].get("GPU") and node["Resources"].get("CPU")]
    share = gpu_share(placement, sum(node["Resources"]["GPU"] for node in nodes))
    mixed = placement.mixed and placement.device == "auto"
    insisted = placement.device == "cuda" or placement.gpu_share is not None
    if share and not (insisted and placement.own_code):  # which may use the cards without torch
        obstacles = _obstacles(nodes)
        if obstacles and insisted:
            raise InputError(obstacles[0], key="--device", hint=_CARDS_HINT)
        if obstacles:
            share = share if mixed and len(obstacles) < len(nodes) else 0
            note(f"{obstacles[0].rstrip('.')}. Training {'there ' * bool(share)}uses the CPU.")
    return WorkerResources(share, mixed and bool(share), limit)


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


def _obstacles(nodes: list[dict[str, Any]]) -> list[str]:
    """Ray counts any NVIDIA card and any Mac's GPU, whatever torch is installed, so each node is asked."""
    ask = ray.remote(num_cpus=0, max_calls=1)(_card_obstacle)  # the process ends, and frees the card's memory
    asked = [
        ask.options(scheduling_strategy=NodeAffinitySchedulingStrategy(n["NodeID"], False)).remote() for n in nodes
    ]
    answers = zip(nodes, ray.get(asked), strict=True)
    return [f"The GPU of {node['NodeManagerAddress']} cannot be used: {why}" for node, why in answers if why]


def _card_obstacle() -> str | None:
    from solvers.compute.card import card_obstacle

    return card_obstacle()
