import numpy as np
import pytest

from solvers.problem.algebra.probe import evaluate, evaluate_in
from solvers.problem.algebra.symbols import axis_symbol, jets_in
from solvers.problem.catalogue import built_in, summary
from solvers.problem.describe import describe
from solvers.problem.load import load_problem
from solvers.reference import reference_for


@pytest.mark.parametrize("name", built_in())
def test_each_built_in_problem_is_sound_and_has_an_answer(name):
    problem = load_problem(name)
    assert not problem.doubts
    assert "Expected values" in summary(built_in()[name])
    assert all(constraint.text in describe(problem) for constraint in (*problem.equations, *problem.conditions))
    assert reference_for(problem).kind == ("exact" if problem.exact else "file")

    for constraint in (*problem.equations, *problem.conditions) if problem.exact else ():
        points, normals = constraint.place.probe
        given = {
            symbol: evaluate(problem.exact[unknown].diff(*((axis_symbol(i), n) for i, n in enumerate(orders))), points)
            for symbol, (unknown, orders) in jets_in(constraint.residual).items()
        }
        assert np.abs(evaluate_in(problem, constraint.residual, points, normals, given)).max() < 1e-10, constraint.text
