"""How a network is made from a recipe, stored, and restored."""

from collections import ChainMap
from collections.abc import Mapping
from dataclasses import fields
from pkgutil import resolve_name
from typing import Any

import numpy as np

from solvers.network.protocol import Network
from solvers.network.restricted import Restricted
from solvers.recipe import NETWORKS, Recipe
from solvers.user_code import Code

_KINDS = ChainMap(NETWORKS, {"module": "solvers.network.autograd:AutogradNetwork"})


def network_for(recipe: Recipe, sizes: tuple[int, ...], fourier: bool, rng: np.random.Generator) -> Network:
    if recipe.network in NETWORKS:
        return resolve_name(NETWORKS[recipe.network])(sizes, fourier, recipe.activation)
    seed = int(rng.integers(1 << 31))
    return resolve_name(_KINDS["module"]).of(recipe.network, recipe.code, sizes, recipe.network_options, seed)


def describe_network(network: Any) -> dict[str, Any]:
    """A network is a dataclass whose fields JSON can hold. A restriction follows from the problem."""
    network = network.whole if isinstance(network, Restricted) else network
    kinds = {path: kind for kind, path in _KINDS.items()}
    stored = {each.name: getattr(network, each.name) for each in fields(network) if each.metadata.get("stored", True)}
    return {"kind": kinds[f"{type(network).__module__}:{type(network).__name__}"], **stored}


def restore_network(described: Mapping[str, Any], code: Code) -> Network:
    own = {**described, "sizes": tuple(described["sizes"])}
    kind = own.pop("kind")
    return resolve_name(_KINDS[kind])(**own | ({"code": code} if kind == "module" else {}))
