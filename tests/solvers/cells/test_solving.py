"""Cells against closed forms and finite elements. Each answer must also be trusted, with an honest estimate."""

import numpy as np
import pytest
import skfem
from skfem.helpers import dot, grad

from solvers.problem.load import load_problem
from solvers.progress import Budget
from solvers.recipe import Recipe
from solvers.reference import reference_for
from solvers.training.train import train
from solvers.verdict.verdict import judge
from tests.support.problems import stated
from tests.support.solved import CASES, with_answer

SQUARE = {"x": [0, 1], "y": [0, 1]}


def solved(problem, tol, work=4.0, watch=None, **knobs):
    run = train(problem, Recipe(**{"model": "cells"} | knobs), Budget(work=work, tol=tol), watch=watch)
    return run.model, judge(run.model, estimate=run.estimate)


def error(model):
    reference = reference_for(model.problem)
    return reference.error(model.values(reference.samples.points))


@pytest.mark.parametrize("name", CASES)
def test_closed_forms_of_every_kind(name):
    model, verdict = solved(with_answer(name), 1e-5)
    assert error(model) < 3e-5 and verdict.reasons == []


@pytest.mark.parametrize("degree", [5, 7])
def test_the_error_falls_with_the_power_that_the_degree_allows(degree):
    wave = "sin(7*x + 1)*cos(5*y)"
    problem, trail = stated(f"lap(u) = -74*{wave}", [f"u = {wave} on boundary"], SQUARE, exact={"u": wave}), []
    solved(problem, 1e-9, 0.6, lambda _, model: trail.append((model().parameters, error(model()))), degree=degree)
    slope = np.polyfit(*np.log(trail).T, 1)[0]
    assert len(trail) > 2 and -2 * slope > degree - 1


def test_an_inward_corner_is_found_by_splitting():
    exact = "(x^2 + y^2)^(1/3)*sin(2/3*(atan2(y - x, -x - y) + 3*pi/4))"
    shapes = {"a": {"box": [[-1, 1], [-1, 1]]}, "b": {"box": [[0, 1], [0, 1]]}}
    more = {"region": "a - b", "shapes": shapes, "exact": {"u": exact}}
    problem = stated("lap(u) = 0", [f"u = {exact} on boundary"], {"x": [-1, 1], "y": [-1, 1]}, **more)
    model, verdict = solved(problem, 1e-5)
    assert error(model) < 3 * verdict.error_estimate < 1e-4


def test_heat_balances_in_a_tapered_fin_that_loses_little():
    corners = np.array([[0, 0], [10, 0], [10, 2], [6.1, 2], [5.3, 12], [4.6, 12], [3.7, 2], [0, 2]])
    triangles = np.array([[0, 6, 7], [0, 3, 6], [0, 1, 3], [1, 2, 3], [6, 3, 5], [3, 4, 5]])
    mesh = skfem.MeshTri(corners.T.copy(), triangles.T.copy()).refined(6)
    basis = skfem.Basis(mesh, skfem.ElementTriP2())
    base = mesh.facets_satisfying(lambda x: x[1] < 1e-9)
    cooled = basis.boundary(np.setdiff1d(mesh.boundary_facets(), base))
    matrix = skfem.BilinearForm(lambda u, v, _: dot(grad(u), grad(v))).assemble(basis)
    matrix += skfem.BilinearForm(lambda u, v, _: 1e-3 * u * v).assemble(cooled)
    right = skfem.solve(matrix, skfem.LinearForm(lambda v, _: v).assemble(basis.boundary(base)))[: mesh.nvertices]

    more = {"region": "fin", "shapes": {"fin": {"polygon": corners.tolist()}}}
    conditions = ["dn(u) = -1e-3*u on boundary", "dn(u) = 1 at y = 0"]
    model, verdict = solved(stated("lap(u) = 0", conditions, {"x": [0, 10], "y": [0, 12]}, **more), 3e-4)
    assert np.sqrt(np.mean((model.values(mesh.p.T)[:, 0] - right) ** 2)) < 1.5e-3 * right.std() and verdict.trusted


