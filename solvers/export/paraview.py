"""Meshes for ParaView, with vectors as vectors and time as a series."""

import re
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import numpy as np

from solvers.export.points import Positions
from solvers.export.vectors import vectors_of
from solvers.io.atomic import claimed, new_file
from solvers.problem.problem import Array, Problem

if TYPE_CHECKING:
    from meshio import Mesh


def mesh_of(problem: Problem, positions: Positions, columns: Mapping[str, Array]) -> "Mesh":
    """A plane cut from a body keeps its place in the body."""
    import meshio

    points = np.column_stack([columns[axis.name] for axis in problem.axes])
    axes, (kind, corners) = positions.mesh(points)
    axes = list(problem.space) if len(problem.space) <= 3 and set(axes) <= set(problem.space) else axes
    # meshio writes a name as it is, into XML or between spaces.
    data = {re.sub(r"[\s<>&\"']", "_", name): np.ascontiguousarray(column) for name, column in columns.items()}
    for vector in vectors_of(problem):
        names = [problem.unknowns[unknown] for unknown in vector.unknowns]
        if set(names) <= columns.keys():
            data.setdefault(vector.name, _in_three(np.column_stack([columns[name] for name in names])))
    return meshio.Mesh(_in_three(points[:, axes]), [(kind, corners.astype(np.int32))], point_data=data)


def write_mesh(path: Path, mesh: "Mesh") -> None:
    mesh.write(path, file_format=path.suffix.lower()[1:])


def write_series(path: Path, steps: Iterable[tuple[float, "Mesh"]], overwrite: bool) -> Path:
    """NAME.pvd, which lists a file for each time in NAME_steps. A `path` with another ending gets the last time."""
    index, folder = path.with_suffix(".pvd"), path.with_name(f"{path.stem}_steps")
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
    collection = ElementTree.SubElement(root, "Collection")
    with ExitStack() as files:  # none takes its place until all are written
        scratch = files.enter_context(new_file(index, overwrite))
        files.enter_context(claimed(folder, overwrite))
        for number, (time, mesh) in enumerate(steps):
            name = f"{number:04}.vtu"
            write_mesh(files.enter_context(new_file(folder / name, overwrite)), mesh)
            ElementTree.SubElement(collection, "DataSet", timestep=repr(time), file=f"{folder.name}/{name}")
        if path.suffix.lower() != ".pvd":
            write_mesh(files.enter_context(new_file(path, overwrite)), mesh)
        ElementTree.ElementTree(root).write(scratch, "utf-8", xml_declaration=True)
    return index


def _in_three(columns: Array) -> Array:
    return np.pad(columns, ((0, 0), (0, 3 - columns.shape[1])))
