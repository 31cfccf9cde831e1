import io
from dataclasses import dataclass, field
from xml.etree import ElementTree

import meshio
import numpy as np
import pytest

from solvers.errors import InputError
from solvers.export.columns import columns_named
from solvers.export.points import Grid, PointFile
from solvers.export.writers import Prediction
from solvers.io.table import BLOCK
from solvers.problem.problem import Problem
from tests.support.stating import HEAT, HOLED, state


@dataclass
class Exponential:
    """The field exp(first axis + 2*second axis + ...), and its multiples for further unknowns."""

    problem: Problem
    inferred: dict = field(default_factory=dict)

    def fields(self, points, wanted):
        rates = np.arange(1, points.shape[1] + 1)
        return [(1 + jet.unknown) * np.prod(rates**jet.orders) * np.exp(points @ rates) for jet in wanted]


def prediction(problem, positions, *derivatives):
    return Prediction(Exponential(problem), positions, columns_named(problem, derivatives))


def test_csv_and_npz_hold_every_digit(tmp_path):
    problem = state("file_t = file_xx", HEAT.replace("u =", "file ="), unknowns="file")
    table = prediction(problem, Grid(problem, 3, []), "file_tx")
    table.save(tmp_path / "a.csv")
    table.save(tmp_path / "a.npz")
    text, arrays = np.loadtxt(tmp_path / "a.csv", delimiter=",", skiprows=1), np.load(tmp_path / "a.npz")
    assert (tmp_path / "a.csv").read_text().startswith("x,t,file,file_xt\n")
    assert np.array_equal(text.T, list(arrays.values()))
    assert arrays["file_xt"] == pytest.approx(2 * np.exp(arrays["x"] + 2 * arrays["t"]))


@pytest.mark.parametrize("suffix", ["vtk", "vtu"])
def test_a_mesh_covers_the_region_with_upright_cells(tmp_path, suffix):
    problem = state("u_t = lap(u)", HEAT, "t x y", **HOLED)
    prediction(problem, Grid(problem, 101, ["t=0.5"])).save(tmp_path / f"a.{suffix}")
    mesh = meshio.read(tmp_path / f"a.{suffix}")
    x, y, _ = mesh.points[mesh.cells_dict["quad"]].T
    assert np.sum(x * np.roll(y, -1, 0) - y * np.roll(x, -1, 0)) / 2 == pytest.approx(1 - 0.04 * np.pi, abs=0.01)
    assert mesh.point_data["u"] == pytest.approx(np.exp(0.5 + mesh.points @ [2, 3, 0]))


def test_a_bad_point_late_in_a_file_stops_all_output(tmp_path):
    problem = state("u_t = u_xx", HEAT)
    (tmp_path / "p.csv").write_text("x,t\n" + "0.5,0.5\n" * BLOCK + "1.5,0\n")
    table, stream = prediction(problem, PointFile(problem, tmp_path / "p.csv")), io.StringIO()
    with pytest.raises(InputError, match=f"p.csv: line {BLOCK + 2}: x = 1.5, t = 0 lies outside"):
        table.write_csv(stream)
    with pytest.raises(InputError):
        table.save(tmp_path / "out.csv")
    assert not stream.getvalue()
    assert [path.name for path in tmp_path.iterdir()] == ["p.csv"]


@pytest.mark.parametrize(("count", "fixed"), [(1, []), (10**5, []), (5, ["z=1"]), (5, ["t=2"]), (5, ["t=nan"])])
def test_bad_grids_are_refused(count, fixed):
    with pytest.raises(InputError):
        list(Grid(state("u_t = u_xx", HEAT), count, fixed))


def test_time_is_a_series_and_a_velocity_is_a_vector(tmp_path):
    equations = "u_t = lap(u) - p_x; v_t = lap(v) - p_y; u_x + v_y = 0"
    conditions = "u = 0 on boundary; v = 0 on boundary; u = y at t = 0; v = 0 at t = 0; p = 0 at x = 0.5, y = 0.5"
    problem = state(equations, conditions, "x y t", "u v p")
    assert prediction(problem, Grid(problem, 5, [], times=3)).save(tmp_path / "a.vtu") == tmp_path / "a.pvd"
    steps = {each.get("timestep"): each.get("file") for each in ElementTree.parse(tmp_path / "a.pvd").iter("DataSet")}
    assert list(steps) == ["0.0", "0.5", "1.0"]
    mesh = meshio.read(tmp_path / steps["0.5"])
    assert len(mesh.cells_dict["quad"]) == 16 and not mesh.points[:, 2].any()
    assert mesh.point_data["velocity"] == pytest.approx(np.outer(np.exp(1.5 + mesh.points @ [1, 2, 0]), [1, 2, 0]))
    assert set(meshio.read(tmp_path / "a.vtu").point_data["t"]) == {1}


def test_fields_are_expressions_whose_names_no_spreadsheet_runs():
    problem, stream = state("u_t = k*u_xx", HEAT, constants={"k": 3}), io.StringIO()
    columns = columns_named(problem, ["u_t"], "-k*u_x, q = max(u, 2)")
    Prediction(Exponential(problem), Grid(problem, 2, ["t=0"]), columns).write_csv(stream)
    header, *rows = stream.getvalue().splitlines()
    assert header == "x,t,(-k*u_x),q,u_t"
    assert np.loadtxt(rows, delimiter=",") == pytest.approx(
        np.array([[0, 0, -3, 2, 2], [1, 0, -3 * np.e, np.e, 2 * np.e]])
    )
    for wrong in "w", "x = u", "integral(u)", "dn(u)":
        with pytest.raises(InputError):
            columns_named(problem, [], wrong)
