"""The outputs of an eigenvalue problem, as curves along an axis `mode`."""

from typing import Any

import numpy as np

from solvers.model.model import Model
from solvers.outputs.outputs import UNCERTAIN, outputs_of
from solvers.verdict.of_modes import estimate_of_mode


def outputs_by_mode(model: Model) -> dict[str, dict[str, Any]]:
    numbers = range(1, len(model.modes) + 1) if model.problem.outputs else ()
    found = [outputs_of(model.mode(number), estimate_of_mode(model, number)) for number in numbers]
    return {output.name: _joined([each[output.name] for each in found]) for output in model.problem.outputs}


def _joined(modes: list[dict[str, Any]]) -> dict[str, Any]:
    values, errors = (np.ravel([each[key] for each in modes]).tolist() for key in ("value", "error"))
    axes = {name: ticks * len(modes) for name, ticks in modes[0].get("axes", {}).items()}
    numbers = np.repeat(np.arange(1, len(modes) + 1), len(values) // len(modes)).tolist()
    # Symmetry makes many an output zero in some modes, so errors are held against the largest value.
    sizes, doubts = (np.abs(np.array(each, dtype=float)) for each in (values, errors))
    uncertain = not doubts.max() <= UNCERTAIN * sizes.max()
    return {"value": values, "error": errors, "uncertain": uncertain, "axes": {"mode": numbers} | axes}