@pytest.mark.parametrize("length", [20, 50, 150])
def test_a_slender_cantilever_bends_as_a_beam(length):
    stresses = {"sxx": "2*u_x", "syy": "2*v_y", "sxy": "u_y + v_x"}
    conditions = [
        "u = v = 0 at x = 0",
        "syy = sxy = 0 at y = 0 and y = 1",
        f"sxx = 0 at x = {length}",
        f"sxy = 6*y*(1 - y) at x = {length}",
    ]
    equations = ["dx(sxx) + dy(sxy) = 0", "dx(sxy) + dy(syy) = 0"]
    model, verdict = solved(
        stated(equations, conditions, {"x": [0, length], "y": [0, 1]}, "u v", define=stresses), 1e-4
    )
    assert model.values(np.array([[length, 0.5]]))[0, 1] == pytest.approx(2 * length**3 + 1.2 * length, rel=1e-4)
    assert verdict.trusted


def test_the_tails_of_a_short_pulse_count_in_the_estimate():
    pulse = "(tanh((t - 0.581)/2.34e-6 + 1) - tanh((t - 0.581)/2.34e-6 - 1))/(4*2.34e-6)"
    exact = {"u": "exp(-1.6*t) + 0.3*(t > 0.581)*exp(-1.6*(t - 0.581))"}
    problem = stated(f"u' = -1.6*u + 0.3*{pulse}", ["u = 1 at t = 0"], {"t": [0, 1]}, exact=exact)
    model, verdict = solved(problem, 0.1, degree=4)
    assert error(model) < 3 * verdict.error_estimate


def test_many_waves_are_marched_without_drift():
    conditions = ["u = sin(pi*x) at t = 0", "u_t = 0 at t = 0", "u = 0 on boundary"]
    problem = stated("u_tt = u_xx", conditions, {"x": [0, 1], "t": [0, 40]}, exact={"u": "sin(pi*x)*cos(pi*t)"})
    model, verdict = solved(problem, 1e-4)
    assert error(model) < 1e-4 and verdict.trusted


def test_a_root_stays_defined_on_the_way():
    exact = {"u": "(x + 0.1)^4/144"}
    problem = stated("u'' = sqrt(u)", ["u = (x + 0.1)^4/144 on boundary"], {"x": [0, 1]}, exact=exact)
    assert error(solved(problem, 1e-4, model="auto")[0]) < 1e-3


@pytest.mark.parametrize(("name", "kind"), [("cube", "network"), ("plate", "cells"), ("burgers", "cells")])
def test_auto_chooses_the_kind_of_model(name, kind):
    assert train(load_problem(name), Recipe(), Budget(work=0.3)).model.pieces[0].kind == kind


def test_a_start_that_contradicts_a_flux_through_another_field_is_not_built_in():
    equations = ["c_t = c_xx/L^2 + x*L_t*c_x/L", "L_t = c(0, t)"]
    conditions = ["c = 1 at t = 0", "L = 1 at t = 0", "c_x/L = c at x = 0", "c = 1 at x = 1"]
    assert solved(stated(equations, conditions, {"x": [0, 1], "t": [0, 2]}, "c L(t)"), 2e-3, model="auto")[1].trusted


@pytest.mark.parametrize("push", [1.89e-4, -1.89e-4])
def test_cells_stay_on_the_buckled_branch_that_the_network_chose(push):
    equation, conditions = (
        f"3.32929e-05*u'' + 3.43*sin(u) = {-push}*cos(u)",
        ["u = 0 at x = 0", "u' = 0 at x = 0.00577"],
    )
    model, verdict = solved(stated(equation, conditions, {"x": [0, 0.00577]}), 1e-9, model="auto")
    assert model.values(np.array([[0.00577]]))[0, 0] == pytest.approx(np.sign(push) * 1.5659846, rel=1e-6)
    assert model.pieces[0].kind == "cells" and verdict.trusted


def test_an_answer_on_cells_is_not_given_up_for_a_worse_network(monkeypatch):
    monkeypatch.setattr("solvers.training.splitting.has_stalled", lambda trail, steady: len(trail) == 2)
    problem = stated("lap(u) + 1500*u = exp(-((x - 0.3)^2 + (y - 0.6)^2)/0.01)", ["u = 0 on boundary"], SQUARE)
    run = train(problem, Recipe(), Budget(work=0.6))
    assert run.history.records[-1].phase == "gauss-newton"
    assert run.model.pieces[0].kind == "cells" and run.status == "stalled"
