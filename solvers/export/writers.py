"""A model's values and derivatives at many points, as CSV, NPZ or VTK."""

import itertools
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TextIO

import numpy as np

from solvers.errors import InputError
from solvers.export.points import Positions
from solvers.io.atomic import check_writable, new_file
from solvers.problem.algebra.naming import jet_name, jet_named
from solvers.problem.algebra.symbols import Jet, Orders
from solvers.problem.problem import Array, Problem

SUFFIXES = (".csv", ".npz", ".vtk", ".vtu")


class Fields(Protocol):
    @property
    def problem(self) -> Problem: ...
    def values(self, points: Array, orders: Orders) -> Array: ...


def check_target(path: Path, overwrite: bool) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise InputError("its ending names no known format", path, hint=f"Use one of {', '.join(SUFFIXES)}.")
    check_writable(path, overwrite, file=True)


def columns_named(problem: Problem, derivatives: Sequence[str]) -> dict[str, Jet]:
    """The unknowns and then the derivatives. Their names are identifiers, which no spreadsheet takes for a formula."""
    jets = (jet_named(problem, name) for name in (*problem.unknowns, *derivatives))
    return {jet_name(problem, jet): jet for jet in jets}


@dataclass(frozen=True)
class Prediction:
    model: Fields
    positions: Positions
    columns: Mapping[str, Jet]

    @property
    def names(self) -> list[str]:
        return [*(axis.name for axis in self.model.problem.axes), *self.columns]

    def blocks(self) -> Iterator[Array]:
        jets = self.columns.values()
        for points in self.positions:
            values = {orders: self.model.values(points, orders) for orders in {jet.orders for jet in jets}}
            yield np.column_stack([points, *(values[jet.orders][:, jet.unknown] for jet in jets)])

    def write_csv(self, stream: TextIO) -> None:
        blocks = self.blocks()
        first = next(blocks)  # Bad points are refused here, before anything is printed.
        print(*self.names, sep=",", file=stream)
        row = ",".join(["%r"] * len(self.names)) + "\n"
        for block in itertools.chain([first], blocks):
            stream.write(row * len(block) % tuple(block.ravel().tolist()))

    def save(self, path: Path, overwrite: bool = False) -> None:
        check_target(path, overwrite)
        with new_file(path, overwrite) as scratch:
            if path.suffix.lower() == ".csv":
                with scratch.open("w", encoding="utf-8") as stream:
                    self.write_csv(stream)
                return
            table = np.vstack(list(self.blocks()))
            (self._write_npz if path.suffix.lower() == ".npz" else self._write_mesh)(scratch, table)

    def _write_npz(self, path: Path, table: Array) -> None:
        # np.savez takes names as keywords, where one called `file` would clash.
        with zipfile.ZipFile(path, "w") as archive:
            for name, column in zip(self.names, table.T, strict=True):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.ascontiguousarray(column))

    def _write_mesh(self, path: Path, table: Array) -> None:
        import meshio

        axes, cells = self.positions.mesh(table[:, : len(self.model.problem.axes)])
        points = np.pad(table[:, axes], ((0, 0), (0, 3 - len(axes))))
        data = {name: np.ascontiguousarray(column) for name, column in zip(self.names, table.T, strict=True)}
        meshio.write(path, meshio.Mesh(points, [cells], point_data=data), file_format=path.suffix.lower()[1:])
