"""Windows of time, as long as a small network can follow, found by trying."""

import sympy

from solvers.loss.terms import time_orders
from solvers.network.known import flips
from solvers.problem.problem import Problem
from solvers.training.trainer import Trainer
from solvers.training.transients import Transients

# The estimated error at which the whole range, or a part of it, is good enough to refine.
_WHOLE_GOAL, _WINDOW_GOAL = 5e-3, 3e-3
_HOPELESS, _ROUGH = 0.03, 0.3
_BUDGET_SHARE = 0.7
_WIDENING = 1.1
_MOST_WINDOWS = 256
# A stiff start may need a tiny first window, and gets this share of the budget to look for it.
_SHORTEST_FIRST, _FIRST_SHARE = 1e-6, 0.15
_TRANSIENTS_SHARE = 0.5


def can_march(problem: Problem) -> bool:
    """Whether the past alone decides the future: nothing is given, or measured, at a later time."""
    time = problem.time
    if time is None or problem.axes[time].periodic or problem.data is not None or not any(time_orders(problem)):
        return False
    start = problem.axes[time].low
    return all(condition.place.fixed.get(time, start) == start for condition in problem.conditions)


def _levels(problem: Problem) -> list[sympy.Expr]:
    """Functions that change sign where an equation jumps. Pulses and sawteeth, made with `floor`, have no switch."""
    equations = sympy.Tuple(*(equation.residual for equation in problem.equations))
    tests = [test.lhs - test.rhs for test in equations.atoms(sympy.core.relational.Relational)]
    teeth = [sympy.sin(sympy.pi * step.args[0]) for step in equations.atoms(sympy.floor)]
    return [*(switch.level for switch in problem.switches), *tests, *teeth]


def march(trainer: Trainer, method: str) -> None:
    """Cover the time range roughly, starting from one window over all of it. One that resists is cut short."""
    time, clock = trainer.problem.time, trainer.clock
    assert time is not None
    axis, window = trainer.problem.axes[time], trainer.windows[0]
    whole, width = axis.high - axis.low, float(trainer.recipe.width)
    switching = flips(_levels(trainer.problem), time, axis)
    transients = Transients(time)
    while True:
        start, stop = window.best.frame.box[time]
        length, left, began = stop - start, axis.high - start, clock.work
        goal = _WHOLE_GOAL if length == whole else _WINDOW_GOAL * (length / whole) ** 0.5
        settled, stints = trainer.settle(window, method, goal, _BUDGET_SHARE * clock.work_left() * length / left)
        if trainer.status:
            return
        # A small score alone can be the wrong branch of a growing mode, and is not worth keeping.
        rough = not settled and window.score < _HOPELESS and trainer.estimate([window]) < _ROUGH
        # Windows as short as this would just reach the end on what is left of the budget.
        cost = (clock.work - began) / stints * (min(2, stints) if rough else 1)
        affordable = left * cost / max(1e-9, _BUDGET_SHARE * clock.work_left())
        shortest = max(affordable, left / max(1, _MOST_WINDOWS - len(trainer.windows)))
        if start == axis.low and window.score > goal and clock.used() < _FIRST_SHARE:
            shortest = whole * _SHORTEST_FIRST
        shorter = max(length / (4 if window.score > _HOPELESS else 2), shortest)
        if not settled and clock.used() < _TRANSIENTS_SHARE and len(trainer.windows) < _MOST_WINDOWS / 2:
            shorter = transients.cut(window.best) or shorter
        if not settled and shorter < 0.6 * length:
            if length == whole and rough:
                trainer.fallback = trainer.model()
            trainer.windows.pop()
            # Where shorter windows have not helped, the trouble may lie in space.
            length, width = shorter, width * (_WIDENING if length < whole / 10 and len(trainer.problem.axes) > 1 else 1)
        elif stop == axis.high:
            return
        else:
            longer = length * (1.5 if settled and stints == 1 else 1)
            start, length = stop, max(longer, min(shortest, 3 * length), transients.next_length(length))
        # Windows end where the equations switch, if the budget can pay for that.
        ahead = [flip for flip in switching if flip > start + whole * _SHORTEST_FIRST]
        too_near = min(shortest, length) / 4 if len(ahead) * shortest > axis.high - start else 0
        end = next((flip for flip in ahead if flip > start + too_near), axis.high)
        count = max(1, round((end - start) / length))
        stop = end if count == 1 else start + (end - start) / count
        trainer.note("window", start=start, stop=stop)
        window = trainer.add_window(round(width), (start, stop))
