"""A value does not replace a flux, nor a flux a value, and a wall of a second-order problem cannot bear both."""

import re
from collections.abc import Sequence
from itertools import filterfalse

from solvers.errors import InputError
from solvers.problem.operator import Entry, patch_of, unknowns_in
from solvers.problem.problem import Constraint, Problem


def check(problem: Problem, entries: Sequence[Entry], conditions: Sequence[Constraint]) -> None:
    """For the equations and conditions of one group of coupled unknowns."""
    orders = [(sum(entry.jet.orders[axis] for axis in problem.space), entry.jet.unknown) for entry in entries]
    if problem.inferred or max(orders)[0] != 2:
        return
    diffusing = {unknown for order, unknown in orders if order == 2}
    at_walls = [c for c in conditions if c.place.dimension == len(problem.axes) - 1]
    at_walls = [c for c in at_walls if problem.time not in c.place.fixed and unknowns_in(c) & diffusing]
    for narrow in filterfalse(_everywhere, at_walls):
        covering = [c for c in at_walls if _mostly_within(narrow, c)]
        for wide in covering if len(covering) > len(diffusing) else ():
            wider = _everywhere(wide) or not patch_of(narrow).covers(*patch_of(wide).probe).all()
            if wider and wide is not narrow and unknowns_in(wide) & unknowns_in(narrow):
                raise InputError(
                    f"{wide.text!r} also holds where {narrow.text!r} does, which is one condition too many",
                    key="conditions",
                    hint="A narrower condition replaces a wider one only if both set the same quantity. "
                    "Give the wider one only its own walls, each with `at` or a shape that covers it.",
                )


def _everywhere(condition: Constraint) -> bool:
    return bool(re.search(r"\bon\s+boundary\b", condition.text))


def _mostly_within(inner: Constraint, outer: Constraint) -> bool:
    return bool(patch_of(outer).covers(*patch_of(inner).probe).mean() > 0.5)
