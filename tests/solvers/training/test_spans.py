"""Marching's controller, driven by made-up outcomes and no training."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from solvers.training.spans import Attempt, Course, Plan, next_plan

COURSE = Course(0, 16)
GOOD = Attempt(settled=True, score=1e-4, stints=2, work=1, work_left=1e4, used=0.2)
POOR, HOPELESS = (replace(GOOD, settled=False, score=score) for score in (0.01, 1))


def marched(course, outcome):
    """The windows that are kept, and how many were tried."""
    plan, kept = Plan(course.low, course.high, 8), []
    for tries in range(1, 2000):
        following = next_plan(course, plan, outcome(plan))
        if following is None or following.index > plan.index:
            kept.append(plan)
        if (plan := following) is None:
            return kept, tries
    pytest.fail("marching does not end")


@pytest.mark.parametrize(
    ("attempt", "span"), [(POOR, (4, 6)), (HOPELESS, (4, 5)), (GOOD, (8, 12)), (replace(GOOD, stints=1), (8, 16))]
)
def test_a_failure_shortens_the_window_and_an_easy_success_lengthens_the_next(attempt, span):
    plan = next_plan(COURSE, Plan(4, 8, 8, index=1), attempt)
    assert (plan.start, plan.stop) == span and plan.index == 1 + attempt.settled


def test_a_window_is_not_cut_if_the_budget_could_not_then_reach_the_end():
    assert next_plan(COURSE, Plan(4, 8, 8, index=1), replace(HOPELESS, work_left=2)).start == 8


def test_windows_end_at_the_breaks():
    kept, _ = marched(replace(COURSE, breaks=(1.3, 1.4, 9)), lambda plan: GOOD if plan.length < 3 else POOR)
    assert {plan.stop for plan in kept} >= {1.3, 1.4, 9}


def test_a_short_pulse_does_not_shorten_the_windows_after_it():
    kept, _ = marched(replace(COURSE, breaks=(4, 4.0001)), lambda plan: GOOD if plan.length < 9 else POOR)
    assert [plan.stop for plan in kept][:2] == [4, 4.0001] and len(kept) <= 5


def test_only_short_failed_windows_with_space_get_wider_networks():
    cases = [(True, 1), (True, 8), (False, 1)]
    widths = [next_plan(replace(COURSE, other_axes=axes), Plan(0, stop, 10), POOR).width for axes, stop in cases]
    assert widths == pytest.approx([11, 10, 10])


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_outcomes_the_windows_tile_the_range_and_are_few(seed):
    rng = np.random.default_rng(seed)
    course, luck = Course(-3, 7, tuple(np.sort(rng.uniform(-3, 7, seed % 4)))), rng.random()

    def outcome(_):
        return replace(GOOD if rng.random() < luck else HOPELESS, work_left=10 ** rng.uniform(1, 6))

    kept, _ = marched(course, outcome)
    assert (kept[0].start, kept[-1].stop) == (-3, 7) and len(kept) <= 260
    assert all(one.start < one.stop == other.start for one, other in pairwise(kept))
