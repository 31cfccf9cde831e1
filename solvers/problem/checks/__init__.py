"""What can be seen to be wrong with a problem before any training.

A check raises InputError for a statement that has no one answer, and yields a doubt for one whose answer a network
would get wrong without showing it.
"""

from dataclasses import replace

from solvers.problem.checks import counting, evolution, finite, independence, levels, modes, reach, structure
from solvers.problem.checks.local import localised
from solvers.problem.operator import Operator
from solvers.problem.problem import Problem


def checked(problem: Problem) -> Problem:
    local = localised(problem)
    structure.check(local)
    finite.check(local)
    reach.check(problem)
    modes.check(problem)
    operator = Operator(local)
    counting.check(operator)
    independence.check(operator)
    levels.check(operator)
    doubts = [*finite.doubts(local), *reach.doubts(problem), *levels.doubts(operator), *evolution.doubts(operator)]
    return replace(problem, doubts=tuple(dict.fromkeys(doubts)))
