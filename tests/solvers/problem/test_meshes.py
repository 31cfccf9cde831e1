"""Shapes from files that Gmsh wrote."""

import shutil
from pathlib import Path

import meshio
import numpy as np
import pytest

from solvers.errors import InputError
from solvers.problem.geometry.domain import domain_of, spread
from solvers.problem.geometry.shapes.protocol import Flat
from solvers.problem.load import input_files, load_problem, parse_problem
from tests.support.stating import text_of

PLATE = {"axes": "x y", "domain": {"x": [0, 2]}}
BLOCK = {"axes": "x y z", "domain": {"x": [0, 30], "y": [0, 20], "z": [0, 10]}}


@pytest.fixture
def load(tmp_path):
    shutil.copytree(Path(__file__).parent / "meshes", tmp_path, dirs_exist_ok=True)

    def load(name, fields, groups=(), conditions="", equation="lap(u) = 1", **keys):
        shapes = {"part": {"mesh": name, **keys}} | {f"the_{g}": {"mesh": name, "group": g, **keys} for g in groups}
        path = tmp_path / "meshed.toml"
        path.write_text(text_of(equation, f"u = 0 on boundary; {conditions}", shapes=shapes, region="part", **fields))
        return load_problem(path)

    return load


@pytest.mark.parametrize("name", ["plate.msh", "plate-41-all.msh", "plate-22-curved.msh"])
def test_a_plate_with_named_and_numbered_edges(load, name):
    problem = load(name, PLATE, ["inlet", "hole", 20], "u = 1 on the_inlet; u = 2 on the_hole; u = 3 on the_20")
    points = spread(4000, 2) * [2, 1]
    distances = np.hypot(*(points - 0.5).T)
    clear = np.abs(distances - 0.2) > 0.005
    assert np.array_equal(domain_of(problem).inside(points)[clear], distances[clear] > 0.2)
    rest, inlet, hole, outlet = (condition.place for condition in problem.conditions)
    assert [each.measure for each in (rest, inlet, hole, outlet)] == pytest.approx([4.006, 1, 0.4 * np.pi, 1], rel=0.01)
    assert (
        np.all(inlet.probe[0][:, 0] == 0) and np.all(inlet.probe[1] == [-1, 0]) and np.all(outlet.probe[0][:, 0] == 2)
    )
    assert np.all(np.sum((hole.probe[0] - 0.5) * hole.probe[1], axis=1) < -0.19)
    assert np.hypot(*(rest.probe[0] - [1.5, 0.5]).T).min() < 0.001
    assert sum(isinstance(piece, Flat) for piece in domain_of(problem).region.pieces()) == 4


def test_a_group_of_cells_is_a_material(load):
    (switch,) = load("plate.msh", PLATE, ["copper"], equation="div(where(the_copper, 400, 50)*grad(u)) = 1").switches
    assert switch.place.fixed == {0: 1}


@pytest.mark.parametrize("name", ["block.msh", "block.stl"])
def test_a_block_in_millimetres(load, name):
    problem = load(name, BLOCK | {"domain": {"x": [0, 0.03], "y": [0, 0.02], "z": [0, 0.01]}}, scale=0.001)
    points = spread(4000, 3) * [0.03, 0.02, 0.01]
    assert np.array_equal(domain_of(problem).inside(points), (points[:, 0] < 0.0101) | (points[:, 2] < 0.005))
    assert problem.conditions[0].place.measure == pytest.approx(2001e-6)
    assert parse_problem(problem.source).conditions[0].place.measure == pytest.approx(2001e-6)


def test_a_named_face_and_a_tiny_patch_on_a_mesh(load, tmp_path):
    base = load("block.msh", BLOCK, ["base"], "u = 1 on the_base").conditions[1].place
    assert base.measure == pytest.approx(600) and np.all(base.probe[1] == [0, 0, -1])
    assert input_files(tmp_path / "meshed.toml")[1:] == [tmp_path / "block.msh"]
    shapes = {"part": {"mesh": "block.msh"}, "spot": {"box": [[20, 20.01], [7, 7.01], [5, 5]]}}
    text = text_of("lap(u) = 1", "u = 0 on boundary; u = 1 on spot", shapes=shapes, region="part", **BLOCK)
    (tmp_path / "spot.toml").write_text(text)
    assert load_problem(tmp_path / "spot.toml").conditions[1].place.measure == pytest.approx(1e-4, rel=0.2)


@pytest.mark.parametrize("suffix", ["stl", "obj", "vtu", "ply"])
def test_other_formats_and_flipped_facets(load, tmp_path, suffix):
    block = meshio.read(tmp_path / "block.stl")
    triangles = block.cells[0].data.astype(np.int32)
    triangles[::3] = triangles[::3, ::-1]
    meshio.write_points_cells(tmp_path / f"other.{suffix}", block.points, [("triangle", triangles)])
    points, normals = load(f"other.{suffix}", BLOCK).conditions[0].place.probe
    assert np.all(normals[points[:, 2] == 5] == [0, 0, 1])


def test_a_hole_in_the_surface_is_refused_with_its_place(load, tmp_path):
    block = meshio.read(tmp_path / "block.stl")
    meshio.write_points_cells(tmp_path / "open.stl", block.points, [("triangle", block.cells[0].data[1:])])
    with pytest.raises(InputError, match=r"open.stl.*not closed: at 3 edges, the first near \("):
        load("open.stl", BLOCK)


@pytest.mark.parametrize(
    ("name", "fields", "keys", "message"),
    [
        ("absent.msh", PLATE, {}, "absent.msh.*No such file"),
        ("plate.geo", PLATE, {}, "not a mesh format"),
        ("cut.msh", PLATE, {}, "cut.msh.*damaged"),
        ("cut.stl", BLOCK, {}, "cut.stl.*(damaged|no vertices)"),
        ("plate.msh", BLOCK, {}, "has 2 dimensions"),
        ("block.msh", PLATE, {}, "has 3 dimensions"),
        ("plate.msh", PLATE, {"group": "Steel"}, "no group named Steel"),
        ("plate.msh", PLATE, {"group": "inlet"}, "empty"),
        ("block.stl", {"axes": "x y z"}, {}, "30 times the size"),
    ],
)
def test_bad_meshes_are_refused_with_the_cause(load, tmp_path, name, fields, keys, message):
    (tmp_path / "cut.msh").write_bytes((tmp_path / "plate.msh").read_bytes()[:5000])
    (tmp_path / "cut.stl").write_bytes((tmp_path / "block.stl").read_bytes()[:2000])
    with pytest.raises(InputError, match=message):
        load(name, fields, **keys)
