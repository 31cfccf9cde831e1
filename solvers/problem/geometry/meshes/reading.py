"""The vertices, cells and named groups of any file that meshio reads."""

import io
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stderr
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import numpy as np

from solvers.errors import InputError
from solvers.problem.geometry.meshes.msh4 import HEADER, read_msh4
from solvers.problem.geometry.meshes.outline import FACES, simplices
from solvers.problem.problem import Array

MAX_MESH_BYTES = 100_000_000
_DIGITS = 11
"""Vertices that agree to so many digits of the mesh's size are one."""


class Cells(NamedTuple):
    volumes: list[tuple[str, np.ndarray]]
    """Blocks of cells that fill space: their kind and their corners."""
    facets: np.ndarray
    """Segments in the plane, or triangles in space."""


@dataclass(frozen=True)
class MeshFile:
    vertices: Array
    whole: Cells
    groups: dict[str, Cells]

    def labels_of(self, facets: np.ndarray) -> np.ndarray:
        """A number for each facet, the same for those that are in the same groups."""
        listed = [facets, *(cells.facets for cells in self.groups.values())]
        numbers = np.unique(np.sort(np.concatenate(listed)), axis=0, return_inverse=True)[1]
        own, *groups = np.split(numbers, np.cumsum([len(each) for each in listed])[:-1])
        labels = np.zeros(len(facets), dtype=int)
        for group in groups:
            labels = np.unique(2 * labels + np.isin(own, group), return_inverse=True)[1]
        return labels


def mesh_text(path: Path) -> str:
    """A mesh file as a problem keeps it: one character for each byte, since many are binary."""
    try:
        if path.stat().st_size > MAX_MESH_BYTES:
            raise InputError(f"a mesh may have {MAX_MESH_BYTES // 10**6} MB", path, hint="Export a coarser one.")
        return path.read_bytes().decode("latin-1")
    except OSError as error:
        raise InputError(str(error.strerror), path) from None


@lru_cache(maxsize=4)
def read_mesh(name: str, text: str, dimensions: int, scale: float) -> MeshFile:
    mesh = _parsed(PureWindowsPath(name).suffix.lower(), text)
    vertices, merged = np.unique(_coordinates(mesh.points, dimensions, scale), axis=0, return_inverse=True)
    if any(len(block) and not 0 <= np.min(block.data) <= np.max(block.data) < len(merged) for block in _usable(mesh)):
        raise InputError("a cell uses a vertex that the file does not have")

    def cells(chosen: list[Any]) -> Cells:
        blocks = [
            (kind, merged[block.data[rows]], block.dim)
            for block, rows in zip(mesh.cells, chosen, strict=True)
            if (kind := _kind(block)) and rows is not None and len(block.data[rows])
        ]
        facets = [simplices(kind, corners) for kind, corners, dimension in blocks if dimension == dimensions - 1]
        volumes = [(kind, corners) for kind, corners, dimension in blocks if dimension == dimensions]
        joined = np.concatenate([np.empty((0, dimensions), dtype=int), *facets])
        return Cells(volumes, joined[np.sort(np.unique(np.sort(joined), axis=0, return_index=True)[1])])

    groups = {group: cells(chosen) for group, chosen in _groups(mesh)}
    return MeshFile(vertices, cells([slice(None)] * len(mesh.cells)), groups)


def _kind(block: Any) -> str | None:
    """Cells of higher order count by their corners."""
    kind = block.type.rstrip("0123456789")
    return kind if kind in (*FACES, "line", "polygon") else None


def _usable(mesh: Any) -> list[Any]:
    return [block for block in mesh.cells if _kind(block)]


def _parsed(suffix: str, text: str) -> Any:
    import meshio

    formats = ["gmsh"] if suffix == ".msh" else meshio.extension_to_filetypes.get(suffix)
    if not formats:
        hint = "Mesh it in Gmsh and save a .msh file, or export an .stl file."
        raise InputError(f"{suffix or 'a name without an extension'} is not a mesh format that can be read", hint=hint)
    with tempfile.TemporaryDirectory() as folder, redirect_stderr(io.StringIO()), np.errstate(all="ignore"):
        path = Path(folder, f"mesh{suffix}")
        blob = text.encode("latin-1").removeprefix(b"\xef\xbb\xbf")
        try:
            if header := HEADER.match(blob):
                return read_msh4(blob, int(header[1]), header[2] == b"1")
            path.write_bytes(blob)
            # meshio.read would end the process on a bad file.
            return getattr(meshio, formats[0].split("-")[0]).read(str(path))
        except Exception as error:
            cause = f" ({str(error)[:80]})" if str(error) else ""
            raise InputError(f"it is damaged, or not a {formats[0]} file{cause}") from None


def _coordinates(points: np.ndarray, dimensions: int, scale: float) -> Array:
    if points.ndim != 2 or not len(points) or not np.isfinite(points).all() or not np.ptp(points, axis=0).any():
        raise InputError("it has no vertices, or some that are not finite")
    # In single precision 0.1 is not the 0.1 of [domain].
    points = (points.astype(str) if points.dtype == np.float32 else points).astype(float) * scale
    points = points.round(_DIGITS - int(np.log10(np.ptp(points, axis=0).max()))) + 0.0
    extended = np.ptp(points, axis=0) > 1e-9 * np.ptp(points)
    if extended.sum() != dimensions:
        raise InputError(f"the mesh has {extended.sum()} dimensions and the problem's space has {dimensions}")
    return points[:, extended]


def _groups(mesh: Any) -> Iterator[tuple[str, list[Any]]]:
    """Each name with its rows in each block of cells. Gmsh's groups also go by their numbers."""
    sets = {name: rows for name, rows in mesh.cell_sets.items() if not name.startswith("gmsh:")}
    yield from sets.items()
    if (tags := mesh.cell_data.get("gmsh:physical")) is None:
        return
    named = {name: (int(tag), int(dimension)) for name, (tag, dimension) in mesh.field_data.items()}
    used = {
        (int(tag), block.dim) for block, each in zip(mesh.cells, tags, strict=True) for tag in np.unique(each) if tag
    }
    numbered = {str(tag): (tag, dimension) for tag, dimension in sorted(used - set(named.values()))}
    for name, (tag, dimension) in (numbered | named).items():
        if name not in sets:
            yield name, [(each == tag) & (block.dim == dimension) for block, each in zip(mesh.cells, tags, strict=True)]
