"""Windows of time, as long as a small network can follow, found by trying."""

from solvers.problem.problem import Problem
from solvers.terms import time_orders
from solvers.trainer import Trainer
from solvers.window import Window

_STEPS = 24
_STINTS = 4
_WHOLE_GOAL = 5e-3
_EXPECTED_GAIN = 0.7
_BUDGET_SHARE = 0.5
_WIDENING = 1.15
_WINDOW_GOAL = 3e-3
_MOST_WINDOWS = 256
_HOPELESS = 0.03


def can_march(problem: Problem) -> bool:
    """Whether the past alone decides the future: nothing is given, or measured, at a later time."""
    time = problem.time
    if time is None or problem.axes[time].periodic or problem.data is not None or not any(time_orders(problem)):
        return False
    start = problem.axes[time].low
    return all(condition.place.fixed.get(time, start) == start for condition in problem.conditions)


def march(trainer: Trainer, method: str) -> None:
    """Cover the time range roughly, starting from one window over all of it. One that resists is halved."""
    time, clock = trainer.problem.time, trainer.clock
    assert time is not None
    axis, window = trainer.problem.axes[time], trainer.windows[0]
    whole, width = axis.high - axis.low, float(trainer.recipe.width)
    while True:
        start, stop = window.best.frame.box[time]
        length, began = stop - start, clock.work
        allowance = _BUDGET_SHARE * clock.work_left() * length / (axis.high - start)
        settled, stints = _settle(
            trainer,
            window,
            method,
            _WHOLE_GOAL if length == whole else _WINDOW_GOAL * (length / whole) ** 0.5,
            allowance,
        )
        if trainer.status:
            return
        # The shortest windows that what is left of the budget can pay for.
        affordable = (axis.high - start) * (clock.work - began) / stints / max(1e-9, clock.work_left())
        shorter = max(length / (4 if window.score > _HOPELESS else 2), affordable, whole / _MOST_WINDOWS)
        if not settled and shorter < 0.6 * length:
            trainer.windows.pop()
            # Where shorter windows have not helped, the trouble may lie in space.
            length, width = shorter, width * (_WIDENING if length < whole / 10 else 1)
        elif stop == axis.high:
            return
        else:
            start, length = stop, length * (1.5 if settled and stints == 1 else 1)
        count = max(1, round((axis.high - start) / length))
        stop = axis.high if count == 1 else start + (axis.high - start) / count
        trainer.note("window", start=start, stop=stop)
        window = trainer.add_window(round(width), (start, stop))


def _settle(trainer: Trainer, window: Window, method: str, goal: float, allowance: float) -> tuple[bool, int]:
    """Whether the window came within the goal, and in how many stints."""
    limit = trainer.clock.work + allowance
    for stint in range(1, _STINTS + 1):
        before = window.score
        going = trainer.fit(window, method, _STEPS)
        if trainer.status or (window.score < 3 * goal and trainer.estimate([window]) < goal):
            return True, stint
        if not going or window.score > _EXPECTED_GAIN * before or trainer.clock.work > limit:
            break
    return False, stint
