"""What can be seen to be wrong with a problem before any training.

A check raises InputError for a statement that has no one answer, and yields a doubt for one whose answer a network
would get wrong without showing it.
"""

from dataclasses import replace

from solvers.problem.checks import counting, evolution, finite, levels, structure
from solvers.problem.operator import Operator
from solvers.problem.problem import Problem


def checked(problem: Problem) -> Problem:
    structure.check(problem)
    finite.check(problem)
    operator = Operator(problem)
    counting.check(operator)
    levels.check(operator)
    doubts = [*finite.doubts(problem), *levels.doubts(operator), *evolution.doubts(operator)]
    return replace(problem, doubts=tuple(dict.fromkeys(doubts)))
