import io
from dataclasses import dataclass

import meshio
import numpy as np
import pytest

from solvers.errors import InputError
from solvers.export.points import Grid, PointFile
from solvers.export.writers import Prediction, columns_named
from solvers.io.table import BLOCK
from solvers.problem.problem import Problem
from tests.support.stating import HEAT, HOLED, state


@dataclass
class Exponential:
    """The field exp(first axis + 2*second axis + ...)."""

    problem: Problem

    def values(self, points, orders):
        rates = np.arange(1, len(orders) + 1)
        return np.prod(rates**orders) * np.exp(points @ rates)[:, None]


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
