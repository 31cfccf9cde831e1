"""What result.json says of a model: the verdict, and then the score against a reference."""

import logging
import math
from typing import TYPE_CHECKING, Any

from solvers.errors import InputError
from solvers.model.model import Model

if TYPE_CHECKING:
    from solvers.verdict.advice import Circumstances
    from solvers.verdict.record import Estimate

FORMAT = 1
Result = dict[str, Any]


def assessed(
    model: Model, seconds: float | None = None, estimate: "Estimate | None" = None, run: "Circumstances | None" = None
) -> tuple[Result, "Estimate | None"]:
    """A step that fails withdraws trust and says why. The others still run, and the model is not lost."""
    result = unjudged(model) | {"estimate": None}
    steps = {
        "Judging the answer": lambda: _judged(model, seconds, estimate, run),
        "Computing the outputs": lambda: _outputs(model, result["estimate"]),
        "Scoring against the reference": lambda: _scored(model),
    }
    for name, step in steps.items():
        try:
            found = step()
        except Exception as error:
            found = {"reasons": [failure(name, error)]}
        result |= found | {"reasons": result["reasons"] + found["reasons"]}
    estimate = result.pop("estimate")
    return result | {"trusted": not result["reasons"]}, estimate


def unjudged(model: Model, *reasons: str) -> Result:
    """Every key of a result, with only what the model itself tells."""
    eigenvalues = [_finite(mode.piece.constants[0]) for mode in model.modes]
    return {
        "format": FORMAT,
        "problem": model.problem.name,
        "trusted": False,
        **dict.fromkeys(["error_estimate", "error", "relative_l2", "reference", "reference_error"]),
        "reasons": list(reasons),
        "inferred": {name: eigenvalues or _finite(value) for name, value in model.inferred.items()},
        "standard_errors": {},
        "outputs": {},
        "notes": [],
        **dict.fromkeys(["covariance", "misfit"]),
        "parameters": model.parameters,
        "windows": model.windows,
        "device": model.device,
    }


def failure(step: str, error: Exception) -> str:
    """A sentence for the result. The traceback of a fault goes to the log, which by default is standard error."""
    if isinstance(error, InputError):
        return f"{step} failed: {str(error).rstrip('.')}."
    logging.getLogger("pinnsmith").error("%s failed.", step, exc_info=error)
    return f"{step} failed: {': '.join(filter(None, [type(error).__name__, str(error)[:500].rstrip('.')]))}."


def _judged(model: Model, seconds: float | None, estimate: "Estimate | None", run: "Circumstances | None") -> Result:
    from solvers.verdict.verdict import judge

    verdict = judge(model, seconds, estimate, run)
    return {
        "error_estimate": _finite(verdict.error_estimate),
        "reasons": list(verdict.reasons),
        "standard_errors": verdict.standard_errors,
        "notes": verdict.notes,
        "covariance": verdict.covariance,
        "misfit": verdict.misfit,
        "estimate": verdict.estimate,
    }


def _outputs(model: Model, estimate: "Estimate | None") -> Result:
    from solvers.outputs.by_mode import outputs_by_mode
    from solvers.outputs.outputs import outputs_of

    return {"outputs": outputs_by_mode(model) if model.modes else outputs_of(model, estimate), "reasons": []}


def _scored(model: Model) -> Result:
    from solvers.reference import reference_for
    from solvers.verdict.verdict import TRUSTED_ERROR

    if (reference := reference_for(model.problem)) is None:
        return {"reasons": []}
    predicted = model.values(reference.samples.points)
    error = reference.error(predicted)
    too_large = f"The error against the reference ({reference.kind}) is {f'{error:.1%}' if error < 1 else 'over 100%'}."
    return {
        "error": _finite(error),
        "relative_l2": _finite(reference.relative_l2(predicted)),
        "reference": reference.kind,
        "reference_error": reference.own_error,
        "reasons": [] if error <= TRUSTED_ERROR else [too_large],
    }


def _finite(number: float | None) -> float | None:
    """JSON has no infinity."""
    return number if number is not None and math.isfinite(number) else None
