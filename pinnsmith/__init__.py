"""Physics-informed neural networks that train in seconds, tune themselves and say how right they are."""

import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

# Loaded on first use, so that the command line starts without torch or Ray.
_HOMES = {
    "solve": "pinnsmith.api.solve",
    "load": "pinnsmith.api.solve",
    "search": "pinnsmith.api.search",
    "compare": "pinnsmith.api.compare",
    "sweep": "pinnsmith.api.sweep",
    "InputError": "solvers.errors",
    "ServiceError": "study.errors",
}
__all__ = list(_HOMES)


def _claim(package: str) -> None:
    """Take the package that lies beside this one, and not a user's file of the same name. It has no code to run."""
    spec = PathFinder.find_spec(package, [str(Path(__file__).parents[1])])
    assert spec is not None and spec.origin is not None
    found = getattr(sys.modules.setdefault(package, module_from_spec(spec)), "__file__", None)
    if found is None or not Path(found).samefile(spec.origin):
        raise ImportError(f"{found or package} has been imported as {package!r}, which pinnsmith needs. Rename it.")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    for package in (
        "solvers",
        "dashboards",
        *(("study", "worker") if name in ("search", "compare", "sweep", "ServiceError") else ()),
    ):
        _claim(package)
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
