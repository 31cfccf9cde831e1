"""Whether an answer can be trusted, judged without any reference."""

import math
from dataclasses import dataclass

import numpy as np
import torch

from solvers.compute import work
from solvers.loss.sampling import Sampler
from solvers.model.model import Model
from solvers.verdict.blind_spots import data_misfit, unresolved_layer
from solvers.verdict.estimate import Estimate, affordable_directions, estimate_error

TRUSTED_ERROR = 0.01
# The estimate can be a few times too low, so it has to clear the limit by a margin.
_TRUSTED_ESTIMATE = TRUSTED_ERROR / 2
# Enough points to meet the narrowest feature that a problem may have without being doubted from the start.
_DENSE = 1 << 16


@dataclass(frozen=True)
class Verdict:
    error_estimate: float
    reasons: list[str]
    """Why the answer is not trusted, each with what to try; empty if it is."""
    standard_errors: dict[str, float | None]

    @property
    def trusted(self) -> bool:
        return not self.reasons


def stopping_estimate(tolerance: float) -> float:
    """Whoever asks for an error within the limit expects a trusted answer, which needs the margin too."""
    return min(tolerance, _TRUSTED_ESTIMATE) if tolerance <= TRUSTED_ERROR else tolerance


def final_estimate(model: Model, meter: work.Meter, allowance: float) -> Estimate:
    """The estimate that a result reports, within some work."""
    most = affordable_directions(model.pieces, allowance)
    with torch.inference_mode():
        return estimate_error(model.pieces, _fixed_sampler(model), meter, most=most, dense=_DENSE)


def judge(model: Model, seconds: float | None = None, estimate: Estimate | None = None) -> Verdict:
    """`seconds` is roughly what the judging may take. `estimate` is the model's final one, if training has made it."""
    problem, sampler = model.problem, _fixed_sampler(model)
    estimate = estimate or final_estimate(model, work.Meter(), seconds or math.inf)
    names = [constant.name for constant in problem.inferred]
    standard_errors = dict.fromkeys(names) | dict(zip(names, estimate.standard_errors, strict=False))
    # Past 100% the linearisation means nothing, beyond that no digit is right.
    error = min(estimate.relative, 1.0) if model.coverage == 1 else 1.0

    reasons = list(problem.doubts)
    if model.coverage < 1:
        reasons.append(f"Marching reached only {model.coverage:.0%} of the time range. Give the run more time.")
    elif not error < _TRUSTED_ESTIMATE:
        reasons.append(_too_large(model, estimate))
    if math.isfinite(estimate.relative):
        reasons += filter(
            None, [unresolved_layer(model, sampler, estimate.spreads), data_misfit(model, estimate.spreads)]
        )
    reasons += [
        f"The data cannot identify {name}: other values fit them as well. "
        "Fix one of the constants, or measure something that it changes."
        for name, standard_error in standard_errors.items()
        if standard_error is None
    ]
    return Verdict(error, reasons, standard_errors)


def _fixed_sampler(model: Model) -> Sampler:
    return Sampler(len(model.problem.axes), np.random.default_rng(0))


def _too_large(model: Model, estimate: Estimate) -> str:
    if not math.isfinite(estimate.relative):
        return "The equations are not finite on this solution. Look at their roots, logarithms and divisions."
    name = model.problem.unknowns[int(np.argmax(estimate.errors / estimate.spreads))]
    limit = "over" if estimate.relative >= TRUSTED_ERROR else "too close to"
    size = f"{estimate.relative:.2%}" if estimate.relative < 1 else "100% or more"
    opening = f"The estimated error of {name} is {size}, {limit} the limit of {TRUSTED_ERROR:.0%}."
    if model.problem.data is not None:
        opening += " Noise in the readings counts towards it, and only more or better readings lower that part."
    if estimate.residual * 300 < estimate.relative:
        return (
            f"{opening} The residual is small, but the problem turns small misses into large errors. Look for a "
            "missing condition, a resonance or growing modes; more time helps if the solution is unique."
        )
    return (
        f"{opening} The residual is still large. Give the run more time or the recipe auto, or run a search; "
        "a singularity or a very thin layer would also do this."
    )
