"""No equation may follow from the others, or contradict them."""

import numpy as np

from solvers.errors import InputError
from solvers.problem.operator import Operator

_TRIALS = 24


def check(operator: Operator) -> None:
    """A wave turns the linearised equations into a matrix. If they are independent, some wave makes it regular."""
    problem = operator.problem
    if len(problem.equations) < 2 or problem.data is not None:
        return
    points = np.resize(operator.points, (_TRIALS, len(problem.axes)))
    # Waves of very different lengths, so that in some trial no term is lost beside a far larger one.
    sizes = np.logspace(-6, 17, _TRIALS)[:, None] * np.random.default_rng(0).uniform(0.5, 2, points.shape)
    waves = sizes / operator.domain.length
    matrices = np.zeros((_TRIALS, len(problem.equations), len(problem.unknowns)))
    with np.errstate(all="ignore"):
        for equation, jet, coefficient in operator.entries:
            matrices[:, equation, jet.unknown] += operator.values(coefficient, points) * np.prod(waves**jet.orders, 1)
    matrices = matrices[np.isfinite(matrices).all(axis=(1, 2)) & np.all(np.abs(matrices).sum(axis=2) > 0, axis=1)]
    for axis in (2, 1, 2):
        matrices = matrices / np.maximum(np.abs(matrices).max(axis=axis, keepdims=True, initial=0), 1e-300)
    mixes, sizes, _ = np.linalg.svd(matrices)
    if len(matrices) > _TRIALS // 2 and np.all(sizes[:, -1] < 1e-13):
        involved = np.flatnonzero(np.abs(mixes[len(mixes) // 4, :, -1]) > 1e-9)
        texts = " and ".join(repr(problem.equations[index].text) for index in involved)
        raise InputError(
            f"{texts} are not independent: one follows from the rest or contradicts them, so there are many "
            "solutions or none",
            key="equations",
            hint="Replace one of them by an equation that says something new.",
        )
