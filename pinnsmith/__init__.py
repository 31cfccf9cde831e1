"""Physics-informed neural networks that train in seconds, tune themselves and say how right they are."""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the command line starts without torch or Ray.
_HOMES = {
    "solve": "pinnsmith.solving",
    "load": "pinnsmith.solving",
    "search": "pinnsmith.searching",
    "InputError": "solvers.errors",
    "ServiceError": "study.errors",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
