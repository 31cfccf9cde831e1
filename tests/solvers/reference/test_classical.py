from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from solvers.problem.algebra.probe import evaluate
from solvers.problem.load import load_problem
from solvers.problem.problem import Samples
from solvers.reference import Reference, classical, lines, reference_for
from solvers.reference.effort import Effort
from solvers.reference.reference import distance
from tests.support.problems import stated
from tests.support.solved import CASES, with_answer
from tests.support.stating import HEAT, state


def truth(problem, points):
    return np.column_stack([evaluate(form, points) for form in problem.exact])


@pytest.mark.parametrize("name", CASES)
def test_the_stated_error_bounds_the_true_one(name):
    problem = with_answer(name)
    reference = reference_for(replace(problem, exact=None), tolerance=1e-6)
    assert reference.kind == "classical"
    assert reference.error(truth(problem, reference.samples.points)) <= reference.own_error + 1e-9 <= 2e-6


def errors(problem, settings):
    points = np.column_stack([np.linspace(0.05, 0.95, 20), np.ones(20)])
    found = [lines.solve(problem, points, cells, steps, Effort(10)) for cells, steps in settings]
    return np.array([distance(truth(problem, points), fields) for fields in found])


def rates(errors):
    return np.log2(errors[:-1] / errors[1:])


def test_steps_in_time_are_of_fifth_order():
    assert rates(errors(with_answer("travelling"), [(8, 16), (8, 32), (8, 64)])) == pytest.approx(5, abs=0.2)


def test_finite_differences_are_of_eighth_order():
    conditions = "u = sin(30*x) on boundary; u = sin(30*x) at t = 0"
    problem = state("u_t = u_xx + 900*sin(30*x)", conditions, exact={"u": "sin(30*x)"})
    assert rates(errors(problem, [(64, 4), (128, 4), (256, 4)])).mean() == pytest.approx(8, abs=0.7)


def test_fourier_collocation_converges_faster_than_any_power():
    wave = "1/(1.5 + sin(2*pi*(x - t/20)))"
    problem = state("20*u_t + u_x = 0", f"u = {wave} at t = 0", periodic=["x"], exact={"u": wave})
    first, second = rates(errors(problem, [(8, 32), (16, 32), (32, 32)]))
    assert second > 1.7 * first > 8


@pytest.mark.parametrize(("name", "tolerance"), [("burgers", 1e-3), ("allen-cahn", 1e-4), ("epidemic", 1e-8)])
def test_built_in_problems_agree_with_their_expected_values(name, tolerance):
    problem = load_problem(name)
    ours = classical.solve_classically(problem, tolerance, 5, problem.reference.points)
    assert reference_for(problem).error(ours.samples.values) <= ours.own_error <= tolerance


def test_a_source_that_coarse_grids_miss_is_not_missed():
    bell = "exp(-((x - 0.3037)/0.002)^2)/(0.002*sqrt(pi))"
    samples = reference_for(state(f"-u'' = {bell}", "u = 0 on boundary", "x"), 1e-4).samples
    points, values = samples.points, samples.values
    assert np.allclose(values, np.minimum(0.6963 * points, 0.3037 * (1 - points)), atol=1e-3)


@pytest.mark.parametrize(
    "arguments",
    [
        ("u' = 4*u^2", "u = 1 at t = 0", "t"),
        ("u'' + 20*(u - u^3) = 0", "u = 0 on boundary", "x"),
        ("u'' + 9*exp(u) = 0", "u = 0 on boundary", "x"),
        ("u_t + u*u_x = 1e-7*u_xx", HEAT),
        ("u_t + u_xx = 0", HEAT),
        ("lap(u) = 1", "u = 0 on boundary", "x y"),
        ("u_t = k*u_xx", HEAT, "x t k"),
    ],
    ids=["blow-up", "several solutions", "no solution", "unresolved", "ill-posed", "two dimensions", "parameter"],
)
def test_there_is_no_reference_rather_than_a_wrong_one(arguments):
    assert reference_for(state(*arguments), effort=0.4) is None


def test_the_cache_computes_once_and_outlives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("PINNSMITH_CACHE", str(tmp_path))
    calls, solve = [], classical.solve_classically
    monkeypatch.setattr(classical, "solve_classically", lambda *arguments: calls.append(1) or solve(*arguments))
    problem = state("u' = -u", "u = 1 at t = 0", "t")
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(reference_for, [problem] * 4)
    assert len(calls) == 1
    assert all(first.error(other.samples.values) == 0 and other.own_error == first.own_error for other in others)

    (entry,) = tmp_path.glob("*.npz")
    entry.write_bytes(entry.read_bytes()[:100])
    assert first.error(reference_for(problem).samples.values) == 0
    monkeypatch.setenv("PINNSMITH_CACHE", str(entry / "cannot be made"))
    assert first.error(reference_for(problem).samples.values) == 0
    assert first.error(reference_for(state("u' = u", "u = 1 at t = 0", "t")).samples.values) > 1


def test_the_error_is_that_of_the_worst_field_and_skips_gaps():
    known = np.array([[99.0, 5, 0, np.nan], [101, 5, 0, np.nan], [np.nan, 5, 0, np.nan]])
    reference = Reference("file", Samples(np.zeros((3, 1)), known))
    right = np.nan_to_num(known)
    assert [reference.error(right + 0.1 * shift) for shift in np.eye(4)] == pytest.approx([0.1, 0.02, 0.02, 0])
    assert reference.relative_l2(1.1 * right) == pytest.approx(0.1)
    assert reference.error(right * np.nan) == reference.relative_l2(right * np.nan) == np.inf


def test_a_changed_table_gets_a_reference_of_its_own_and_a_delay_gets_none():
    def end(slope):
        more = {"tables": {"f": "f.csv"}, "files": {"f.csv": f"t,f\n0,0\n1,{slope}\n"}}
        return reference_for(stated("u' = f(t)", ["u = 0 at t = 0"], {"t": [0, 1]}, **more)).samples.values.max()

    assert [end(2), end(4)] == pytest.approx([1, 2], rel=0.01)
    assert reference_for(stated("u' = -u(t - 0.5)", ["u = 1 at t = 0"], {"t": [0, 1]})) is None
