"""A problem's `data` and `reference` files."""

import io

import numpy as np

from solvers.errors import InputError
from solvers.io.table import read_table
from solvers.io.textfile import located
from solvers.problem.geometry.domain import Domain
from solvers.problem.problem import Samples, Source
from solvers.problem.reading.schema import ProblemFile


def read_samples(key: str, file: ProblemFile, source: Source, domain: Domain) -> Samples | None:
    name = getattr(file, key)
    if name is None:
        return None
    with located(key=f"{key} {name!r}"):
        if name not in source.files:
            raise InputError("the file was not given with the problem")
        blocks = list(read_table(io.StringIO(source.files[name], newline=None), list(file.domain), file.unknowns))
        lines, table = (np.concatenate(parts) for parts in zip(*blocks, strict=True))
        points, values = np.hsplit(table, [len(domain.axes)])
        filled = np.isfinite(values).any(axis=1)
        if not filled.any():
            raise InputError(f"it has no value of {' or '.join(file.unknowns)}", hint="Name a column after an unknown.")
        domain.require(points[filled], lines[filled])
        return Samples(points[filled], values[filled])
