"""Why an answer that is not accurate enough came out so, and the command to run next."""

import math
import shlex
from dataclasses import dataclass

import numpy as np

from solvers.loss.residual import compiled
from solvers.model.model import Model
from solvers.problem.geometry.domain import domain_of
from solvers.problem.problem import Problem
from solvers.progress import History, Status
from solvers.recipe import Recipe
from solvers.verdict.record import Estimate
from solvers.verdict.scatter import scatter

_LEAST_SECONDS, _LONGER = 60, 4
_FLAT, _FEWEST_STEPS = 0.7, 12
_AMPLIFYING = 300
_TIMES, _LINES = 512, 16
_RISE, _SURGE = 1.5, 4.0


@dataclass(frozen=True)
class Circumstances:
    """How the run went, as far as that is known."""

    status: Status | None = None
    recipe: Recipe | None = None
    history: History | None = None
    work: float = 0.0
    seconds: float = 0.0
    path: str | None = None
    """The problem, as the user named it."""

    def happened(self, kind: str) -> bool:
        return self.history is not None and any(event.kind == kind for event in self.history.events)

    @property
    def stuck(self) -> bool:
        """Whether the second half of the run gained next to nothing."""
        records = self.history.records if self.history else []
        if self.status != "out of budget" or self.happened("window"):
            return self.status == "stalled"
        early, late = ([r.loss for r in records if (2 * r.work > records[-1].work) == half] for half in (False, True))
        return bool(early) and len(late) >= _FEWEST_STEPS and min(late) > _FLAT * min(early)

    def command(self, problem: Problem, verb: str, options: str = "") -> str:
        path = shlex.quote(self.path or f"{problem.name}.toml")
        return f"`{' '.join(filter(None, ['pinnsmith', verb, path, options]))}`"

    def longer(self, problem: Problem, options: str = "") -> str:
        seconds = max(_LEAST_SECONDS, 10 * math.ceil(_LONGER * max(self.seconds, self.work) / 10))
        return self.command(problem, "solve", f"--out retry --seconds {seconds} {options}".strip())


def is_nonlinear(problem: Problem) -> bool:
    return any(compiled(each.residual).nonlinear for each in (*problem.equations, *problem.conditions))


def inaccuracy(estimate: Estimate, run: Circumstances, limit: float) -> str:
    """The likeliest cause of too large an error, the error, and what to do."""
    problem, (error, unknown, parameters) = estimate.model.problem, estimate.worst
    if not math.isfinite(error) and run.status != "diverged":
        return (
            "The equations are not finite on this answer. Look at their roots, logarithms and divisions, or start "
            f"inside their range with [guess]. Then run {run.command(problem, 'check')}."
        )
    size = f"{error:.2%}" if error < 1 else "100% or more"
    where = " at " * bool(parameters) + ", ".join(f"{name} = {value:.3g}" for name, value in parameters.items())
    relation = "over" if error >= limit else "too close to"
    found = f"The estimated error of {problem.unknowns[unknown]}{where} is {size}, {relation} the limit of {limit:.0%}."
    cause, remedy = _cause(estimate, run)
    return f"{cause} {found} {remedy}".strip()


def unfinished(estimate: Estimate, run: Circumstances) -> str:
    cause, remedy = _cause(estimate, run)
    return f"{cause} The answer reaches only {estimate.model.coverage:.0%} of the time range. {remedy}".strip()


def is_noisy(estimate: Estimate) -> bool:
    """Whether the measurements, and not the training, limit the accuracy."""
    return estimate.noise > 0.7 * float((estimate.errors / estimate.spreads).max())


def _cause(estimate: Estimate, run: Circumstances) -> tuple[str, str]:
    problem, own_recipe = estimate.model.problem, run.recipe not in (None, Recipe())
    amplifying = estimate.residual * _AMPLIFYING < estimate.relative
    if run.status == "diverged":
        retry = run.command(problem, "solve", "--out retry " + ("--recipe auto" if own_recipe else "--seed 1"))
        first = "Lower the recipe's learning rate, or" if own_recipe else "Give a start under [guess], or"
        return "Training diverged.", f"{first} run {retry}."
    if run.status == "stopped":
        return "Training was stopped early.", f"Run {run.longer(problem)}."
    if is_noisy(estimate) and not any(misfit.systematic for misfit in estimate.misfits.values()):
        return "The measurements are too noisy or too few.", "Only more or better measurements will lower it."
    if run.status == "converged":
        return "Training ended at its tolerance.", f"Run {run.command(problem, 'solve', '--out retry --tol 1e-3')}."
    if (time := blow_up(estimate.model)) is not None:
        cause = f"The solution seems to grow without bound near t = {time:.3g}, and then does not exist beyond it."
        return cause, f"End the time range earlier, or check the signs with {run.command(problem, 'check')}."
    if own_recipe:
        return "The recipe did not get far enough.", f"Run {run.longer(problem, '--recipe auto')}."
    if estimate.small_culprit is not None:
        place = domain_of(problem).label(estimate.small_culprit)
        return (
            f"A small source, pulse or part of the boundary near {place} is not resolved.",
            f"Run {run.longer(problem)}.",
        )
    if not run.stuck:
        return "The budget ran out first." * (run.status == "out of budget"), f"Run {run.longer(problem)}."
    if is_nonlinear(problem) and (amplifying or estimate.conflict or estimate.relative > 1):
        return (
            "Training settled on something that is no solution. With these constants there may be none, as beyond a "
            "critical load or a runaway.",
            "Try weaker nonlinear terms, or give a start under [guess]. Then run "
            f"{run.command(problem, 'solve', '--out retry')}.",
        )
    if amplifying:
        cause = "The problem turns small residuals into large errors, as near a resonance or with growing modes."
        return cause, f"Check that the constants are meant so; if they are, run {run.longer(problem)}."
    cause = "Training stopped improving, as it does at a singularity or a very thin layer."
    return (
        cause,
        f"Round off sharp corners and jumps, or look for a better recipe with {run.command(problem, 'search')}.",
    )


def blow_up(model: Model) -> float | None:
    """The time of a peak that rises far faster than any exponential, as a network's attempt at a pole does."""
    problem, time = model.problem, model.problem.time
    if time is None or not is_nonlinear(problem):
        return None
    times = np.linspace(problem.axes[time].low, model.pieces[-1].box[time][1], _TIMES)
    points = np.repeat(scatter(problem, problem.interior, 1 if len(problem.axes) == 1 else _LINES)[0][None], _TIMES, 0)
    points[..., time] = times[:, None]
    sizes = np.abs(model.values(np.concatenate(points))).reshape(_TIMES, -1).max(1)
    peak = int(sizes.argmax())
    early, late = (sizes[: int(share * peak) + 1].max() for share in (0.5, 0.9))
    return float(times[peak]) if sizes[peak] / _SURGE > late > _RISE * early else None
