"""Whether an answer can be trusted, judged without any reference."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import torch

from solvers.cells.model import cells_of
from solvers.compute import work
from solvers.loss.sampling import Sampler
from solvers.model.model import Model
from solvers.problem.algebra.symbols import jets_in
from solvers.problem.geometry.domain import domain_of
from solvers.problem.problem import Array, Problem
from solvers.verdict import advice, of_modes, solutions
from solvers.verdict.advice import Circumstances
from solvers.verdict.estimate import affordable_directions, estimate_error
from solvers.verdict.fronts import unresolved_front
from solvers.verdict.of_cells import estimate_of_cells
from solvers.verdict.record import Estimate
from solvers.verdict.tables import beyond_tables
from solvers.verdict.twins import alike, twin_constants

TRUSTED_ERROR = 0.01
# The estimate can be a few times too low, so it has to clear the limit by a margin.
_TRUSTED_ESTIMATE = TRUSTED_ERROR / 2
_WORTH_A_NOTE = 1e-4
_UNDERSTATED = 4.0
_MOST_NAMED = 5


@dataclass(frozen=True)
class Verdict:
    error_estimate: float
    reasons: list[str]
    """Why the answer is not trusted, the likeliest cause first, each with what to try; empty if it is."""
    notes: list[str]
    """What to know about the answer even if it is trusted."""
    standard_errors: Mapping[str, float | list[float] | None]
    """None for a constant that nothing identifies; for an eigenvalue, one for each mode."""
    covariance: dict[str, dict[str, float | None]] | None
    misfit: dict[str, dict[str, Any]] | None
    """By measured field: see `Misfit`."""
    estimate: Estimate = field(compare=False, repr=False)

    @property
    def trusted(self) -> bool:
        return not self.reasons


def stopping_estimate(tolerance: float) -> float:
    """Whoever asks for an error within the limit expects a trusted answer, which needs the margin too."""
    return min(tolerance, _TRUSTED_ESTIMATE) if tolerance <= TRUSTED_ERROR else tolerance


def final_estimate(model: Model, meter: work.Meter, allowance: float) -> Estimate:
    """The estimate that a result reports, within some work."""
    if cells_of(model) is not None:
        return estimate_of_cells(model)
    most = affordable_directions(model.pieces, allowance)
    sampler = Sampler(len(model.problem.axes), np.random.default_rng(0))
    with torch.inference_mode():
        return estimate_error(model.pieces, sampler, meter, most=most, thorough=True)


def judge(
    model: Model, seconds: float | None = None, estimate: Estimate | None = None, run: Circumstances | None = None
) -> Verdict:
    """`seconds` is roughly what the judging may take. `estimate` is the model's final one, if training has made it."""
    estimate, run = estimate or final_estimate(model, work.Meter(), seconds or math.inf), run or Circumstances()
    if model.modes:
        error = min(1.0, max(mode.relative for mode in model.modes))
        reasons = [*model.problem.doubts, *of_modes.reasons(model, run, _TRUSTED_ESTIMATE)]
        errors = {name: [mode.error for mode in model.modes] for name in model.inferred}
        return Verdict(error, reasons, list(of_modes.notes(model)), errors, None, None, estimate)
    stable = model.stable if estimate.stable is None else estimate.stable
    estimate, names = replace(estimate, model=model, stable=stable), list(model.inferred)
    matrix = np.full((len(names),) * 2, np.nan) if estimate.covariance is None else estimate.covariance
    covariance = {
        name: dict(zip(names, map(_finite, row), strict=True)) for name, row in zip(names, matrix, strict=True)
    }
    standard_errors = dict(zip(names, map(_finite, np.sqrt(matrix.diagonal())), strict=True))
    unidentified = [name for name, error in standard_errors.items() if error is None]
    return Verdict(
        # Past 100% the linearisation means nothing, beyond that no digit is right.
        error_estimate=min(estimate.relative, 1.0) if model.coverage == 1 else 1.0,
        reasons=[*model.problem.doubts, *_reasons(estimate, unidentified, run)],
        notes=list(_notes(estimate)),
        standard_errors=standard_errors,
        covariance=covariance or None,
        misfit={name: asdict(misfit) for name, misfit in estimate.misfits.items()} or None,
        estimate=estimate,
    )


def _reasons(estimate: Estimate, unidentified: list[str], run: Circumstances) -> list[str]:
    model, problem = estimate.model, estimate.model.problem
    if not math.isfinite(estimate.relative):
        return [advice.inaccuracy(estimate, run, TRUSTED_ERROR)]
    # No training helps where there is no one answer, so nothing else is worth saying.
    if not unidentified and (reason := solutions.none_or_endless(estimate, run)):
        return [reason]
    causes = [*_of_measurements(estimate, unidentified, run), *solutions.unwanted(estimate, run)]
    causes += beyond_tables(estimate) if problem.limits and model.coverage == 1 else ()
    point = unresolved_front(model, estimate.spreads)
    if point is not None and (estimate.relative < _TRUSTED_ESTIMATE or (problem.space and not advice.blow_up(model))):
        causes.append(_front(problem, point, run))
    if model.coverage < 1:
        return [advice.unfinished(estimate, run), *causes]
    if estimate.relative < _TRUSTED_ESTIMATE or (causes and advice.is_noisy(estimate) and estimate.residual < 1e-3):
        return causes
    inaccuracy = advice.inaccuracy(estimate, run, TRUSTED_ERROR)
    # What an unfinished fit shows of the measurements may be gone once it is finished.
    return [*causes, inaccuracy] if run.stuck or estimate.residual < 1e-3 else [inaccuracy, *causes]


