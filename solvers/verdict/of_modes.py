"""What is said of the modes of an eigenvalue problem."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from solvers.model.model import Model
from solvers.verdict.advice import Circumstances
from solvers.verdict.of_cells import estimate_of_cells
from solvers.verdict.record import Estimate
from solvers.verdict.solutions import listed

_APART = 3.0


def estimate_of_mode(model: Model, number: int) -> Estimate:
    estimate = estimate_of_cells(model.mode(number))
    return replace(estimate, constant_samples=np.array([[model.modes[number - 1].error]]))


def reasons(model: Model, run: Circumstances, limit: float) -> Iterator[str]:
    problem, name = model.problem, model.problem.inferred[0].name
    for number, mode in enumerate(model.modes, 1):
        if mode.imaginary:
            yield (
                f"Mode {number} has the complex {name} = {mode.piece.constants[0]:.6g} ± {mode.imaginary:.6g}i, and "
                "only real ones can be given. If it should be real, check the signs with "
                f"{run.command(problem, 'check')}."
            )
            return
    number, worst = max(enumerate(model.modes, 1), key=lambda each: each[1].relative)
    if not worst.relative < limit:
        size = f"{worst.relative:.2%}" if worst.relative < 1 else "100% or more"
        remedy = f"Ask for fewer modes, or run {run.longer(problem)}."
        if run.status == "stalled":
            remedy = f"More cells did not lower it: check the conditions with {run.command(problem, 'check')}."
        yield f"The estimated error of mode {number} is {size}, and trust needs less than {limit:.1%}. {remedy}"


def notes(model: Model) -> Iterator[str]:
    values, errors = np.array([(mode.piece.constants[0], mode.error) for mode in model.modes]).T
    groups = np.cumsum(np.r_[0, np.abs(np.diff(values)) > _APART * (errors[1:] + errors[:-1])])
    for group in np.flatnonzero(np.bincount(groups) > 1):
        numbers = listed(map(str, 1 + np.flatnonzero(groups == group)))
        yield f"Modes {numbers} have the same eigenvalue within its error, so any mix of them is a mode too."
