"""The optimisers, one a file, behind one protocol. Their names are known without loading torch."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from solvers.phases.protocol import Phase

PHASES = {
    "adam": "adam:adam",
    "rescue": "cma_rescue:rescue",
    "lbfgs": "lbfgs:lbfgs",
    "broyden": "broyden:broyden",
    "gauss-newton": "gauss_newton:gauss_newton",
}


def phase_named(method: str) -> "Phase":
    return resolve_name(f"{__name__}.{PHASES[method]}")
