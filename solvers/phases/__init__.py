"""The optimisers, one a file, behind one protocol."""

from solvers.phases.adam import adam
from solvers.phases.broyden import broyden
from solvers.phases.cma_rescue import rescue
from solvers.phases.gauss_newton import gauss_newton
from solvers.phases.lbfgs import lbfgs
from solvers.phases.protocol import Phase

PHASES: dict[str, Phase] = {
    "adam": adam,
    "rescue": rescue,
    "lbfgs": lbfgs,
    "broyden": broyden,
    "gauss-newton": gauss_newton,
}
