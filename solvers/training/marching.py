"""Windows of time, as long as a small network can follow, found by trying."""

from itertools import chain

import numpy as np
import sympy

from solvers.loss.terms import time_orders
from solvers.network.known import flips
from solvers.problem.features import features_of
from solvers.problem.integrals.history import echoes, reads_the_future
from solvers.problem.problem import Problem
from solvers.training.spans import BUDGET_SHARE, HOPELESS, Attempt, Course, Plan, next_plan
from solvers.training.trainer import Trainer
from solvers.training.window import Window

_ROUGH = 0.3
_SHORT_PULSE = 0.1


def can_march(problem: Problem) -> bool:
    """Whether the past alone decides the future: nothing is given, or measured, at a later time."""
    time = problem.time
    if time is None or problem.axes[time].periodic or problem.data is not None or not any(time_orders(problem)):
        return False
    start = problem.axes[time].low
    given_at_start = all(condition.place.fixed.get(time, start) == start for condition in problem.conditions)
    return given_at_start and not reads_the_future(problem)


def _levels(problem: Problem) -> list[sympy.Expr]:
    """Functions that change sign where an equation jumps. Pulses and sawteeth, made with `floor`, have no switch."""
    equations = sympy.Tuple(*(equation.residual for equation in problem.equations))
    tests = [test.lhs - test.rhs for test in equations.atoms(sympy.core.relational.Relational)]
    teeth = [sympy.sin(sympy.pi * step.args[0]) for step in equations.atoms(sympy.floor)]
    return [*(switch.level for switch in problem.switches), *tests, *teeth, *echoes(problem)]


def breaks_of(problem: Problem, time: int) -> tuple[float, ...]:
    """The times at which an equation jumps, and at which a short pulse in it or in a condition begins or ends."""
    axis = problem.axes[time]
    breaks = flips(_levels(problem), time, axis) + [each.place.fixed.get(time, axis.low) for each in problem.switches]
    length = axis.high - axis.low
    pulses: list[list[float]] = []
    for features in (features_of(problem, each) for each in (*problem.equations, *problem.conditions)):
        pulses += np.c_[features.low[:, time], features.high[:, time]].tolist()
    merged: list[list[float]] = []
    for low, high in sorted(pulse for pulse in pulses if 0 < pulse[1] - pulse[0] < _SHORT_PULSE * length):
        if merged and low <= merged[-1][1]:
            merged[-1][1] = max(merged[-1][1], high)
        else:
            merged.append([low, high])
    # A box only hugs its pulse, so exact edges are better.
    smooth = [pulse for pulse in merged if not any(pulse[0] <= at <= pulse[1] for at in breaks if at > axis.low)]
    edges = {float(f"{at:.13g}") for at in (*breaks, *chain.from_iterable(smooth))}
    return tuple(sorted(at for at in edges if axis.low < at < axis.high))


def march(trainer: Trainer, windows: list[Window]) -> list[Window]:
    """Cover the time range roughly, going on from the last of these windows. One that resists is cut short."""
    problem, clock, time = trainer.problem, trainer.clock, trainer.problem.time
    assert time is not None
    axis, (*done, window) = problem.axes[time], windows
    course = Course(axis.low, axis.high, breaks_of(problem, time), len(problem.axes) > 1)
    plan = Plan(*window.best.box[time], width=window.best.network.sizes[1], index=len(done))
    # A rough model of the whole range stands until marching has covered it anew.
    fallback: list[Window] = []
    while True:
        answer = [*done, window]
        trainer.present(fallback or answer)
        began, allowance = clock.work, BUDGET_SHARE * clock.work_left() * plan.length / (course.high - plan.start)
        settled, stints = trainer.settle(window, plan.goal(course), allowance)
        if trainer.ended or window.diverged:
            covered = plan.stop == course.high and window.score < HOPELESS
            return answer if covered else fallback or answer
        # A small score alone can be the wrong branch of a growing mode, and is not worth keeping.
        rough = not settled and window.score < HOPELESS and trainer.estimate([window]).relative < _ROUGH
        spent = clock.work - began
        attempt = Attempt(settled, window.score, stints, spent, clock.work_left(), clock.used(), rough)
        if (following := next_plan(course, plan, attempt)) is None:
            return answer
        if following.index > plan.index:
            done.append(window)
        elif rough and plan.length == course.length:
            fallback = [window]
        plan, before = following, done[-1] if done else None
        trainer.note("window", start=plan.start, stop=plan.stop)
        window = trainer.window(trainer.start(round(plan.width), (plan.start, plan.stop), before), before)