def _of_measurements(estimate: Estimate, unidentified: list[str], run: Circumstances) -> Iterator[str]:
    problem = estimate.model.problem
    check = run.command(problem, "check")
    for name, misfit in estimate.misfits.items():
        spread = estimate.spreads[problem.unknowns.index(name)]
        if misfit.outliers and estimate.relative >= _TRUSTED_ESTIMATE:
            yield f"{_outlying(name, misfit.outliers)} Remove them if they are faults, then run {check}."
        elif misfit.systematic > TRUSTED_ERROR * spread or (misfit.systematic and _spoilt(estimate)):
            yield (
                f"{name} misses the data by {misfit.systematic / spread:.2%} in a way that noise does not explain. "
                f"Look for a missing term, a sensor's offset, wrong units or poor guesses; {check} shows what was read."
            )
    if unidentified:
        yield (
            f"The data cannot identify {solutions.listed(unidentified)}: other values fit them as well. Move a "
            f"constant that you know to [constants], or measure something that it changes; then run {check}."
        )
    elif problem.data is not None and problem.inferred and (twins := _twins(estimate.model)):
        yield solutions.other_constants(problem, twins, run)
    elif problem.data is not None and np.isnan(problem.data.values).all(axis=0).any() and run.happened("unsearched"):
        yield (
            "The budget ended before other constants were tried that might fit as well, as when two rates are swapped. "
            f"Run {run.longer(problem)}."
        )


def _twins(model: Model) -> dict[str, float] | None:
    own, met = np.array(list(model.inferred.values())), (other.constants for other in model.alternatives)
    return next((each for each in met if not alike(own, np.array(list(each.values())))), None) or twin_constants(model)


def _spoilt(estimate: Estimate) -> bool:
    return estimate.relative >= _TRUSTED_ESTIMATE and advice.is_noisy(estimate)


def _front(problem: Problem, point: Array, run: Circumstances) -> str:
    found = f"There is a thin front near {domain_of(problem).label(point)}, inside which the equations do not hold."
    order = max(sum(jet.orders) for jet in jets_in(*(equation.residual for equation in problem.equations)).values())
    if order == 1 and len(problem.space) + (problem.time is not None) > 1 and advice.is_nonlinear(problem):
        return f"{found} It is probably a shock: add a small viscosity, then run {run.command(problem, 'check')}."
    return f"{found} The layer is not resolved yet: run {run.longer(problem)}."


def _notes(estimate: Estimate) -> Iterator[str]:
    problem = estimate.model.problem
    yield from solutions.choice(estimate.model, estimate.stable)
    for unknown, point in estimate.singular.items():
        near = ", ".join(f"{problem.axes[axis].name} = {point[axis]:.4g}" for axis in problem.space)
        yield f"{problem.unknowns[unknown]} grows without bound near {near}. Its values there depend on the cells."
    if solutions.is_zero(estimate) and not estimate.freedom and estimate.relative < _TRUSTED_ESTIMATE:
        yield "Nothing drives the problem, so every field is zero."
    for name, misfit in estimate.misfits.items():
        if misfit.noise is None and misfit.reduced_chi_square is None and problem.inferred:
            yield (
                f"The fit meets every measurement of {name} exactly, so their noise is unknown. Unless a column sigma "
                "states it, the standard errors take them as right to their last digit."
            )
        if misfit.systematic > _WORTH_A_NOTE * estimate.spreads[problem.unknowns.index(name)]:
            yield f"The misses of {name} are not independent noise, and the standard errors are widened for that."
        elif (misfit.reduced_chi_square or 0) > _UNDERSTATED:
            factor = math.sqrt(misfit.reduced_chi_square or 0)
            yield f"The misses of {name} are {factor:.1f} times the stated sigma, and the standard errors follow them."
        if misfit.outliers and estimate.relative < _TRUSTED_ESTIMATE:
            yield _outlying(name, misfit.outliers)
        if misfit.left_out and problem.data is not None:
            places = [domain_of(problem).label(point) for point in problem.data.points[misfit.left_out]]
            yield f"{_outlying(name, places)} The fit leaves them out."


def _outlying(name: str, places: list[str]) -> str:
    named = "; ".join(places[:_MOST_NAMED]) + f"; and {len(places) - _MOST_NAMED} more" * (len(places) > _MOST_NAMED)
    return f"Some measurements of {name} lie far from the fit while their neighbours do not: at {named}."


def _finite(number: float) -> float | None:
    return float(number) if math.isfinite(number) else None
