"""The step-size controller of marching: a pure function from how one window went to the span of the next."""

from dataclasses import dataclass, replace

BUDGET_SHARE = 0.7
HOPELESS = 0.03
# The estimated error at which the whole range, or a part of it, is good enough to refine.
_WHOLE_GOAL, _WINDOW_GOAL = 5e-3, 3e-3
_WIDENING = 1.1
_MOST_WINDOWS = 256
# A stiff start may need a tiny first window, and gets this share of the budget to look for it.
_SHORTEST_FIRST, _FIRST_SHARE = 1e-6, 0.15


@dataclass(frozen=True)
class Course:
    """The time range to cover."""

    low: float
    high: float
    breaks: tuple[float, ...] = ()
    """Where the equations jump, in order."""
    other_axes: bool = False

    @property
    def length(self) -> float:
        return self.high - self.low


@dataclass(frozen=True)
class Plan:
    """One window to try."""

    start: float
    stop: float
    width: float
    index: int = 0
    """How many windows stand before it."""
    wanted: float = 0.0
    """The length that it would have had, if a break had not ended it early."""

    @property
    def length(self) -> float:
        return self.stop - self.start

    def goal(self, course: Course) -> float:
        whole = self.length == course.length
        return _WHOLE_GOAL if whole else _WINDOW_GOAL * (self.length / course.length) ** 0.5


@dataclass(frozen=True)
class Attempt:
    """How a window went, and how the budget stands after it."""

    settled: bool
    score: float
    stints: int
    work: float
    work_left: float
    used: float
    rough: bool = False
    """It has not settled, but is on the right branch."""


def next_plan(course: Course, plan: Plan, attempt: Attempt) -> Plan | None:
    """A shorter window in this one's place (with the same index), or the one after it; None at the end."""
    shortest = _shortest(course, plan, attempt)
    if not attempt.settled:
        shorter = max(plan.length / (4 if attempt.score > HOPELESS else 2), shortest)
        if shorter < 0.6 * plan.length:
            # Where shorter windows have not helped, the trouble may lie in space.
            wider = _WIDENING if course.other_axes and plan.length < course.length / 10 else 1
            return _spanning(course, replace(plan, width=plan.width * wider), shorter, shortest)
    if plan.stop == course.high:
        return None
    length = max(
        plan.length * (1.5 if attempt.settled and attempt.stints == 1 else 1),
        min(shortest, 3 * plan.length),
        plan.wanted * attempt.settled,
    )
    return _spanning(course, replace(plan, start=plan.stop, index=plan.index + 1), length, shortest)


def _shortest(course: Course, plan: Plan, attempt: Attempt) -> float:
    """Windows as short as this would just reach the end on what is left of the budget."""
    if plan.start == course.low and attempt.score > plan.goal(course) and attempt.used < _FIRST_SHARE:
        return course.length * _SHORTEST_FIRST
    left = course.high - plan.start
    cost = attempt.work / attempt.stints * (min(2, attempt.stints) if attempt.rough else 1)
    affordable = left * cost / max(1e-9, BUDGET_SHARE * attempt.work_left)
    return max(affordable, left / max(1, _MOST_WINDOWS - plan.index - 1))


def _spanning(course: Course, plan: Plan, length: float, shortest: float) -> Plan:
    """Equal windows up to the next break, if the budget can pay for ending there."""
    start = plan.start
    ahead = [at for at in course.breaks if at > start + course.length * _SHORTEST_FIRST]
    too_near = min(shortest, length) / 4 if len(ahead) * shortest > course.high - start else 0
    end = next((at for at in ahead if at > start + too_near), course.high)
    count = max(1, round((end - start) / length))
    stop = end if count == 1 else start + (end - start) / count
    return replace(plan, stop=stop, wanted=length * (stop - start < length / 2))
