"""Gmsh's formats 4.1 and 4.2. meshio reads neither 4.2, nor a file in which only some cells are in groups."""

import re
from typing import Any

import numpy as np

HEADER = re.compile(rb"\$MeshFormat\s+4\.([12]) ([01]) 8\s")
_CORNERS = {"vertex": 1, "line": 2, "triangle": 3, "quad": 4, "tetra": 4, "pyramid": 5, "wedge": 6, "hexahedron": 8}
_INT, _SIZE, _REAL = "<i4", "<u8", "<f8"


class _Section:
    def __init__(self, blob: bytes, name: str, binary: bool) -> None:
        if not (start := re.search(rb"\$%s\r?\n" % name.encode(), blob)):
            raise ValueError(f"it has no section {name}")
        self._body, self._at = blob[start.end() : blob.index(f"$End{name}".encode(), start.end())], 0
        self._numbers = None if binary else np.fromstring(self._body.decode(), sep=" ")

    def take(self, count: int, kind: str) -> np.ndarray:
        if self._numbers is None:
            values = np.frombuffer(self._body, kind, count, self._at)
            self._at += values.nbytes
        else:
            values, self._at = self._numbers[self._at : self._at + count].reshape(count), self._at + count
        return values if kind == _REAL else values.astype(int)

    def listed(self, each: int = 1) -> np.ndarray:
        return self.take(each * self.take(1, _SIZE)[0], _INT)


def read_msh4(blob: bytes, revision: int, binary: bool) -> Any:
    """As a mesh of meshio's, with a set of cells for each physical group: by its name, or else its number."""
    import meshio

    if b"$PartitionedEntities" in blob:
        raise ValueError("it is partitioned; save it whole")
    tags, points = _nodes(_Section(blob, "Nodes", binary))
    groups = _groups(_Section(blob, "Entities", binary), revision) if b"$Entities" in blob else {}
    listed = blob.partition(b"$PhysicalNames")[2].partition(b"$EndPhysicalNames")[0].decode(errors="replace")
    names = {(int(dimension), int(tag)): name for dimension, tag, name in re.findall(r'(\d) (\d+) "(.*)"', listed)}
    section, order, cells, members = _Section(blob, "Elements", binary), np.argsort(tags), [], []
    for _ in range(section.take(4, _SIZE)[0]):
        (dimension, entity, code), (count,) = section.take(3, _INT), section.take(1, _SIZE)
        kind = meshio.gmsh.gmsh_to_meshio_type[code]
        size = _CORNERS.get(kind) or int(kind.lstrip("abcdefghijklmnopqrstuvwxyz"))
        used = section.take(count * (1 + size), _SIZE).reshape(count, 1 + size)[:, 1:]
        cells.append((kind, found := order[np.searchsorted(tags, used, sorter=order)]))
        if not np.array_equal(tags[found], used):
            raise ValueError("a cell uses a vertex that the file does not have")
        members.append({names.get((dimension, tag), str(tag)) for tag in groups.get((dimension, entity), ())})
    sets = {name: [slice(None) if name in each else None for each in members] for name in sorted(set().union(*members))}
    return meshio.Mesh(points, cells, cell_sets=sets)


def _nodes(section: _Section) -> tuple[np.ndarray, np.ndarray]:
    tags, points = [], []
    for _ in range(section.take(4, _SIZE)[0]):
        (dimension, _, parametric), (count,) = section.take(3, _INT), section.take(1, _SIZE)
        tags.append(section.take(count, _SIZE))
        columns = 3 + parametric * dimension
        points.append(section.take(count * columns, _REAL).reshape(count, columns)[:, :3])
    return np.concatenate(tags), np.concatenate(points)


def _groups(section: _Section, revision: int) -> dict[tuple[int, int], np.ndarray]:
    """The physical groups of each entity, by its dimension and its tag."""
    groups = {}
    for dimension, count in enumerate(section.take(4, _SIZE)):
        for _ in range(count):
            (tag,), _ = section.take(1, _INT), section.take(6 if dimension else 3, _REAL)
            groups[dimension, tag] = np.abs(section.listed())
            if dimension:
                section.listed()  # what bounds it
            if dimension and revision == 2:
                section.listed(each=2)  # what is embedded in it
    return groups
