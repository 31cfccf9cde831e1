"""The kinds of network, and how one is stored."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from solvers.network.mlp import Mlp
from solvers.network.protocol import Network

NETWORKS: dict[str, Any] = {"mlp": Mlp}
"""Frozen dataclasses, whose fields JSON can hold."""


def describe_network(network: Any) -> dict[str, Any]:
    return {"kind": next(name for name, kind in NETWORKS.items() if type(network) is kind), **asdict(network)}


def restore_network(fields: Mapping[str, Any]) -> Network:
    own = {name: value for name, value in fields.items() if name != "kind"}
    return NETWORKS[fields["kind"]](**own | {"sizes": tuple(fields["sizes"])})
