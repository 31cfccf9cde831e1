"""A model's values at many points, as CSV, NPZ or files for ParaView; and its outputs as CSV."""

import csv
import itertools
import zipfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import sympy

from solvers.export import paraview
from solvers.export.columns import Fields, evaluated
from solvers.export.points import Positions, Schedule
from solvers.io.atomic import check_target, new_file
from solvers.problem.problem import Array

SUFFIXES = (".csv", ".npz", ".vtk", ".vtu", ".pvd")


@dataclass(frozen=True)
class Prediction:
    model: Fields
    positions: Schedule
    columns: Mapping[str, sympy.Expr]
    band: Callable[[Array], Array] | None = None
    """Gives one more column for each unknown: its standard error."""

    @property
    def names(self) -> list[str]:
        problem = self.model.problem
        errors = [f"{name}_error" for name in problem.unknowns if self.band]
        return [*(axis.name for axis in problem.axes), *self.columns, *errors]

    def _blocks(self, positions: Positions) -> Iterator[Array]:
        for points in positions:
            errors = [self.band(points)] if self.band else []
            yield np.column_stack([points, evaluated(self.model, self.columns.values(), points), *errors])

    def write_csv(self, stream: TextIO) -> None:
        blocks = self._blocks(self.positions)
        first = next(blocks)  # Bad points are refused here, before anything is printed.
        csv.writer(stream, lineterminator="\n").writerow(self.names)
        row = ",".join(["%r"] * len(self.names)) + "\n"
        for block in itertools.chain([first], blocks):
            stream.write(row * len(block) % tuple(block.ravel().tolist()))

    def save(self, path: Path, overwrite: bool = False) -> Path:
        """The file to open, which for a series in time is its .pvd."""
        check_target(path, overwrite, SUFFIXES)
        problem, suffix = self.model.problem, path.suffix.lower()
        if suffix == ".pvd" or (suffix in (".vtk", ".vtu") and len(problem.space) > 1 and self.positions.in_time()):
            steps = ((time, self._mesh(each)) for time, each in self.positions.steps())
            return paraview.write_series(path, steps, overwrite)
        with new_file(path, overwrite) as scratch:
            if suffix == ".csv":
                with scratch.open("w", encoding="utf-8") as stream:
                    self.write_csv(stream)
            elif suffix == ".npz":
                self._write_npz(scratch)
            else:
                paraview.write_mesh(scratch, self._mesh(self.positions))
        return path

    def _write_npz(self, path: Path) -> None:
        # np.savez takes names as keywords, where one called `file` would clash.
        with zipfile.ZipFile(path, "w") as archive:
            for name, column in zip(self.names, np.vstack(list(self._blocks(self.positions))).T, strict=True):
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.save(member, np.ascontiguousarray(column))

    def _mesh(self, positions: Positions) -> Any:
        columns = dict(zip(self.names, np.vstack(list(self._blocks(positions))).T, strict=True))
        return paraview.mesh_of(self.model.problem, positions, columns)


def write_outputs(outputs: Mapping[str, Mapping[str, Any]], stream: TextIO) -> None:
    """A row for each number and each point of a curve. An axis holds a curve's position, or where an extreme lies."""
    axes = list(dict.fromkeys(axis for each in outputs.values() for axis in each.get("axes") or each.get("at", ())))
    writer = csv.DictWriter(stream, ["output", *axes, "value", "error"], lineterminator="\n")
    writer.writeheader()
    for name, each in outputs.items():
        columns = {**each.get("axes", each.get("at", {})), "value": each["value"], "error": each["error"]}
        rows = zip(*columns.values(), strict=True) if "axes" in each else [tuple(columns.values())]
        writer.writerows({"output": name, **dict(zip(columns, row, strict=True))} for row in rows)
